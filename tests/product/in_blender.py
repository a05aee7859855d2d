"""Runs in Blender: imports, plays, bends and renders a model, and writes down what it finds."""

import json
import sys
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix

model, folder = map(Path, sys.argv[sys.argv.index("--") + 1 :])
FRAME = 10
vars(np).setdefault("bool", bool)
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.context.scene.render.fps = 30
if model.suffix == ".glb":
    bpy.ops.import_scene.gltf(filepath=str(model))
elif model.suffix == ".fbx":
    bpy.ops.import_scene.fbx(filepath=str(model))
else:
    bpy.ops.wm.obj_import(filepath=str(model))
scene = bpy.context.scene
person = max((o for o in scene.objects if o.type == "MESH"), key=lambda o: len(o.data.vertices))
rig = next((one for one in scene.objects if one.type == "ARMATURE"), None)


def vertices():
    """In the world, with Y up."""
    bpy.context.view_layer.update()
    shape = person.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    points = np.array([person.matrix_world @ vertex.co for vertex in shape.vertices])
    return points[:, [0, 2, 1]] * [1, 1, -1]


def bend(name, axis, degrees):
    bone = rig.pose.bones[f"mixamorig:{name}"]
    about = Matrix.Translation(bone.head)
    local_axis = rig.matrix_world.inverted().to_3x3() @ Matrix.Identity(3)["XYZ".index(axis)]
    turn = Matrix.Rotation(np.radians(degrees), 4, local_axis.normalized())
    bone.matrix = about @ turn @ about.inverted() @ bone.matrix
    bpy.context.view_layer.update()


actions = {action.name: action for action in bpy.data.actions}
opened, played = vertices(), []
for name, action in actions.items():
    if "walk-forward" in name:
        rig.animation_data.action = action
        scene.frame_set(round(action.frame_range[0]) + FRAME)
        played = vertices()
if rig:
    rig.animation_data_clear()
    for bone in rig.pose.bones:
        bone.matrix_basis = Matrix()
before = vertices()
if rig:
    for name, axis, degrees in (
        ("LeftForeArm", "Z", -80),
        ("RightForeArm", "Z", 80),
        ("LeftLeg", "X", 80),
        ("RightLeg", "X", 40),
    ):
        bend(name, axis, degrees)
edges = np.array([edge.vertices[:] for edge in person.data.edges])
shapes = {"opened": opened, "played": played, "before": before, "after": vertices()}
np.savez(folder / "mesh.npz", edges=edges, **shapes)
nodes = person.active_material.node_tree.nodes
found = {
    "bones": [bone.name for bone in rig.data.bones] if rig else [],
    "actions": list(actions),
    "scale": list(person.matrix_world.to_scale()),
    "pictures": [list(node.image.size) for node in nodes if node.type == "TEX_IMAGE"],
    "coloured": next(n for n in nodes if n.type == "BSDF_PRINCIPLED").inputs[0].is_linked,
}
(folder / "found.json").write_text(json.dumps(found))

bpy.ops.object.camera_add(location=(2.0, -3.46, 0.9), rotation=np.radians([90, 0, 30]))
scene.camera = bpy.context.object
scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 2.0
scene.world = bpy.data.worlds.new("even light")
scene.world.color = (1, 1, 1)
scene.view_settings.view_transform = "Standard"
scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 8, False
scene.render.resolution_x = scene.render.resolution_y = 384
scene.render.film_transparent, scene.render.filepath = True, str(folder / "bent.png")
bpy.ops.render.render(write_still=True)
