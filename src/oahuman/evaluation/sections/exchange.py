"""The test pictures for other methods, and their meshes back."""

from pathlib import Path

import numpy as np
from PIL import Image
from trimesh import Trimesh
from trimesh.exchange.ply import export_ply

from oahuman import mesh
from oahuman.errors import InputError
from oahuman.evaluation.coco import innermost
from oahuman.evaluation.entries import Entry
from oahuman.evaluation.groups import groups_of
from oahuman.evaluation.metrics.surfaces import Shell
from oahuman.evaluation.sections.baselines import bare, placed, stand_in
from oahuman.evaluation.strips import shape_strip
from oahuman.evaluation.trial import Trial
from oahuman.export import encoding, report
from oahuman.files import write_atomically
from oahuman.pipeline.result import GENERATOR
from oahuman.pipeline.stage_files.bodies import MESH_SUFFIXES, mesh_in
from oahuman.pipeline.stage_files.reading import read_bytes

THEIRS = "given meshes"


def export(folder: Path, trial: Trial) -> Entry:
    """<name>.png; and in folders of their own its mask, its camera and click, and the true body."""
    name, view, body = trial.case.name, trial.view, bare(trial.body)
    document = report.camera_entry(trial.shot.camera)
    document |= {"point": innermost(view.true_visible), "hidden": trial.shot.hidden}
    files = {
        f"photos/{name}.png": encoding.png(Image.fromarray(view.picture), GENERATOR),
        f"masks/{name}.png": encoding.png(Image.fromarray(view.visible), GENERATOR),
        f"cameras/{name}.json": encoding.json_text(document),
        f"bodies/{name}.ply": export_ply(Trimesh(body.vertices, body.faces, process=False)),
    }
    for path, contents in files.items():
        write_atomically(folder / path, contents)
    return Entry([])


def find_meshes(folder: Path) -> dict[str, Path]:
    """By the names of their views."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in MESH_SUFFIXES and found.setdefault(path.stem, path) != path:
            raise InputError(f"{folder} has both {found[path.stem].name} and {path.name}")
    return found


def score_mesh(path: Path, in_world: bool, trial: Trial) -> Entry:
    """A mesh in the world of the exported camera is scored where it is; any other is aligned."""
    entry = Entry(groups_of(trial))
    try:
        made = _read(path)
        made = made if in_world else placed(made, trial)
    except InputError as error:
        made, entry.failures[THEIRS] = stand_in(trial), str(error)
    entry.scores[THEIRS] = trial.truth.score(made)
    entry.strip = shape_strip(trial.view.picture, trial.truth, made)
    return entry


def _read(path: Path) -> Shell:
    vertices, faces = mesh_in(read_bytes(path), path)
    if not np.isfinite(vertices).all() or not mesh.face_areas(vertices, faces).max() > 1e-10:
        raise InputError(f"{path} has no surface")
    # Meshes come split at their UV seams, or at every edge, which would spoil the normals.
    return Shell.of(*mesh.weld(vertices, faces, 1e-6 * np.ptp(vertices, axis=0).max())[:2])
