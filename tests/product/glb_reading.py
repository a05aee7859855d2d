"""A naive reader of GLB files, written from the specification."""

import json
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation


def validate(path):
    """The Khronos validator's errors and warnings."""
    find = ["node", "-e", "require.resolve('gltf-validator')"]
    if not shutil.which("node") or subprocess.run(find, capture_output=True).returncode:
        pytest.skip("npm's gltf-validator is not on NODE_PATH")
    script = Path(__file__).with_name("validate.js")
    issues = json.loads(subprocess.check_output(["node", script, path]))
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

    def joint_matrices(self, skin=0, rotated=True):
        nodes, world = self.json["nodes"], {}
        parents = {child: at for at, node in enumerate(nodes) for child in node.get("children", ())}
        for joint in self.json["skins"][skin]["joints"]:
            local = np.eye(4)
            local[:3, 3] = nodes[joint]["translation"]
            if rotated:
                local[:3, :3] = Rotation.from_quat(nodes[joint]["rotation"]).as_matrix()
            world[joint] = world.get(parents[joint], np.eye(4)) @ local
        return np.array(list(world.values()))

    def skinned(self, index=0):
        columns = self.array(self.json["skins"][index]["inverseBindMatrices"]).reshape(-1, 4, 4)
        moves = self.joint_matrices(index) @ columns.transpose(0, 2, 1)
        weights, joints = self.attribute("WEIGHTS_0", index), self.attribute("JOINTS_0", index)
        blended = (weights[..., None, None] * moves[joints]).sum(axis=1)
        points = self.attribute("POSITION", index)
        return np.einsum("vab,vb->va", blended[:, :3, :3], points) + blended[:, :3, 3]
