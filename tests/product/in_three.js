// Loads a GLB or an FBX in three.js, and plays two clips on it with no retargeting: one of its own,
// and local rotations by bone. Prints the vertices under the first and the joints under the second.
const { readFileSync } = require("fs");
const { pathToFileURL } = require("url");

const [path, rotations, name, seconds] = process.argv.slice(2);
const home = pathToFileURL(require.resolve("three"));
const load = (file) => import(new URL(file, home));

async function main() {
  const THREE = await load("three.module.js");
  // Node.js has no images.
  globalThis.self = globalThis.window = globalThis;
  THREE.TextureLoader.prototype.load = (_, loaded) => {
    const texture = new THREE.Texture();
    loaded?.(texture);
    return texture;
  };
  const bytes = new Uint8Array(readFileSync(path)).buffer;
  const file = path.endsWith(".fbx")
    ? new (await load("../examples/jsm/loaders/FBXLoader.js")).FBXLoader().parse(bytes, "")
    : await new (await load("../examples/jsm/loaders/GLTFLoader.js")).GLTFLoader().parseAsync(bytes, "");
  const scene = file.scene ?? file;
  const person = scene.getObjectByProperty("isSkinnedMesh", true);

  function play(clip, time) {
    const mixer = new THREE.AnimationMixer(scene);
    mixer.clipAction(clip).play();
    mixer.setTime(time);
    scene.updateMatrixWorld(true);
  }

  const found = { vertices: [], joints: {} };
  if (name) {
    play(THREE.AnimationClip.findByName(file.animations, name), Number(seconds));
    for (let index = 0; index < person.geometry.attributes.position.count; index += 7) {
      const vertex = person.getVertexPosition(index, new THREE.Vector3());
      found.vertices.push(person.localToWorld(vertex).toArray());
    }
  }
  const tracks = Object.entries(JSON.parse(rotations)).map(
    ([bone, value]) => new THREE.QuaternionKeyframeTrack(`mixamorig${bone}.quaternion`, [0], value),
  );
  play(new THREE.AnimationClip("mixamo.com", 1, tracks), 0);
  for (const bone of person.skeleton.bones) {
    const place = bone.getWorldPosition(new THREE.Vector3());
    found.joints[bone.name.replace("mixamorig", "")] = place.toArray();
  }
  console.log(JSON.stringify(found));
}

main();
