"""From the entries of single views to means by group and by method."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from oahuman.evaluation.entries import Entry, Scores, Shelf
from oahuman.evaluation.schedule import SECTIONS

WORST = 6


class Metric(NamedTuple):
    heading: str
    digits: int
    higher_is_better: bool = False


METRICS = {
    "chamfer": Metric("Chamfer (cm)", 2),
    "p2s": Metric("P2S (cm)", 2),
    "normal": Metric("Normal", 4),
    "chamfer_seen": Metric("Chamfer, seen", 2),
    "chamfer_unseen": Metric("Chamfer, unseen", 2),
    "rest_chamfer": Metric("Chamfer, T-pose", 2),
    "surface_psnr": Metric("PSNR, whole surface", 2, True),
    "same_pose": Metric("Taken for one pose", 2),
    "stranger_taken": Metric("A stranger is taken", 2),
    "mpjpe": Metric("MPJPE (cm)", 1),
    "pa_mpjpe": Metric("PA-MPJPE (cm)", 1),
    "pve": Metric("PVE (cm)", 1),
    "lean": Metric("Lean (°)", 1),
    "knees": Metric("Knees (°)", 1),
    "sound_edges_t_pose": Metric("Edges under 2× stretch, T-pose", 4, True),
    "sound_edges_walk": Metric("… walking", 4, True),
    "lpips": Metric("LPIPS", 4),
    "psnr": Metric("PSNR", 2, True),
    "ssim": Metric("SSIM", 4, True),
    "unseen_psnr": Metric("PSNR, unseen cloth", 2, True),
    "detail": Metric("Unseen detail ÷ truth's", 2, True),
    "bare_skin": Metric("Skin-coloured share", 3),
    "face_distance": Metric("Face (mm)", 2),
    "head_distance": Metric("Head (mm)", 2),
    "head_delta_e": Metric("Head ΔE", 1),
    "landmark_error": Metric("Landmarks (%)", 2),
    "hidden_delta_e": Metric("Hidden ΔE", 1),
    "occluder_painted": Metric("Occluder painted", 3),
    "wrong_back": Metric("Wrong back", 3),
    "wrong_bare_back": Metric("… under no hair or jacket", 3),
    "legwear": Metric("Skirt or trousers, right", 3, True),
    "hidden_iou": Metric("Hidden IoU", 3, True),
    "pattern_gained": Metric("Plain, but patterned behind", 3),
    "pattern_lost": Metric("Patterned, but plain behind", 3),
    "skirt_depth": Metric("Skirt depth", 2, True),
    "pck": Metric("PCK", 3, True),
    "pck_hidden": Metric("… hidden joints", 3, True),
    "broken": Metric("Broken poses", 3),
    "broken_warned": Metric("… warned of", 2, True),
    "good_warned": Metric("Other poses warned of", 2),
    "coverage": Metric("Coverage", 3, True),
    "mask_coverage": Metric("The mask's coverage", 3, True),
    "iou": Metric("IoU, unoccluded", 3, True),
    "pck_before": Metric("PCK before pasting", 3, True),
    "pck_after": Metric("… after", 3, True),
    "shift": Metric("Shift (cm)", 1),
    "trusted_psnr": Metric("PSNR, trusted texels", 1, True),
    "trusted_share": Metric("Trusted share", 2, True),
}


def gather(output: Path, views: dict[str, list[str]], common: dict[str, Any]) -> dict[str, Any]:
    """Each section that the folder holds for these views, whichever run made it."""
    stamps = {name: Shelf(output, name).stamp or {} for name in views}
    entries = {
        name: {view: shelf.read(view) for view in views[name] if shelf.has(view)}
        for name, stamp in stamps.items()
        if common.items() <= stamp.items() and (shelf := Shelf(output, name))
    }
    sections = {}
    for name, found in entries.items():
        section = SECTIONS[name]
        if found and section.title:
            if section.beside and stamps[section.beside] == stamps[name]:
                _add_scores(found, Shelf(output, section.beside))
            header = {"title": section.title, "protocol": section.protocol}
            sections[name] = header | {"made_with": stamps[name]} | summarise(found)
    return sections


def summarise(entries: dict[str, Entry]) -> dict[str, Any]:
    members = defaultdict(list)
    for entry in entries.values():
        for group in entry.groups:
            members[group].append(entry)
    return {
        "views": len(entries),
        "groups": {group: _methods(members[group]) for group in members},
        "failures": {name: entry.failures for name, entry in entries.items() if entry.failures},
        "worst": _worst(entries),
    }


def _add_scores(entries: dict[str, Entry], other: Shelf) -> None:
    """Only if it has every view, so that all rows are of the same ones."""
    if all(map(other.has, entries)):
        for name, entry in entries.items():
            entry.scores = other.read(name).scores | entry.scores


def _methods(entries: list[Entry]) -> dict[str, dict[str, float]]:
    methods = dict.fromkeys(method for entry in entries for method in entry.scores)
    return {
        method: {
            "views": sum(method in entry.scores for entry in entries),
            "failures": sum(method in entry.failures for entry in entries),
        }
        | _means([entry.scores.get(method, {}) for entry in entries])
        for method in methods
    }


def _means(views: list[Scores]) -> Scores:
    """A metric that a view cannot have, such as the lean of a sitter, is left out of its mean."""
    names = dict.fromkeys(name for scores in views for name in scores)
    means = {name: np.mean([it[name] for it in views if name in it]) for name in names}
    if means.get("true_detail_energy"):
        means["detail"] = means["detail_energy"] / means["true_detail_energy"]
    return {name: round(float(means[name]), 5) for name in METRICS if name in means}


def _worst(entries: dict[str, Entry]) -> list[dict[str, Any]]:
    """By the first method's first metric."""
    ranked = []
    for name, entry in entries.items():
        scores = next(iter(entry.scores.values()), {})
        if metric := next((metric for metric in METRICS if metric in scores), None):
            badness = scores[metric] * (-1 if METRICS[metric].higher_is_better else 1)
            ranked.append((badness, {"view": name, metric: round(scores[metric], 4)}))
    return [view for _, view in sorted(ranked, key=lambda it: -it[0])[:WORST]]
