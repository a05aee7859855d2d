"""The stages that can be trained, by name."""

from oahuman.training.task import Task
from oahuman.training.tasks.body import BodyTask
from oahuman.training.tasks.geometry import GeometryTask
from oahuman.training.tasks.prints import PrintsTask
from oahuman.training.tasks.strays import StraysTask
from oahuman.training.tasks.texture import TextureTask

TASKS: dict[str, type[Task]] = {
    "strays": StraysTask,
    "body": BodyTask,
    "prints": PrintsTask,
    "geometry": GeometryTask,
    "texture": TextureTask,
}
