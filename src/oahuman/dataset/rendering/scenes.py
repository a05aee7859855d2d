"""A dressed, posed, coloured and lit person from a seed, and what any camera sees of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped, UInt8

from oahuman.camera import Camera
from oahuman.dataset.garments.dressing import Costume, choose_outfit
from oahuman.dataset.garments.figure import Figure
from oahuman.dataset.items import Split
from oahuman.dataset.photos.objects import Backdrop
from oahuman.dataset.photos.portraits import Portrait
from oahuman.dataset.poses.library import PoseLibrary
from oahuman.dataset.rendering.folds import Folds
from oahuman.dataset.rendering.lighting import Lighting, LitFigure
from oahuman.dataset.rendering.looks import Look
from oahuman.dataset.rendering.palettes import to_srgb
from oahuman.dataset.rendering.spots import Spots
from oahuman.dataset.rendering.swatches import Swatch
from oahuman.dataset.rendering.unrolling import Cut
from oahuman.dataset.store import PreparedSet
from oahuman.errors import InputError
from oahuman.mannequin import Body
from oahuman.mesh import Fragments, rasterize, unit
from oahuman.wear.creasing import Fabric

REAL_CLOTH = 0.4


@dataclass(frozen=True, eq=False)
class Scene:
    figure: Figure
    look: Look
    fabric: Fabric | None
    """None leaves the clothes with the mesh's own folds alone."""
    lighting: Lighting

    @classmethod
    def draw(cls, figure: Figure, rng: np.random.Generator) -> "Scene":
        return cls(figure, Look.draw(figure, rng), Fabric.draw(rng), Lighting.draw(rng))

    @classmethod
    def plain(cls, figure: Figure, rng: np.random.Generator | None = None) -> "Scene":
        """The figure's own textures and folds, in even light or, given `rng`, in any."""
        return cls(figure, Look(), None, Lighting.even() if rng is None else Lighting.draw(rng))

    def in_look(self, look: Look) -> "Scene":
        """In other colours, which the folds and the light need not be worked out again for."""
        scene = replace(self, look=look)
        vars(scene).update(cut=self.cut, folds=self.folds, light=self.light)
        return scene

    def render(self, camera: Camera, farthest: bool = False) -> "Rendering":
        """The first surface that each pixel's ray meets, or the last."""
        screen = camera.project(self.figure.vertices)
        fragments = rasterize(screen, self.figure.faces, camera.width, camera.height, farthest)
        return Rendering(self, camera, fragments, farthest)

    @cached_property
    def cut(self) -> Cut:
        return Cut.of(self.figure)

    @cached_property
    def folds(self) -> Folds | None:
        return None if self.fabric is None else Folds(self.figure, self.fabric)

    @cached_property
    def light(self) -> LitFigure:
        return LitFigure(self.figure, self.lighting)


@dataclass(frozen=True, eq=False)
class Rendering:
    """Maps of a scene, each made when first asked for; 0 off the person, unless said."""

    scene: Scene
    camera: Camera
    fragments: Fragments
    farthest: bool

    @cached_property
    def mask(self) -> Bool[np.ndarray, "h w"]:
        return self.fragments.mask

    @property
    def depth(self) -> Float[np.ndarray, "h w"]:
        """Metres along the camera's axis; inf off the person."""
        return self.fragments.depth

    @cached_property
    def normals(self) -> Float[np.ndarray, "h w 3"]:
        """In view axes, with folds. Those of the last surface point away from the viewer."""
        return self._spread(self.camera.to_view(self._folded[0]))

    @cached_property
    def albedo(self) -> UInt8[np.ndarray, "h w 3"]:
        """sRGB, with no light and no folds in it."""
        return self._spread(to_srgb(self._albedo))

    @cached_property
    def colour(self) -> UInt8[np.ndarray, "h w 3"]:
        """sRGB, as lit."""
        figure, light = self.scene.figure, self.scene.light
        normals, height = self._folded
        openness = self._spots.blend(light.openness, figure.faces)
        openness *= (1 + 0.6 * height).clip(0.45, 1.15)
        labels = figure.labels[self._spots.faces]
        lit = light.shade(self._albedo, self._points, normals, openness, labels, self.camera.eye)
        return self._spread(to_srgb(lit))

    @cached_property
    def labels(self) -> UInt8[np.ndarray, "h w"]:
        return self._spread(self.scene.figure.labels[self._spots.faces])

    @cached_property
    def canonical(self) -> Float[np.ndarray, "h w 3"]:
        """The place on `Mannequin.canonical` that each pixel covers."""
        return self.fragments.interpolate(self.scene.figure.canonical, self.scene.figure.faces)

    @cached_property
    def anchors(self) -> Int[np.ndarray, "h w"]:
        """The mannequin's vertex that each pixel covers; -1 off the person."""
        figure, spots = self.scene.figure, self._spots
        nearest = figure.faces[spots.faces, spots.barycentric.argmax(axis=1)]
        return self._spread(figure.anchors[nearest] + 1) - 1

    @cached_property
    def _pixels(self) -> Int[np.ndarray, " n"]:
        return np.flatnonzero(self.mask)

    @cached_property
    def _spots(self) -> Spots:
        return Spots.under(self.fragments, self._pixels)

    @cached_property
    def _points(self) -> Float[np.ndarray, "n 3"]:
        return self._spots.blend(self.scene.figure.vertices, self.scene.figure.faces)

    @cached_property
    def _folded(self) -> tuple[Float[np.ndarray, "n 3"], Float[np.ndarray, " n"]]:
        """World normals, and the height of the folds."""
        figure, folds = self.scene.figure, self.scene.folds
        normals = unit(self._spots.blend(figure.normals, figure.faces))
        # Cloth and hair are single sheets, and their other side faces the other way.
        rays = unit(self._points - self.camera.eye.astype(np.float32))
        away = np.einsum("nc,nc->n", normals, rays) * (-1 if self.farthest else 1)
        normals[away > 0.25] *= -1
        if folds is None:
            return normals, np.zeros(len(normals), np.float32)
        return folds.bend(self._spots, normals)

    @cached_property
    def _albedo(self) -> Float[np.ndarray, "n 3"]:
        scene = self.scene
        pixel = np.linalg.norm(scene.figure.posed.joints[0] - self.camera.eye) / self.camera.focal
        return scene.look.albedo(scene.figure, scene.cut, self._spots, float(pixel))

    def _spread(self, values: Shaped[np.ndarray, "n *c"]) -> Shaped[np.ndarray, "h w *c"]:
        spread = np.zeros((self.mask.size, *values.shape[1:]), values.dtype)
        spread[self._pixels] = values
        return spread.reshape(*self.mask.shape, *values.shape[1:])


class Assets:
    """Makes scenes from one split's people, clothes and poses."""

    def __init__(self, prepared: PreparedSet, split: Split) -> None:
        self.items = prepared.items(split)
        if not self.items:
            raise InputError(f"{prepared.folder} has no people in its {split} split")
        self._prepared, self._split = prepared, split
        self.poses = PoseLibrary(prepared.clips(split))
        # Once it has freed a block this large, glibc keeps the smaller ones for reuse. Otherwise
        # it hands each map's pages back to the system, which costs a sixth of a sample's time.
        np.empty(32_000_000, np.uint8)

    @cached_property
    def portraits(self) -> list[Portrait]:
        return self._prepared.portraits(self._split)

    @cached_property
    def labelled_portraits(self) -> list[Portrait]:
        return [portrait for portrait in self.portraits if portrait.labelled]

    @cached_property
    def backdrops(self) -> list[Backdrop]:
        return self._prepared.backdrops(self._split)

    @cached_property
    def swatches(self) -> list[Swatch]:
        return [one for entry in self._prepared.swatches(self._split) for one in entry.pixels]

    def in_real_cloth(
        self, scene: Scene, rng: np.random.Generator, share: float = REAL_CLOTH
    ) -> Scene:
        """For that share of the scenes, if the set has swatches.

        Their wrinkles are only painted on, so they are not for networks that learn folds.
        """
        if not self.swatches or rng.random() >= share:
            return scene
        return replace(scene, look=scene.look.in_real_cloth(scene.figure, self.swatches, rng))

    def scene(
        self,
        rng: np.random.Generator,
        outfit: Costume | None = None,
        body: Body | None = None,
        plain: bool = False,
        everyday: bool = False,
    ) -> Scene:
        """Draws whatever is not given. `plain` keeps the outfit's own colours and folds."""
        outfit = outfit or choose_outfit(self.items, rng)
        figure = outfit.wear(body or self.poses.draw(rng, outfit.shape, everyday=everyday))
        return Scene.plain(figure, rng) if plain else Scene.draw(figure, rng)
