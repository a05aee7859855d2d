"""A naive reader of GLB files, written from the specification."""

import json
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation


def run_node(package, script, *arguments):
    """The JSON that a script beside this file prints."""
    find = ["node", "-e", f"require.resolve('{package}')"]
    if not shutil.which("node") or subprocess.run(find, capture_output=True).returncode:
        pytest.skip(f"npm's {package} is not on NODE_PATH")
    command = ["node", Path(__file__).with_name(script), *arguments]
    return json.loads(subprocess.check_output(command))


def validate(path):
    """The Khronos validator's errors and warnings."""
    issues = run_node("gltf-validator", "validate.js", path)
    return [message for message in issues["messages"] if message["severity"] < 2]


class Glb:
    def __init__(self, contents):
        (length,) = struct.unpack_from("<I", contents, 12)
        self.json, self.buffer = json.loads(contents[20 : 20 + length]), contents[28 + length :]

    def view(self, index):
        view = self.json["bufferViews"][index]
        return self.buffer[view["byteOffset"] :][: view["byteLength"]]

    def array(self, index):
        it = self.json["accessors"][index]
        dtype = {5121: "u1", 5123: "u2", 5125: "u4", 5126: "f4"}[it["componentType"]]
        return np.frombuffer(self.view(it["bufferView"]), dtype).reshape(it["count"], -1)

    def attribute(self, name, mesh=0):
        return self.array(self.json["meshes"][mesh]["primitives"][0]["attributes"][name])

    def clip(self, name, frame):
        """The nodes as that clip's key of that number has them."""
        nodes = [dict(node) for node in self.json["nodes"]]
        (clip,) = (clip for clip in self.json["animations"] if clip["name"] == name)
        for channel in clip["channels"]:
            keys = self.array(clip["samplers"][channel["sampler"]]["output"])
            target = channel["target"]
            nodes[target["node"]][target["path"]] = keys[min(frame, len(keys) - 1)].tolist()
        return nodes

    @property
    def clips(self):
        """The number of keys of each, by its name."""
        clips = self.json.get("animations", ())
        return {clip["name"]: len(self.array(clip["samplers"][0]["input"])) for clip in clips}

    def joint_matrices(self, skin=0, nodes=None):
        nodes, world = nodes or self.json["nodes"], {}
        parents = {child: at for at, node in enumerate(nodes) for child in node.get("children", ())}
        for joint in self.json["skins"][skin]["joints"]:
            local = np.eye(4)
            local[:3, 3] = nodes[joint]["translation"]
            local[:3, :3] = Rotation.from_quat(nodes[joint]["rotation"]).as_matrix()
            world[joint] = world.get(parents[joint], np.eye(4)) @ local
        return np.array(list(world.values()))

    def skinned(self, index=0, nodes=None):
        columns = self.array(self.json["skins"][index]["inverseBindMatrices"]).reshape(-1, 4, 4)
        moves = self.joint_matrices(index, nodes) @ columns.transpose(0, 2, 1)
        weights, joints = self.attribute("WEIGHTS_0", index), self.attribute("JOINTS_0", index)
        blended = (weights[..., None, None] * moves[joints]).sum(axis=1)
        points = self.attribute("POSITION", index)
        return np.einsum("vab,vb->va", blended[:, :3, :3], points) + blended[:, :3, 3]
