// Keeps people's numbers from covering each other. That depends on the photo's size on the screen.

const SIZE = 24; // of a number in pixels, as in page.css
const STRAYING = 3; // the cost of a pixel away from the person's box, against one along it

// Each goes to the free place nearest to the spot above the middle of its person's box.
export function spreadNumbers(element) {
  const photo = element.querySelector(".photo");
  const taken = [];
  const isFree = ([x, y]) => taken.every(([u, v]) => Math.max(Math.abs(x - u), Math.abs(y - v)) > SIZE);
  for (const person of element.querySelectorAll(".person")) {
    const { offsetLeft: left, offsetTop: top, offsetWidth: width } = person;
    const [right, bottom] = [photo.clientWidth - SIZE, photo.clientHeight - SIZE];
    const home = [clamp(left + (width - SIZE) / 2, 0, right), clamp(top - SIZE, 0, bottom)];
    const cost = ([x, y]) =>
      Math.hypot(x - home[0], y - home[1]) +
      STRAYING * Math.abs(x + SIZE / 2 - clamp(x + SIZE / 2, left, left + width));
    // The nearest free place is the first one, or else it touches a number.
    const steps = [-SIZE - 1, 0, SIZE + 1];
    const lines = (axis) => [home[axis], ...taken.flatMap((at) => steps.map((by) => at[axis] + by))];
    const places = isFree(home) ? [home] : lines(0).flatMap((x) => lines(1).map((y) => [x, y]));
    const [x, y] =
      places
        .filter(([x, y]) => x >= 0 && y >= 0 && x <= right && y <= bottom)
        .sort((a, b) => cost(a) - cost(b))
        .find(isFree) ?? home;
    taken.push([x, y]);
    person.firstElementChild.style.translate = `${x - left}px ${y - top}px`;
  }
}

function clamp(value, low, high) {
  return Math.min(high, Math.max(low, value));
}
