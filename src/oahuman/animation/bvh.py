"""Reads BVH. The libraries for it build objects frame by frame, and take seconds over a minute."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from oahuman.animation.recording import Poses, Recording
from oahuman.errors import InputError

_PARTS = re.compile(r"\s*HIERARCHY(.*?)\bMOTION\s+Frames:\s*(\d+)\s+Frame Time:\s*(\S+)", re.DOTALL)


@dataclass
class _Bone:
    name: str
    parent: int
    offset: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    columns: dict[str, int] = field(default_factory=dict)
    """Where each channel, such as "xrotation", is in a frame's row."""


def read_bvh(path: Path) -> Recording:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    try:
        if not (parts := _PARTS.match(text)):
            raise ValueError("its hierarchy or its frames are missing")
        bones, frames, step = _hierarchy(parts[1]), int(parts[2]), float(parts[3])
        width = sum(len(bone.columns) for bone in bones)
        lines = [line for line in text[parts.end() :].splitlines() if line.strip()]
        if not 0 < frames <= len(lines) or any(len(lines[at].split()) != width for at in (0, -1)):
            raise ValueError("frames are missing, or do not match its channels")
        rows = np.loadtxt(lines[:frames], ndmin=2, comments=None)
        if not np.isfinite([*(x for bone in bones for x in bone.offset), rows.sum()]).all():
            raise ValueError("it has values that are not numbers")
        rest, poses = _poses(bones, rows)
    except ValueError as error:
        raise InputError(f"{path} cannot be read as BVH: {error}") from error
    names, parents = [bone.name for bone in bones], [bone.parent for bone in bones]
    return Recording(path, path.stem, names, parents, rest, poses, step * (frames - 1))


def _hierarchy(text: str) -> list[_Bone]:
    """End sites are bones without channels."""
    bones: list[_Bone] = []
    inside, width = [-1], 0
    for line in re.sub(r"([{}])", r"\n\1\n", text).splitlines():
        match line.split():
            case ["ROOT" | "JOINT" | "End", *name]:
                bones.append(_Bone(" ".join(name), inside[-1]))
            case ["{"] if bones:
                inside.append(len(bones) - 1)
            case ["}"] if len(inside) > 1:
                inside.pop()
            case ["OFFSET", x, y, z] if bones:
                bones[-1].offset = [float(x), float(y), float(z)]
            case ["CHANNELS", _, *channels] if bones:
                bones[-1].columns = {name.lower(): at for at, name in enumerate(channels, width)}
                width += len(channels)
            case [_, *_]:
                raise ValueError(f"{line.strip()[:40]!r} is out of place")
    if len(inside) > 1:
        raise ValueError("a brace is not closed")
    return bones


def _poses(bones: list[_Bone], rows: np.ndarray) -> tuple[Poses, Poses]:
    """At rest, and in each frame."""
    offsets = np.array([[bone.offset for bone in bones]])
    rest = Poses(np.tile([0.0, 0.0, 0.0, 1.0], (1, len(bones), 1)), offsets)
    poses = Poses(rest.quaternions.repeat(len(rows), 0), offsets.repeat(len(rows), 0))
    parents, forked = [bone.parent for bone in bones], False
    for index, bone in enumerate(bones):
        if turns := {name[0]: at for name, at in bone.columns.items() if name[1:] == "rotation"}:
            poses.quaternions[:, index] = _composed({it: rows[:, at] for it, at in turns.items()})
        # Past the hips, where the skeleton forks, positions only repeat the offsets or are 0.
        for axis, name in enumerate(("xposition", "yposition", "zposition")):
            if name in bone.columns and not forked:
                poses.translations[:, index, axis] = rows[:, bone.columns[name]]
        forked |= parents.count(index) > 1
    return rest, poses


def _composed(degrees: dict[str, np.ndarray]) -> np.ndarray:
    """The quaternions of turns about a bone's own axes, in order; SciPy takes ten times as long."""
    q: list = [0.0, 0.0, 0.0, 1.0]
    for axis, angles in degrees.items():
        i, j, k = (("xyz".index(axis) + step) % 3 for step in range(3))
        sine, cosine = np.sin(np.radians(angles) / 2), np.cos(np.radians(angles) / 2)
        q[i], q[3] = cosine * q[i] + sine * q[3], cosine * q[3] - sine * q[i]
        q[j], q[k] = cosine * q[j] + sine * q[k], cosine * q[k] - sine * q[j]
    return np.column_stack(q)
