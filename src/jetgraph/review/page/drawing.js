// Points and curves on a canvas, and the geometry that puts them there.

import { RELIABLE } from "./constants.js";
import { toneOf } from "./place.js";

const styles = getComputedStyle(document.documentElement);
const FONT = "12px system-ui, sans-serif";
const SHADOW = "rgb(0 0 0 / 75%)";
// With more landmarks than this, only the selected one and the most doubtful have their names shown.
const MOST_LABELS = 30;

export function onCanvas(matrix, [x, y]) {
  return [matrix.a * x + matrix.c * y + matrix.e, matrix.b * x + matrix.d * y + matrix.f];
}

export function pointerOn(canvas, event) {
  const box = canvas.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

export function centredOn(canvas, [x, y], zoom) {
  return new DOMMatrix([zoom, 0, 0, zoom, canvas.clientWidth / 2 - zoom * x, canvas.clientHeight / 2 - zoom * y]);
}

/** The centre and the two sides of the box around the points that have a place; null without an extent. */
export function extent(points) {
  const places = points.map(({ at }) => at).filter(Boolean);
  const spans = [0, 1].map((axis) => [Math.min, Math.max].map((end) => end(...places.map((at) => at[axis]))));
  const sides = spans.map(([low, high]) => high - low);
  return Math.max(...sides) > 1 ? { centre: spans.map(([low, high]) => (low + high) / 2), sides } : null;
}

export const wholeOf = ({ size }) => ({ centre: size.map((side) => (side - 1) / 2), sides: size });

/** The view that shows a box with a margin, which is a share of its longer side. */
export function framing(canvas, { centre, sides }, margin) {
  const [width, height] = sides.map((side) => side + 2 * margin * Math.max(...sides));
  return { centre, zoom: Math.min(canvas.clientWidth / width, canvas.clientHeight / height) };
}

/** The index of the point nearest to a place on the canvas, or -1 if none is within reach. */
export function nearest(points, matrix, [x, y], reach) {
  const distances = points.map(({ at }) => {
    const [across, down] = at ? onCanvas(matrix, at) : [Infinity, Infinity];
    return Math.hypot(across - x, down - y);
  });
  const least = Math.min(...distances);
  return least <= reach ? distances.indexOf(least) : -1;
}

export function drawCurves(context, curves, matrix, selected) {
  curves.forEach((curve, number) => {
    context.beginPath();
    curve.forEach((at, n) => at && context[curve[n - 1] ? "lineTo" : "moveTo"](...onCanvas(matrix, at)));
    outline(context, number === selected ? styles.getPropertyValue("--yours") : "#fff", number === selected ? 2 : 1);
  });
}

/** Another specimen of the picture: faint, with its number. */
export function drawNeighbour(context, points, matrix, title) {
  context.globalAlpha = 0.6;
  drawPoints(context, points, matrix, -1, 2.5);
  context.globalAlpha = 1;
  const box = extent(points);
  if (box) drawLabel(context, title, ...onCanvas(matrix, box.centre));
}

export function drawRuler(context, { box, ticks, length }, matrix) {
  const ends = ticks.map((at) => onCanvas(matrix, at));
  context.beginPath();
  if (box) context.rect(...onCanvas(matrix, [box[0] - 0.5, box[1] - 0.5]), box[2] * matrix.a, box[3] * matrix.d);
  ends.forEach((at, n) => context[n ? "lineTo" : "moveTo"](...at));
  outline(context, styles.getPropertyValue("--yours"), 1.2);
  for (const at of ends) drawSights(context, ...at, 3);
  if (length) drawLabel(context, String(length), (ends[0][0] + ends[1][0]) / 2, (ends[0][1] + ends[1][1]) / 2 - 8);
}

/** Rings, and diamonds for the user's points. They are hollow, so that the very spot stays visible. */
export function drawPoints(context, points, matrix, selected, radius, labels = []) {
  const reachOf = (n) => (n === selected ? Math.max(9, radius * 1.5) : radius);
  // Names go first, so that none hides a point. One that would cover a more urgent one is left out.
  const taken = [];
  context.font = FONT;
  for (const n of new Set([selected, ...namedPoints(points)])) {
    if (!points[n]?.at || !labels[n]) continue;
    const [x, y] = onCanvas(matrix, points[n].at);
    const [left, base, width] = [x + reachOf(n) + 3, y - reachOf(n) - 1, context.measureText(labels[n]).width + 6];
    if (taken.some(([from, to, level]) => left < to && from < left + width && Math.abs(base - level) < 16)) continue;
    taken.push([left, left + width, base]);
    drawLabel(context, labels[n], left, base);
  }
  points.forEach(({ at, manual, settled, confidence }, n) => {
    if (!at) return;
    const [x, y] = onCanvas(matrix, at);
    const colour = styles.getPropertyValue(`--${settled ? "yours" : toneOf(confidence)}`);
    const reach = reachOf(n);
    context.beginPath();
    if (manual) {
      for (const [right, down] of [
        [1, 0],
        [0, 1],
        [-1, 0],
        [0, -1],
      ])
        context.lineTo(x + 1.25 * reach * right, y + 1.25 * reach * down);
      context.closePath();
    } else {
      context.arc(x, y, reach, 0, 2 * Math.PI);
    }
    context.moveTo(x + 0.2, y);
    context.arc(x, y, 0.2, 0, 2 * Math.PI);
    outline(context, colour, 1.9);
    if (n === selected) drawSights(context, x, y, reach * 1.25 + 2);
  });
}

function namedPoints(points) {
  const trust = (n) => points[n].confidence ?? 1;
  const numbers = [...points.keys()].filter((n) => points.length <= MOST_LABELS || trust(n) < RELIABLE);
  return new Set(numbers.sort((one, other) => trust(one) - trust(other)).slice(0, MOST_LABELS));
}

export function drawNote(context, text) {
  Object.assign(context, {
    font: FONT,
    textAlign: "center",
    fillStyle: styles.getPropertyValue("--faint"),
  });
  context.fillText(text, context.canvas.clientWidth / 2, context.canvas.clientHeight / 2 + 4);
}

function drawSights(context, x, y, gap) {
  context.beginPath();
  for (const [right, down] of [
    [1, 0],
    [0, 1],
    [-1, 0],
    [0, -1],
  ]) {
    context.moveTo(x + gap * right, y + gap * down);
    context.lineTo(x + (gap + 7) * right, y + (gap + 7) * down);
  }
  outline(context, "#fff", 1.5);
}

function drawLabel(context, text, x, y) {
  Object.assign(context, { font: FONT, textAlign: "left", fillStyle: "rgb(0 0 0 / 60%)" });
  context.beginPath();
  context.roundRect(x - 3, y - 12, context.measureText(text).width + 6, 16, 3);
  context.fill();
  context.fillStyle = "#fff";
  context.fillText(text, x, y);
}

function outline(context, colour, width) {
  Object.assign(context, { lineJoin: "round", lineCap: "round", strokeStyle: SHADOW, lineWidth: width + 1.4 });
  context.stroke();
  Object.assign(context, { strokeStyle: colour, lineWidth: width });
  context.stroke();
}
