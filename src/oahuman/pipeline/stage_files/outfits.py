"""Outfits as reports hold them."""

from os import PathLike
from pathlib import Path
from typing import Any

from oahuman.errors import InputError
from oahuman.pipeline.stage_files.reading import read_json
from oahuman.records import LEGWEAR, Garment, Label, Outfit, Pattern, Wishes
from oahuman.wear.bodymap import CHIN, NECK, SHOULDER, WRIST
from oahuman.wear.garments import KINDS, SLEEVED, kind_of
from oahuman.wear.wishes import USUAL_ENDS, hexadecimal, read_colour

FORMAT_VERSION = 1

_BODY = (Label.HAIR, Label.SKIN)
_PATTERNS = {pattern.name.lower(): pattern for pattern in Pattern}


def outfit_entry(outfit: Outfit) -> dict[str, Any]:
    worn = [_entry(it) for label, it in outfit.garments.items() if label not in _BODY]
    body = {it.name.lower(): outfit.garments.get(it) for it in _BODY}
    return {"garments": worn} | {name: part and _entry(part) for name, part in body.items()}


def outfit_document(outfit: Outfit) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION} | outfit_entry(outfit)


def read_outfit(source: Any) -> Wishes:
    """From a saved outfit, a report or a report's "outfit"; each may be a JSON file."""
    name = "the outfit"
    if isinstance(source, str | PathLike):
        name, source = str(source), read_json(Path(source))
    try:
        return _wishes(source.get("outfit", source))
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(
            f'{name}: expected "garments", each with a "kind", as in a report'
        ) from error
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _entry(garment: Garment) -> dict[str, Any]:
    entry: dict[str, Any] = {"colour": hexadecimal(garment.colour), "seen": garment.seen}
    if garment.label not in _BODY:
        entry = {"kind": kind_of(garment)} | entry | {"pattern": garment.pattern.name.lower()}
    if garment.end is not None:
        entry["end"] = garment.end / 100
    if garment.label in SLEEVED:
        entry["sleeves"] = round(((garment.sleeve or SHOULDER) - SHOULDER) / (WRIST - SHOULDER), 2)
    if garment.label == Label.HAIR:
        end = SHOULDER if garment.end is None else garment.end
        entry["length"] = "short" if end >= CHIN else "medium" if end >= NECK - 5 else "long"
    return entry


def _wishes(document: dict[str, Any]) -> Wishes:
    if document.get("format_version", 1) > FORMAT_VERSION:
        raise InputError("it was made by a later release of oahuman; upgrade to use it")
    entries = {it: document[name] for it in _BODY if document.get(name := it.name.lower())}
    for entry in document["garments"]:
        label = _among(KINDS, entry["kind"], "kind")
        if label in entries:
            raise InputError(f"it has two garments of the layer of the {entry['kind']}")
        entries[label] = entry
    if len(entries.keys() & set(LEGWEAR)) != 1:
        raise InputError("it must have one of trousers, shorts, a skirt and a dress")
    worn = frozenset(entries) | ({Label.HAIR} if "hair" not in document else set())
    wishes = Wishes(worn=worn, complete=True)
    for label, entry in entries.items():
        if "colour" in entry:
            wishes.colours[label] = read_colour(entry["colour"])
        if "pattern" in entry:
            wishes.patterns[label] = _among(_PATTERNS, entry["pattern"], "pattern")
        if "sleeves" in entry and label in SLEEVED:
            wishes.sleeves[label] = SHOULDER + round(
                _number(entry, "sleeves", 1.5) * (WRIST - SHOULDER)
            )
        end = round(100 * _number(entry, "end", SHOULDER / 100)) if "end" in entry else None
        # Where the kind alone was edited, as from trousers to shorts, the kind wins.
        kind = entry.get("kind")
        if kind in USUAL_ENDS and (
            end is None or kind != kind_of(Garment(label, (0, 0, 0), end=end))
        ):
            end = USUAL_ENDS[kind]
        if end is not None:
            wishes.ends[label] = end
    return wishes


def _among(table: dict[str, Any], name: Any, what: str) -> Any:
    if name not in table:
        raise InputError(f"a {what} is one of {', '.join(table)}, not {name!r}")
    return table[name]


def _number(entry: dict[str, Any], key: str, most: float) -> float:
    if not (isinstance(entry[key], int | float) and 0 <= entry[key] <= most):
        raise InputError(f'"{key}" is a number from 0 to {most}, not {entry[key]!r}')
    return entry[key]
