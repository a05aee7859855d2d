"""One reconstructed person."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from oahuman.animation import fit, read_clips
from oahuman.camera import Camera
from oahuman.export import Character, encoding, maps, preview, report
from oahuman.export.asset import PHOTO_POSE, T_POSE
from oahuman.export.rendering import tinted
from oahuman.export.sighting import Sighting, in_original
from oahuman.mannequin.rigged import Animation
from oahuman.photo import Photo
from oahuman.pipeline import stage_files
from oahuman.pipeline.options import CheckedOptions
from oahuman.pipeline.result import GENERATOR, Result
from oahuman.records import DressedBody, Model, Observation

NAME = "human"


@dataclass(frozen=True, eq=False)
class Further:
    """What a result keeps of a photo besides the first."""

    sighting: Sighting
    thumbnail: Image.Image
    same_pose: bool


@dataclass(frozen=True, eq=False)
class Stages:
    """The results that can be saved, corrected and given back, on the floor but not scaled."""

    sighting: Sighting
    observation: Observation
    fitted: DressedBody
    also: tuple[Further, ...] = ()

    def file(self, option: str, generator: str) -> bytes:
        """The contents of the file that this option reads."""
        crop, keypoints = self.sighting.crop, self.observation.keypoints
        if option == "mask":
            mask = Image.fromarray(crop.mask_to_original(self.sighting.mask)).convert("L")
            return encoding.png(mask, generator)
        if option == "body":
            return stage_files.body_file(self.fitted.body, generator)
        if option == "keypoints":
            keypoints = np.column_stack([crop.to_original(keypoints[:, :2]), keypoints[:, 2]])
            document = stage_files.keypoints_document(keypoints)
        elif option == "outfit":
            document = stage_files.outfit_document(self.fitted.outfit)
        else:
            document = report.camera_entry(in_original(self.fitted.camera, crop))
        return encoding.json_text({"generator": generator} | document)


@dataclass(frozen=True, eq=False, repr=False)
class Human(Result):
    """A reconstructed person, which `Reconstructor` gives.

    human.save("photo.glb")
    vertices = human.character.at_rest.surface.vertices
    """

    character: Character
    """In the photographed pose, in metres, with its lowest point at y = 0."""
    camera: Camera
    """The one that took the whole upright photo."""
    height: float
    hidden_fraction: float
    warnings: list[str]
    seconds: dict[str, float]
    options: CheckedOptions
    stages: Stages
    thumbnail: Image.Image

    @classmethod
    def of(
        cls,
        model: Model,
        photo: Photo,
        stages: Stages,
        options: CheckedOptions,
        seconds: dict[str, float],
    ) -> "Human":
        """Stands the model on the floor, gives it its height, and measures it."""
        character, fitted, sighting = Character.of(model), stages.fitted, stages.sighting
        lift, height = np.array([0.0, -character.lowest, 0.0]), character.height
        scale = (options.height or height) / height
        body, camera = fitted.body.moved(np.eye(3), lift), fitted.camera.moved(lift)
        stages = replace(stages, fitted=replace(fitted, body=body, camera=camera))
        character = character.moved(scale * lift, scale).grounded()
        camera = in_original(camera, sighting.crop).moved(np.zeros(3), scale)
        hidden, covered = report.overlap(character, camera, sighting, bool(stages.also))
        warnings = [
            *report.warnings(sighting.box, hidden, covered, fitted.doubtful),
            *fitted.outfit.warnings,
        ]
        thumbnail = preview.thumbnail(photo)
        return cls(
            character, camera, scale * height, hidden, warnings, seconds, options, stages, thumbnail
        )

    def __repr__(self) -> str:
        return f"<Human, {self.height:.2f} m, {self.hidden_fraction:.0%} hidden>"

    @cached_property
    def characters(self) -> dict[str, Character]:
        poses = [(PHOTO_POSE, self.character), (T_POSE, self.character.at_rest)]
        # Viewers play the first clip, so the pose that is stored comes before the other.
        poses = poses[::-1] if self.options.pose == "rest" else poses
        stored = poses[0][1]
        motions = read_clips(self.options.animation) if self.options.animation else ()
        clips = fit(motions, stored.rigged)
        clips += [Animation.holding(name, character.rigged) for name, character in poses]
        return {NAME: replace(stored, clips=tuple(clips))}

    @cached_property
    def report(self) -> dict[str, Any]:
        return {
            "format_version": report.FORMAT_VERSION,
            "generator": GENERATOR,
            "box": self.stages.sighting.box,
            "camera": report.camera_entry(self.camera),
            "keypoints": report.keypoints_entry(self.characters[NAME]),
            "height": round(self.height, 4),
            "hidden_fraction": round(self.hidden_fraction, 3),
            "seen_fraction": round(report.seen_fraction(self.character), 3),
            "also": [
                {"box": it.sighting.box, "same_pose": it.same_pose} for it in self.stages.also
            ],
            "outfit": stage_files.outfit_entry(self.stages.fitted.outfit),
            "seconds": self.seconds,
            "warnings": self.warnings,
            "options": self.options.to_json(),
        }

    def preview(self) -> Image.Image:
        sheet = preview.preview(self.thumbnail, {"": self.stages.sighting}, [self.characters[NAME]])
        return preview.above_photos(sheet, [(it.thumbnail, it.sighting) for it in self.stages.also])

    def observed(self) -> Image.Image:
        """Four views: what the photo showed in its own colours, and what was completed tinted."""
        return preview.observed(self.characters[NAME])

    def maps(self) -> dict[str, Image.Image]:
        """The textures in UV space, without loss: "colour", "normal", "garments" and "seen"."""
        return maps.pictures(self.character.textures)

    def tinted(self) -> "Human":
        """A copy whose texture is coloured as `observed` shows it."""
        return replace(self, character=tinted(self.character))
