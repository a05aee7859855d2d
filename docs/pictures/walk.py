"""Draws the README's first picture: `python docs/pictures/walk.py demo/astronaut.jpg`."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from oahuman import Reconstructor, mesh
from oahuman.camera import Camera
from oahuman.export import render
from oahuman.mannequin import skin
from oahuman.mannequin.rigged import forward_kinematics

HEIGHT, WIDTH, YAWS = 400, 220, (20, 75, 200)

human = Reconstructor.from_pretrained()(sys.argv[1], animation="walk")
(character,) = human.characters.values()
rigged, walk, photo = character.rigged, character.clips[0], Image.open(sys.argv[1])
photo.thumbnail((2 * HEIGHT, HEIGHT))
centre, frames = np.array([0, human.height / 2, 0]), []
for turns, joints in zip(
    *forward_kinematics(walk.rotations, walk.hips, rigged.offsets), strict=True
):
    moves = np.tile(np.eye(4), (len(joints), 1, 1))
    moves[:, :3, :3], moves[:, :3, 3] = (
        turns,
        joints - np.einsum("jab,jb->ja", turns, rigged.joints),
    )
    vertices = skin(rigged.vertices, rigged.skin_joints, rigged.skin_weights, moves)
    normals = mesh.vertex_normals(vertices, rigged.faces)
    posed = replace(
        character, surface=replace(character.surface, vertices=vertices, normals=normals)
    )
    frames.append(Image.new("RGB", (photo.width + len(YAWS) * WIDTH, HEIGHT), (236, 236, 238)))
    frames[-1].paste(photo)
    for index, yaw in enumerate(np.radians(YAWS)):
        eye = centre + 5 * np.array([np.sin(yaw), 0.05, np.cos(yaw)])
        camera = Camera.looking_at(eye, centre, 9 * HEIGHT / human.height, 2 * WIDTH, 2 * HEIGHT)
        view = Image.fromarray(render(posed, camera)).reduce(2)
        frames[-1].paste(view, (photo.width + index * WIDTH, 0), view)
first, *others = frames[:-1]
target = Path(__file__).with_name("astronaut.webp")
options = {"duration": 33, "loop": 0, "quality": 70, "minimize_size": True}
first.save(target, save_all=True, append_images=others, **options)
