"""What the page sends, checked, and what each does to a visit."""

from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from oahuman.mannequin import KEYPOINTS
from oahuman.web.choice import Choice, Point
from oahuman.web.settings import SWITCHES, WEAR, Garment
from oahuman.web.visit import Look, Tool, Visit

LONGEST_HEIGHT = 24
Share = Annotated[float, Field(ge=0, le=1)]
Position = tuple[Share, Share]
"""In shares of the photo's width and height."""


class Click(BaseModel):
    kind: Literal["click"]
    at: Position
    reach: Annotated[float, Field(ge=0)]
    """A marker's radius, as a share of the photo's width."""

    def apply(self, visit: Visit) -> None:
        visit.click(_pixel(visit, self.at), _pixel(visit, (self.reach, 0))[0])


class Drag(BaseModel):
    kind: Literal["drag"]
    start: Position
    end: Position

    def apply(self, visit: Visit) -> None:
        x, y = zip(_pixel(visit, self.start), _pixel(visit, self.end), strict=True)
        visit.choose(Choice(box=(min(x), min(y), max(x), max(y))))


class MoveJoint(BaseModel):
    kind: Literal["joint"]
    name: str
    to: Position | None
    """None leaves it to the fit again."""

    @model_validator(mode="after")
    def _is_offered(self) -> Self:
        if self.name not in KEYPOINTS:
            raise ValueError("there is no such joint")
        return self

    def apply(self, visit: Visit) -> None:
        visit.move(self.name, self.to and _pixel(visit, self.to))


class Number(BaseModel):
    kind: Literal["person"]
    value: int

    def apply(self, visit: Visit) -> None:
        visit.choose(Choice(person=self.value))


class Press(BaseModel):
    kind: Literal["undo", "make"]

    def apply(self, visit: Visit) -> None:
        visit.undo() if self.kind == "undo" else visit.make()


class RemovePhoto(BaseModel):
    kind: Literal["remove-photo"]
    value: str
    """The key of one that was added."""

    def apply(self, visit: Visit) -> None:
        visit.remove(self.value)


class SetTool(BaseModel):
    kind: Literal["tool"]
    value: Tool

    def apply(self, visit: Visit) -> None:
        visit.use(self.value)


class SetLook(BaseModel):
    kind: Literal["look"]
    value: Look

    def apply(self, visit: Visit) -> None:
        visit.look = self.value


class SetHeight(BaseModel):
    kind: Literal["height"]
    value: Annotated[str, Field(max_length=LONGEST_HEIGHT)]

    def apply(self, visit: Visit) -> None:
        visit.settings = replace(visit.settings, height=self.value)
        visit.problems.pop("height", None)


class SetSeed(BaseModel):
    kind: Literal["seed"]
    value: Literal["likeliest", "another"]

    def apply(self, visit: Visit) -> None:
        seed = visit.settings.seed + 1 if self.value == "another" else 0
        visit.settings = replace(visit.settings, seed=seed)


class SetOption(BaseModel):
    kind: Literal["option"]
    name: str
    value: str

    @model_validator(mode="after")
    def _is_offered(self) -> Self:
        if self.value not in SWITCHES.get(self.name, ()):
            raise ValueError("the page offers no such option")
        return self

    def apply(self, visit: Visit) -> None:
        visit.settings = visit.settings.switched(self.name, self.value)


class SetGarment(BaseModel):
    """An empty value leaves the garment, with its colour, to be guessed."""

    kind: Literal["garment"]
    name: str
    value: str

    @model_validator(mode="after")
    def _is_offered(self) -> Self:
        if self.value not in ("", *WEAR.get(self.name, ())):
            raise ValueError("the page offers no such garment")
        return self

    def apply(self, visit: Visit) -> None:
        if visit.picture and self.name in visit.picture.guessed:
            chosen = visit.settings.wear.get(self.name)
            garment = Garment(self.value, chosen.colour if chosen else None) if self.value else None
            visit.settings = visit.settings.wearing(self.name, garment)


class SetColour(BaseModel):
    """An empty value leaves the colour to be guessed."""

    kind: Literal["colour"]
    name: str
    value: Annotated[str, Field(pattern="^(#[0-9a-f]{6})?$")]

    def apply(self, visit: Visit) -> None:
        if visit.picture and (guess := visit.picture.guessed.get(self.name)):
            kind = visit.settings.wear.get(self.name, guess).kind
            visit.settings = visit.settings.wearing(self.name, Garment(kind, self.value or None))


class Unsent(BaseModel):
    """The browser could not upload the named file."""

    kind: Literal["unsent"]
    name: Annotated[str, Field(max_length=1000)]

    def apply(self, visit: Visit) -> None:
        cause = "the connection broke, or it is a folder"
        visit.problems["file"] = f"{self.name} could not be sent: {cause}"


_OnPhoto = Click | Drag | MoveJoint | Number
_Setting = SetTool | SetLook | SetHeight | SetSeed | SetOption | SetGarment | SetColour
Gesture = _OnPhoto | _Setting | Press | RemovePhoto | Unsent


def _pixel(visit: Visit, shares: tuple[float, float]) -> Point:
    width, height = visit.picture.photo.original_size if visit.picture else (0, 0)
    return round(shares[0] * width, 1), round(shares[1] * height, 1)
