"""Turns a GLB into the FBX that Mixamo and Unity import. It runs in Blender, not in oahuman:

blender --background --factory-startup --python-exit-code 1 --python THIS_FILE -- IN.glb OUT.fbx
"""

import argparse
import sys
import tempfile
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix


def import_glb(path: Path) -> None:
    # Blender 3's importer uses an alias that the NumPy of some Linux distributions has dropped.
    vars(np).setdefault("bool", bool)
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.render.fps = 30
    # This heuristic alone leaves the bones' axes as they are.
    bpy.ops.import_scene.gltf(filepath=str(path), merge_vertices=True, bone_heuristic="BLENDER")


def keep_y_up() -> None:
    """Or the FBX would stand a Z-up armature upright, and a Mixamo clip would lay the hips flat."""
    upright = Matrix.Rotation(np.pi / 2, 4, "X")
    for rig in (one for one in bpy.data.objects if one.type == "ARMATURE"):
        rig.data.transform(upright.inverted())
        rig.matrix_world = rig.matrix_world @ upright
        for child in rig.children:
            if child.type == "MESH" and child.parent_type == "OBJECT":
                child.data.transform(upright.inverted())


def name_takes() -> None:
    """Each clip becomes a take of its own name, and the file itself is in the bind pose."""
    for rig in (one for one in bpy.data.objects if one.type == "ARMATURE" and one.animation_data):
        rig.animation_data.action = None
        for track in rig.animation_data.nla_tracks:
            track.mute, track.strips[0].name = False, track.name


def export_fbx(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # FBX embeds only pictures that have a file's name.
        for index, image in enumerate(image for image in bpy.data.images if image.packed_file):
            file = Path(folder) / f"{bpy.path.clean_name(image.name)}-{index}.jpg"
            file.write_bytes(image.packed_file.data)
            image.filepath_raw = str(file)
        bpy.ops.export_scene.fbx(
            filepath=str(path),
            object_types={"ARMATURE", "MESH"},
            apply_scale_options="FBX_SCALE_ALL",  # or Unity shows a scale of 100 on every object
            add_leaf_bones=False,
            bake_anim_use_all_actions=False,
            bake_anim_simplify_factor=0.0,
            mesh_smooth_type="FACE",
            use_tspace=True,
            path_mode="COPY",
            embed_textures=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="blender --background --python to_fbx.py --")
    parser.add_argument("glb", type=Path)
    parser.add_argument("fbx", type=Path)
    paths = parser.parse_args(sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else [])
    import_glb(paths.glb)
    keep_y_up()
    name_takes()
    export_fbx(paths.fbx)


if __name__ == "__main__":
    main()
