"""Reads the clips of any GLB."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from oahuman import gltf
from oahuman.animation.recording import Poses, Recording, frame_count
from oahuman.errors import InputError


def read_glb(path: Path, shown: Path) -> list[Recording]:
    """Its clips that move, or else its still poses. Names and errors go by `shown`."""
    with gltf.reading(path) as file:
        if not (clips := file.json.get("animations")):
            raise InputError(f"{shown} holds no animation")
        nodes = file.json["nodes"]
        order, parents = _parents_first(nodes)
        rest, units = _rest([nodes[node] for node in order], parents)
        bones = [str(nodes[node].get("name", "")) for node in order]
        recordings = []
        for number, clip in enumerate(clips, 1):
            poses, seconds = _sample(file, clip, order, rest, shown)
            still, poses = (Poses(it.quaternions, it.translations * units) for it in (rest, poses))
            name = str(clip.get("name") or f"{shown.stem}-{number}")
            name = shown.stem if len(clips) == 1 else name
            recordings.append(Recording(shown, name, bones, parents, still, poses, seconds))
    moving = [one for one in recordings if np.ptp(one.poses.quaternions, axis=0).max() > 1e-4]
    return moving or recordings


def _parents_first(nodes: list[dict[str, Any]]) -> tuple[list[int], list[int]]:
    """The nodes' indices in that order, and where in it each one's parent is."""
    children = [child for node in nodes for child in node.get("children", ())]
    if len(set(children)) < len(children):
        raise ValueError("a node has two parents")
    order = sorted(set(range(len(nodes))) - set(children))
    parents = [-1] * len(order)
    for index, node in enumerate(order):
        order += nodes[node].get("children", ())
        parents += [index] * (len(order) - len(parents))
    return order, parents


def _rest(nodes: list[dict[str, Any]], parents: list[int]) -> tuple[Poses, np.ndarray]:
    """The nodes' own transforms, and the scale that each one's translation is under."""
    quaternions = np.array([node.get("rotation", (0, 0, 0, 1)) for node in nodes], float)
    translations = np.array([node.get("translation", (0, 0, 0)) for node in nodes], float)
    scales = np.abs([node.get("scale", (1.0, 1.0, 1.0)) for node in nodes]).mean(axis=1)
    units = np.ones((len(nodes), 1))
    for index, (node, parent) in enumerate(zip(nodes, parents, strict=True)):
        if "matrix" in node:
            matrix = np.reshape(node["matrix"], (4, 4)).T
            translations[index], scales[index] = matrix[:3, 3], np.linalg.norm(matrix[:3, 0])
            quaternions[index] = Rotation.from_matrix(matrix[:3, :3] / scales[index]).as_quat()
        if parent >= 0:
            units[index] = units[parent] * scales[parent]
    return Poses(Rotation.from_quat(quaternions).as_quat()[None], translations[None]), units


def _sample(
    file: gltf.Contents, clip: dict[str, Any], order: list[int], rest: Poses, shown: Path
) -> tuple[Poses, float]:
    """The clip at even steps, straight from key to key, and its length."""
    keys = [file.array(sampler["input"]) for sampler in clip["samplers"]]
    start, end = min(times[0] for times in keys), max(times[-1] for times in keys)
    at = np.linspace(start, end, frame_count(shown, float(end - start)))
    poses = Poses(rest.quaternions.repeat(len(at), 0), rest.translations.repeat(len(at), 0))
    for channel in clip["channels"]:
        kind, sampler = channel["target"]["path"], clip["samplers"][channel["sampler"]]
        if kind not in ("rotation", "translation"):
            continue
        times, values = keys[channel["sampler"]], file.array(sampler["output"])
        if sampler.get("interpolation") == "CUBICSPLINE":
            values = values[1::3]
        if kind == "rotation":
            values = gltf.continuous(Rotation.from_quat(values).as_quat())
        track = poses.quaternions if kind == "rotation" else poses.translations
        sampled = np.column_stack([np.interp(at, times, column) for column in values.T])
        track[:, order.index(channel["target"]["node"])] = sampled
    return poses, float(end - start)
