"""Turns the skeleton and the clips of an FBX into a GLB. It runs in Blender, not in oahuman:

blender --background --factory-startup --python-exit-code 1 --python THIS_FILE -- IN.fbx OUT.glb
"""

import sys

import bpy
import numpy as np

fbx, glb = sys.argv[sys.argv.index("--") + 1 :]
# Blender 3's glTF add-on uses an alias that the NumPy of some Linux distributions has dropped.
vars(np).setdefault("bool", bool)
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.import_scene.fbx(filepath=fbx, use_image_search=False)
for mesh in list(bpy.data.meshes):
    bpy.data.meshes.remove(mesh)
# The exporter writes a clip for each track, and the importer makes none.
for rig in (one for one in bpy.data.objects if one.type == "ARMATURE" and one.animation_data):
    rig.animation_data.action = None
    for action in bpy.data.actions:
        if action.name.startswith(f"{rig.name}|"):
            track = rig.animation_data.nla_tracks.new()
            track.name = action.name.removesuffix("|Layer0").split("|")[-1]
            track.strips.new(track.name, round(action.frame_range[0]), action)
bpy.ops.export_scene.gltf(filepath=glb, export_frame_range=False)
