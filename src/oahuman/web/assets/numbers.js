// Keeps people's numbers from covering each other. That depends on the photo's size on the screen.

const SIZE = 24; // of a number in pixels, as in page.css
const STRAYING = 3; // the added cost of each pixel to the side of the person's box

// Each goes to the free place nearest to the spot above the middle of its person's box.
export function spreadNumbers(element) {
  const photo = element.querySelector(".photo");
  const taken = [];
  const isFree = (x, y) =>
    taken.every(([u, v]) => Math.abs(x - u) > SIZE || Math.abs(y - v) > SIZE);
  for (const person of element.querySelectorAll(".person")) {
    const { offsetLeft: left, offsetTop: top, offsetWidth: width } = person;
    const ends = [photo.clientWidth - SIZE, photo.clientHeight - SIZE];
    const home = [clamp(left + (width - SIZE) / 2, 0, ends[0]), clamp(top - SIZE, 0, ends[1])];
    // On each axis, the best place is level with that spot or touches a number.
    const [columns, rows] = ends.map((end, axis) =>
      [home[axis], ...taken.flatMap((at) => [at[axis] - SIZE - 1, at[axis] + SIZE + 1])].filter(
        (place) => place >= 0 && place <= end,
      ),
    );
    let [best, least] = [home, Infinity];
    for (const x of columns) {
      const astray = Math.abs(x + SIZE / 2 - clamp(x + SIZE / 2, left, left + width));
      for (const y of rows) {
        const cost = Math.hypot(x - home[0], y - home[1]) + STRAYING * astray;
        if (cost < least && isFree(x, y)) [best, least] = [[x, y], cost];
      }
    }
    taken.push(best);
    person.firstElementChild.style.translate = `${best[0] - left}px ${best[1] - top}px`;
  }
}

function clamp(value, low, high) {
  return Math.min(high, Math.max(low, value));
}
