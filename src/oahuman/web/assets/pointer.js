// Clicks and dragged boxes on the photo, sent in shares of its sides.

const MARKER_RADIUS = 9; // pixels, as in page.css
const SHORTEST_SIDE = 8; // a smaller box is a click that slipped

export function shareOf(photo, { clientX, clientY }) {
  const { left, top, width, height } = photo.getBoundingClientRect();
  const inside = (share) => Math.min(1, Math.max(0, share));
  return [inside((clientX - left) / width), inside((clientY - top) / height)];
}

export function watchPointer(element, link) {
  let press = null;
  const position = (event) => shareOf(press.photo, event);

  // In the window's pixels; null where the gesture is a click.
  function draggedBox(event) {
    if (!["choose", "box"].includes(press.photo.dataset.tool)) return null;
    const photo = press.photo.getBoundingClientRect();
    const [[x0, y0], [x1, y1]] = [press.start, position(event)];
    const box = {
      left: photo.left + Math.min(x0, x1) * photo.width,
      top: photo.top + Math.min(y0, y1) * photo.height,
      width: Math.abs(x1 - x0) * photo.width,
      height: Math.abs(y1 - y0) * photo.height,
    };
    return Math.min(box.width, box.height) < SHORTEST_SIDE ? null : box;
  }

  function showBox(box) {
    const shown = document.querySelector("#dragged");
    shown.hidden = !box;
    for (const side in box) shown.style[side] = `${box[side]}px`;
  }

  function release() {
    press = null;
    showBox(null);
  }

  element.addEventListener("pointerdown", (event) => {
    const photo = event.target.closest(".photo:not([data-tool=joint])");
    if (!photo || event.button || !event.isPrimary || event.target.matches("button")) return;
    press = { photo };
    press.start = position(event);
    photo.setPointerCapture(event.pointerId);
  });
  element.addEventListener("pointermove", (event) => press && showBox(draggedBox(event)));
  element.addEventListener("pointercancel", release);
  element.addEventListener("pointerup", (event) => {
    if (!press) return;
    const { photo, start } = press;
    if (draggedBox(event)) link.send({ kind: "drag", start, end: position(event) });
    else link.send({ kind: "click", at: start, reach: MARKER_RADIUS / photo.clientWidth });
    release();
  });
}
