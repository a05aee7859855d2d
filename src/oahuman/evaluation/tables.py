"""The figures as Markdown."""

import re
from typing import Any

from oahuman.evaluation.figures import METRICS
from oahuman.evaluation.groups import ALL, OCCLUDED, TOUCHING

_RIG = ("sound_edges_t_pose", "sound_edges_walk")

Groups = dict[str, dict[str, dict[str, float]]]


def markdown(document: dict[str, Any]) -> str:
    size = "a quick run" if document["quick"] else "a full run"
    lines = [f"# Figures of {document['generator']}", "", f"The {document['split']} split; {size}."]
    for section in document["sections"].values():
        groups = {group: section["groups"][group] for group in sorted(section["groups"], key=_rank)}
        lines += ["", f"## {section['title']}", "", section["protocol"]]
        shapes: Groups = {}
        for group, rows in groups.items():
            # A source that is all of the real scans, say, would only repeat them.
            if not _is_rig(group) and rows not in shapes.values():
                shapes[group] = rows
        lines += _table(shapes, [metric for metric in METRICS if metric not in _RIG])
        lines += _table({group: groups[group] for group in groups if _is_rig(group)}, list(_RIG))
    return "\n".join(lines) + "\n"


def headline(section: dict[str, Any], metrics: int = 3) -> list[str]:
    """One line for each method, over all views."""
    lines = []
    for method, row in section["groups"][ALL].items():
        parts = [f"{METRICS[m].heading} {_cell(row, m)}" for m in METRICS if m in row][:metrics]
        failed = f", {row['failures']} failed" if row["failures"] else ""
        lines.append(f"  {method}: {', '.join(parts)}{failed}")
    return [f"{section['title']}, n = {section['views']}", *lines]


def _table(groups: Groups, metrics: list[str]) -> list[str]:
    rows = [
        (group if not index else "", method, row)
        for group, methods in groups.items()
        for index, (method, row) in enumerate(methods.items())
        if any(metric in row for metric in metrics)
    ]
    if not rows:
        return []
    metrics = [metric for metric in metrics if any(metric in row for *_, row in rows)]
    cells = [["Views", "n", "Method", "Failed", *(METRICS[metric].heading for metric in metrics)]]
    cells.append(["---", "--:", "---", "--:", *["--:"] * len(metrics)])
    for group, method, row in rows:
        names = [group, str(row["views"]) if group else "", method, str(row["failures"] or "")]
        cells.append(names + [_cell(row, metric) for metric in metrics])
    return ["", *(f"| {' | '.join(line)} |" for line in cells)]


def _cell(row: dict[str, float], metric: str) -> str:
    return f"{row[metric]:.{METRICS[metric].digits}f}" if metric in row else ""


def _is_rig(group: str) -> bool:
    return group.startswith(TOUCHING)


def _rank(group: str) -> tuple[int, str]:
    """The whole first, then the kinds of people, then the hidden shares."""
    if group in (ALL, OCCLUDED):
        return (group == OCCLUDED), group
    if re.search(r"(^|, )\d+% hidden", group):
        return 4 + (", " in group), group
    return 2 + group.endswith(OCCLUDED), group
