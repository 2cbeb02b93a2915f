// Parts on a picture's grid: from runs to cells and back, and onto a canvas.

import { GRID_SIDE } from "./constants.js";
import { marksOf, study } from "./study.js";

export const UNPAINTED = -1;
const FILL = 80; // of 255

const sheets = new WeakMap(); // for each canvas, the mask that was last drawn on it

/** `step` is a cell's side in pixels. */
export function gridOf({ size }) {
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(Math.max(...size) / GRID_SIDE)));
  const [width, height] = size.map((side) => Math.ceil(side / step));
  return { step, width, height };
}

export function toCells(runs, { width, height }, blank) {
  const cells = new Int16Array(width * height).fill(blank);
  for (let n = 0, start = 0; n < (runs?.length ?? 0); n += 2) cells.fill(runs[n], start, (start += runs[n + 1]));
  return cells;
}

export function toRuns(cells) {
  const runs = [];
  for (const value of cells) {
    if (runs[runs.length - 2] === value) runs[runs.length - 1]++;
    else runs.push(value, 1);
  }
  return runs;
}

/** The runs of the user's strokes, and of what lies under them. */
function layersOf(picture) {
  const { strokes, parts, accepted } = marksOf(picture.id);
  return [strokes, accepted ? parts : picture.guess?.parts];
}

/** Each cell's part as it is shown. `wet` stands for the strokes while one is being painted. */
export function partsOf(picture, wet) {
  const [grid, [strokes, under]] = [gridOf(picture), layersOf(picture)];
  const [cells, own] = [toCells(under, grid, 0), wet ?? toCells(strokes, grid, UNPAINTED)];
  for (let n = 0; n < cells.length; n++) if (own[n] !== UNPAINTED) cells[n] = own[n];
  return cells;
}

/** Faint, with solid borders. */
export function drawParts(context, picture, matrix, wet) {
  const [{ step, width, height }, basis] = [gridOf(picture), [picture.id, wet, ...layersOf(picture)]];
  let kept = sheets.get(context.canvas);
  if (wet || !kept?.basis.every((item, n) => item === basis[n])) {
    const [cells, image] = [partsOf(picture, wet), new ImageData(width, height)];
    const around = [-1, 1, -width, width];
    cells.forEach((part, n) => {
      if (!part) return;
      const isInner = around.every((offset) => cells[n + offset] === part);
      image.data.set(study.parts[part - 1][1], 4 * n);
      image.data[4 * n + 3] = isInner ? FILL : 230;
    });
    sheets.set(context.canvas, (kept = { basis, sheet: new OffscreenCanvas(width, height) }));
    kept.sheet.getContext("2d").putImageData(image, 0, 0);
  }
  context.save();
  context.setTransform(context.getTransform().multiply(matrix).translate(-0.5, -0.5).scale(step));
  context.imageSmoothingEnabled = matrix.a * step < 2;
  context.drawImage(kept.sheet, 0, 0);
  context.restore();
}
