// Gives Gradio's viewer its model and its camera. It plays a model's first animation by itself.

const HALF_FIELD = 0.4; // of the viewer's camera, vertically, in radians
const FRONT = [90, 85]; // degrees round the model, and down from above it
const MARGIN = 1.08;

let askForUpdate; // has Gradio call `update`
let wanted = null; // the address that is shown or on its way
let shown = null; // the view's model, with its `file`
let url = null;
let keepCamera = false;

export function connect(ask) {
  askForUpdate = ask;
}

// Fetched here and not by the viewer, which would stay empty after a break in the connection.
export async function show(model) {
  const address = model?.address ?? null;
  if (address === wanted) return;
  wanted = address;
  const sameModel = model && model.key === shown?.key;
  if (shown && !sameModel) load(null);
  if (!model) return;
  const file = await fetch(address)
    .then((answer) => (answer.ok ? answer.blob() : null))
    .catch(() => null);
  if (address !== wanted) return;
  if (file) load({ ...model, file }, sameModel);
  else wanted = undefined; // the next view tries again
}

// Only loading the model anew also undoes panning.
export function reset() {
  load(shown);
}

function load(model, withSameCamera = false) {
  if (url) URL.revokeObjectURL(url);
  [shown, keepCamera] = [model, withSameCamera];
  url = model && URL.createObjectURL(model.file);
  askForUpdate();
}

// From the viewer's properties to its new ones.
export function update({ camera_position: [round, down, distance] }) {
  if (!shown) return { __type__: "update", value: null };
  const { clientWidth, clientHeight } = document.querySelector("#viewer");
  const halfField = Math.atan(Math.tan(HALF_FIELD) * Math.min(1, clientWidth / clientHeight));
  const home = [...FRONT, (MARGIN * shown.radius) / Math.sin(halfField)];
  // After loading, the viewer returns to the last camera that differed from its own.
  const kept = [round + 1e-6, down, distance];
  const value = { path: "model.glb", url };
  return { __type__: "update", value, camera_position: keepCamera ? kept : home };
}
