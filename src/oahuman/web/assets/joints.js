// Drags the skeleton's joints with a mouse or a finger, and sends where each was dropped.

import { shareOf } from "./pointer.js";

const SHORTEST_DRAG = 4; // pixels; a shorter one is a click that slipped

// Gives a function to call after each view, which would put a held joint back.
export function watchJoints(element, link) {
  let held = null;

  function show({ name, at }) {
    const [x, y] = at.map((share) => `${100 * share}%`);
    const handle = element.querySelector(`[data-joint=${name}]`);
    if (handle) Object.assign(handle.style, { left: x, top: y });
    for (const end of [1, 2]) {
      for (const bone of element.querySelectorAll(`[data-end${end}=${name}]`)) {
        bone.setAttribute(`x${end}`, x);
        bone.setAttribute(`y${end}`, y);
      }
    }
  }

  element.addEventListener("pointerdown", (event) => {
    if (!event.target.matches("[data-joint]") || event.button || !event.isPrimary) return;
    // Handles are as large as a finger and overlap, so the nearest is meant, not the topmost.
    const distance = (handle) => Math.hypot(...offset(handle, event));
    const photo = event.target.closest(".photo");
    const [handle] = [...photo.querySelectorAll("[data-joint]")].sort(
      (one, other) => distance(one) - distance(other),
    );
    const [name, placed] = [handle.dataset.joint, handle.matches(".placed")];
    held = { photo, name, placed, grip: offset(handle, event), press: event, at: null };
    held.home = place(event);
    photo.setPointerCapture(event.pointerId);
  });

  // The joint keeps its offset from the pointer, so that it does not jump under the finger.
  function place({ clientX, clientY }) {
    return shareOf(held.photo, { clientX: clientX + held.grip[0], clientY: clientY + held.grip[1] });
  }

  const whileHeld = (kind, listener) =>
    element.addEventListener(kind, (event) => {
      if (held?.press.pointerId === event.pointerId) listener(event);
    });
  whileHeld("pointermove", (event) => {
    const { clientX, clientY } = held.press;
    if (!held.at && Math.hypot(event.clientX - clientX, event.clientY - clientY) < SHORTEST_DRAG) {
      return;
    }
    held.at = place(event);
    show(held);
  });
  whileHeld("pointercancel", () => {
    show({ name: held.name, at: held.home });
    held = null;
  });
  whileHeld("pointerup", () => {
    if (held.at || held.placed) link.send({ kind: "joint", name: held.name, to: held.at });
    held = null;
  });
  return () => held?.at && show(held);
}

// From the pointer to the middle of a handle, in pixels.
function offset(handle, { clientX, clientY }) {
  const { left, top, width, height } = handle.getBoundingClientRect();
  return [left + width / 2 - clientX, top + height / 2 - clientY];
}
