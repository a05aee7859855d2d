"""The half of the page with what lies over and under the viewer."""

from html import escape

from oahuman.export.report import DOUBTFUL_POSE
from oahuman.web.settings import WEAR, Garment
from oahuman.web.view.controls import field, job_in_words, switch
from oahuman.web.visit import Made, Picture, Visit

LOOKS = {"finished": "Finished model", "observed": "Observed and completed"}
DOWNLOADS = {"obj.zip": "OBJ", "ply": "PLY", "json": "Report", "png": "Preview"}


def model_address(visit: Visit, made: Made, ending: str) -> str:
    return f"visits/{visit.token}/{made.key}/human.{ending}"


def model_half(visit: Visit) -> str:
    picture = visit.picture
    if picture is None or (made := picture.made) is None:
        return _over_viewer("", _progress(visit, picture), "The 3D model appears here")
    changes = visit.changes_since(made.order)
    hint = "Drag to turn, scroll to zoom"
    if visit.look == "observed":
        hint = "<b>Magenta is completed</b>"
    garments = "".join(_garment(visit, *guess) for guess in picture.guessed.items())
    return (
        _over_viewer(_outdated(visit, changes), _progress(visit, picture), hint)
        + f'<div class="row">{switch("Show", LOOKS, visit.look, "look")}'
        '<button class="plain" data-reset>Reset view</button></div>'
        f'<div id="wear">{garments}{_seed(visit)}</div>{_result(visit, made, bool(changes))}'
    )


def _over_viewer(top: str, middle: str, hint: str) -> str:
    return f'<div id="over"><div>{top}</div><div>{middle}</div><p class="hint">{hint}</p></div>'


def _progress(visit: Visit, picture: Picture | None) -> str:
    if picture is None or (job := picture.job) is None:
        return ""
    earlier = "" if visit.is_making_this else ", for your earlier choices"
    return (
        f'<label class="making" role="status">{job_in_words(visit, job)}{earlier}'
        f'<progress value="{job.progress.done}"></progress></label>'
    )


def _outdated(visit: Visit, changes: list[str]) -> str:
    if not changes:
        return ""
    *others, last = changes
    names = f"{', '.join(others)} and {last}" if others else last
    again = "" if visit.is_making_this else '<button data-kind="make">Make it again</button>'
    words = f"This model is from before you changed the {names}."
    return f'<p class="outdated" role="status"><span>{words}</span>{again}</p>'


def _garment(visit: Visit, part: str, guess: Garment) -> str:
    """The choice of kind and colour for one garment that the photo did not show."""
    chosen = visit.settings.wear.get(part)
    kind, colour = (chosen.kind, chosen.colour) if chosen else ("", None)
    kinds = {"": "As guessed"} | {kind: kind.title() for kind in WEAR[part]}
    return field(
        f"{part.title()} is hidden; the guess is {guess.kind}",
        f'<div class="row">{switch(part, kinds, kind, "garment", part)}<div class="colour">'
        f'<input type="color" data-kind="colour" name="{part}" aria-label="Colour of the {part}" '
        f'value="{escape(colour or guess.colour or "")}">'
        f'<button class="plain" data-kind="colour" name="{part}" value=""'
        f"{'' if colour else ' disabled'}>{'Guess colour' if colour else 'Colour guessed'}"
        "</button></div></div>",
    )


def _seed(visit: Visit) -> str:
    seed = visit.settings.seed
    labels = {"likeliest": "Likeliest", "another": "Another guess"}
    return field(
        f"What the photo does not show{f': seed {seed}' if seed else ''}",
        switch("What the photo does not show", labels, "another" if seed else "likeliest", "seed"),
    )


def _warning(words: str) -> str:
    """That of a doubtful pose offers the tool that mends it."""
    if words != DOUBTFUL_POSE:
        return f'<p class="warning">{escape(words)}</p>'
    return (
        '<p class="warning doubt"><span>The pose may be wrong.</span>'
        '<button data-kind="tool" value="joint" data-to-photo>Correct the joints</button></p>'
    )


def _result(visit: Visit, made: Made, outdated: bool) -> str:
    """Figures, warnings and downloads."""
    human = made.human
    figures = {
        "tall" if human.options.height else "tall, estimated": f"{human.height:.2f} m",
        "hidden in all photos"
        if made.order.added
        else "hidden in the photo": f"{human.hidden_fraction:.0%}",
        "triangles": f"{len(human.character.surface.faces):,}",
        "to make": f"{sum(human.seconds.values()):.1f} s",
    }
    cells = [f"<div><b>{value}</b><span>{name}</span></div>" for name, value in figures.items()]
    labels = {"glb": "Download the earlier GLB" if outdated else "Download GLB"} | DOWNLOADS
    links = [
        f'<a download href="{model_address(visit, made, ending)}">{label}</a>'
        for ending, label in labels.items()
    ]
    warnings = map(_warning, human.warnings)
    return (
        f'<div id="result" class="{"earlier" if outdated else ""}">'
        f'<div class="figures">{"".join(cells)}</div>{"".join(warnings)}'
        f'<nav class="downloads">{"".join(links)}</nav></div>'
    )
