// Painting parts: the brush, the click that takes a region, and the panel beside the picture.

import { centredOn, drawNote, framing, onCanvas, wholeOf } from "./drawing.js";
import { canEdit, change, isOnPicture } from "./editing.js";
import { element, notify, write } from "./elements.js";
import { distance } from "./lines.js";
import { drawParts, gridOf, toCells, toRuns, UNPAINTED } from "./masks.js";
import { cleared, drawPicture } from "./pixels.js";
import { current, onRepaint, place, repaint } from "./place.js";
import { view } from "./stage.js";
import { errorOf, isAccepted, isPainting, marksOf, study } from "./study.js";

const [panel, list, example, size] = ["painting", "parts", "painted-example", "brush"].map((id) =>
  document.getElementById(id),
);
let tip = null; // where the stroke has got to

const strokes = () => toCells(marksOf(place.picture).strokes, gridOf(current()), UNPAINTED);
const onGrid = (at) => at.map((value) => (value + 0.5) / gridOf(current()).step - 0.5);

function keep(cells) {
  change((marks) => {
    marks.strokes = toRuns(cells);
    if (!marks.accepted) return;
    marks.parts = toRuns(toCells(marks.parts, gridOf(current()), 0).map((old, n) => (cells[n] < 0 ? old : cells[n])));
  });
}

function dab(cells, [x, y], radius) {
  const { width, height } = gridOf(current());
  for (let row = Math.max(0, Math.ceil(y - radius)); row <= Math.min(height - 1, y + radius); row++) {
    const half = Math.sqrt(Math.max(0, radius ** 2 - (row - y) ** 2));
    const [left, right] = [Math.max(0, Math.ceil(x - half)), Math.min(width - 1, Math.floor(x + half))];
    if (left <= right) cells.fill(place.part, row * width + left, row * width + right + 1);
  }
}

export const brush = {
  draw(context, matrix) {
    if (!place.pointer || place.tool) return;
    context.beginPath();
    context.arc(...onCanvas(matrix, place.pointer), size.valueAsNumber, 0, 2 * Math.PI);
    Object.assign(context, { strokeStyle: "#fff", lineWidth: 1 });
    context.stroke();
  },
  drag(start, at) {
    const [from, to] = [place.wet ? tip : start, at].map(onGrid);
    const radius = Math.max(0.75, size.valueAsNumber / view.zoom / gridOf(current()).step);
    const steps = Math.ceil((4 * distance(from, to)) / radius) + 1;
    place.wet ??= strokes();
    for (let n = 0; n <= steps; n++) {
      const between = from.map((value, axis) => value + ((to[axis] - value) * n) / steps);
      dab(place.wet, between, radius);
    }
    tip = at;
  },
  drop: () => keep(place.wet),
  async click(at) {
    if (!isOnPicture(at)) return;
    const [{ picture, part }, grid] = [place, gridOf(current())];
    const [x, y] = onGrid(at).map(Math.round);
    place.filling++;
    repaint();
    const response = await fetch(`regions/${picture}/${y * grid.width + x}`).catch(() => Response.error());
    const runs = response.ok ? await response.json().catch(() => null) : notify(await errorOf(response));
    place.filling--;
    repaint();
    if (!runs || picture !== place.picture || !canEdit()) return;
    const region = toCells(runs, grid, 0);
    const filled = (cells) => cells.map((old, n) => (region[n] ? part : old));
    place.wet &&= filled(place.wet);
    keep(filled(strokes()));
  },
};

export function choosePart(part) {
  if (part >= 0 && part <= study.parts.length) place.part = part;
  repaint();
}

export const resizeBrush = (factor) => (size.value = size.valueAsNumber * factor + Math.sign(factor - 1));
export const releaseStrokes = () => change((marks) => (marks.strokes = null));

function newRow([name, colour], part) {
  const swatch = element("span", { className: "swatch" });
  if (colour) swatch.style.background = `rgb(${colour.join(" ")})`;
  const row = element("li", {}, element("kbd", {}, String(part)), swatch, element("bdi", {}, name));
  row.addEventListener("click", () => choosePart(part));
  return row;
}

onRepaint(() => {
  if (!isPainting()) return;
  panel.hidden = false;
  panel.previousElementSibling.hidden = true;
  if (!list.children.length) list.append(...[["background"], ...study.parts].map(newRow));
  [...list.children].forEach((row, part) => row.setAttribute("aria-current", part === place.part));
  const accepted = study.pictures.filter(({ id, problem }) => !problem && isAccepted(id));
  const picture = accepted.find(({ id }) => id !== place.picture) ?? accepted[0];
  const context = cleared(example);
  write(panel.querySelector("h2 bdi"), picture?.name ?? "");
  if (!picture) return drawNote(context, "The first picture you accept appears here");
  const { centre, zoom } = framing(example, wholeOf(picture), 0);
  drawPicture(context, picture, centredOn(example, centre, zoom));
  drawParts(context, picture, centredOn(example, centre, zoom));
});

size.addEventListener("pointerup", () => size.blur());
