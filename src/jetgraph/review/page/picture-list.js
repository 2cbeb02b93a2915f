// The list of pictures. Only the rows in sight exist, so that ten thousand pictures scroll like ten.

import { element, write } from "./elements.js";
import { lacksScale, listed, onRepaint, oddLandmark, open, place, reorder, repaint, select, standing, titleOf } from "./place.js";
import { study } from "./study.js";

const ROW_HEIGHT = 26; // as in review.css

const pane = document.getElementById("pictures");
const list = pane.firstElementChild;
const filter = document.getElementById("filter");
let followed = null;

function newRow() {
  return element(
    "li",
    {},
    element("span", { className: "name" }, element("bdi")),
    element("span", { className: "state doubtful remark" }),
    element("span", { className: "state" }),
  );
}

onRepaint(() => {
  const ids = listed();
  list.style.height = `${ids.length * ROW_HEIGHT}px`;
  const top = ids.indexOf(place.picture) * ROW_HEIGHT;
  if (followed !== place.picture && top >= 0) {
    pane.scrollTop = Math.min(Math.max(pane.scrollTop, top + 2 * ROW_HEIGHT - pane.clientHeight), top - ROW_HEIGHT);
  }
  followed = place.picture;
  const first = Math.max(0, Math.floor(pane.scrollTop / ROW_HEIGHT) - 10);
  const shown = ids.slice(first, first + Math.ceil(pane.clientHeight / ROW_HEIGHT) + 20);
  while (list.children.length > shown.length) list.lastChild.remove();
  while (list.children.length < shown.length) list.append(newRow());
  shown.forEach((id, n) => {
    const [row, picture] = [list.children[n], study.pictures[id]];
    row.dataset.id = id;
    row.title = picture.problem ?? picture.name;
    row.style.top = `${(first + n) * ROW_HEIGHT}px`;
    row.setAttribute("aria-current", id === place.picture);
    write(row.querySelector("bdi"), titleOf(picture));
    write(row.children[1], lacksScale(picture) ? "no scale" : "");
    write(row.lastChild, ...standing(picture));
  });
});

// On the press, since the list may be sorted anew before the button comes up.
list.addEventListener("mousedown", (event) => {
  const row = event.target.closest("li");
  document.activeElement.blur();
  if (!row) return;
  open(Number(row.dataset.id));
  select(oddLandmark(place.picture) ?? place.landmark);
});
pane.addEventListener("scroll", repaint);
filter.addEventListener("input", () => {
  place.filter = filter.value;
  pane.scrollTop = 0;
  reorder();
  repaint();
});
filter.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  filter.blur();
  if (listed().length) open(listed()[0]);
});
