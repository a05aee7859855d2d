"""The stages that can be trained, by name."""

from oahuman.training.task import Task
from oahuman.training.tasks.body import BodyTask
from oahuman.training.tasks.geometry import GeometryTask
from oahuman.training.tasks.outfit import OutfitTask
from oahuman.training.tasks.parsing import ParsingTask
from oahuman.training.tasks.prints import PrintsTask
from oahuman.training.tasks.texture import TextureTask

TASKS: dict[str, type[Task]] = {
    "parsing": ParsingTask,
    "body": BodyTask,
    "outfit": OutfitTask,
    "prints": PrintsTask,
    "geometry": GeometryTask,
    "texture": TextureTask,
}
