"""A stage's result as a file that people and other tools can edit, and back again."""

from oahuman.pipeline.stage_files.bodies import body_file, read_body
from oahuman.pipeline.stage_files.cameras import read_camera
from oahuman.pipeline.stage_files.keypoints import keypoints_document, read_keypoints
from oahuman.pipeline.stage_files.masks import read_mask
from oahuman.pipeline.stage_files.outfits import outfit_document, outfit_entry, read_outfit

__all__ = [
    "body_file",
    "keypoints_document",
    "outfit_document",
    "outfit_entry",
    "read_body",
    "read_camera",
    "read_keypoints",
    "read_mask",
    "read_outfit",
]
