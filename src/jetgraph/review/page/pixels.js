// Fetches pictures and draws them: an overview at once, and finer tiles as they arrive.

import { OVERVIEW_SIDE, TILE_SIDE } from "./constants.js";
import { place, repaint } from "./place.js";

const KEPT_PIXELS = 60e6;
// A browser opens six connections to a server, and an edit must find one free.
const URGENT = 5;
const WANTED = 4;
const SPARE = 2;
const RETRY_PAUSE = 3000;

const kept = new Map(); // from address to bitmap, the one used longest ago first
const asked = new Set();
let loading = 0;

export const hasArrived = (picture) => kept.has(`pictures/${picture.slots[0]}`);

export function prefetch(picture) {
  if (!picture.problem) bitmap(`pictures/${picture.slots[0]}`, SPARE);
}

/** Size a canvas to its box and clear it. Its context then counts in CSS pixels. */
export function cleared(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, canvas.clientWidth + 1, canvas.clientHeight + 1);
  return context;
}

/** `matrix` takes the picture's coordinates, in which (0, 0) is the first pixel's centre, to the context's. */
export function drawPicture(context, picture, matrix) {
  const overview = picture.problem ? null : bitmap(`pictures/${picture.slots[0]}`, URGENT);
  if (!overview) return;
  const [width, height] = picture.size;
  const device = context.getTransform().multiply(matrix).translate(-0.5, -0.5);
  const coarsest = Math.max(0, Math.ceil(Math.log2(Math.max(width, height) / OVERVIEW_SIDE)));
  const level = Math.max(0, Math.floor(0.25 - Math.log2(Math.hypot(device.a, device.b))));
  const paste = (image, x, y, factor) => context.drawImage(image, x, y, image.width * factor, image.height * factor);
  context.save();
  context.setTransform(device);
  context.imageSmoothingQuality = "medium";
  paste(overview, 0, 0, 2 ** coarsest);
  const side = TILE_SIDE * 2 ** level;
  const [[left, right], [top, bottom]] = visibleSpans(context.canvas, device, picture.size);
  for (let row = Math.floor(top / side); level < coarsest && row * side < bottom; row++) {
    for (let column = Math.floor(left / side); column * side < right; column++) {
      const tile = bitmap(`pictures/${picture.slots[0]}/${level}/${column}/${row}`, WANTED);
      if (!tile) continue;
      context.save();
      context.beginPath();
      context.rect(column * side, row * side, side, side);
      context.clip(); // off the border that it has from its neighbours
      paste(tile, Math.max(0, column * side - 2 ** level), Math.max(0, row * side - 2 ** level), 2 ** level);
      context.restore();
    }
  }
  if (place.shade) {
    // Blending a picture with itself bends its tones like a gamma curve, also where canvases have no filters.
    context.resetTransform();
    context.globalAlpha = Math.abs(place.shade);
    context.globalCompositeOperation = place.shade < 0 ? "multiply" : "screen";
    for (let round = 0; round < 2; round++) context.drawImage(context.canvas, 0, 0);
  }
  context.restore();
}

function visibleSpans(canvas, device, size) {
  const back = device.inverse();
  const corners = [0, canvas.width].flatMap((x) => [0, canvas.height].map((y) => back.transformPoint({ x, y })));
  return ["x", "y"].map((axis, n) => {
    const values = corners.map((corner) => corner[axis]);
    return [Math.max(0, Math.min(...values)), Math.min(size[n], Math.max(...values))];
  });
}

/** The bitmap if it is here. Otherwise it is asked for, unless `limit` requests are under way: each repaint asks again. */
function bitmap(address, limit) {
  const image = kept.get(address);
  if (image) {
    kept.delete(address);
    kept.set(address, image);
  } else if (!asked.has(address) && loading < limit) {
    load(address);
  }
  return image;
}

async function load(address) {
  asked.add(address);
  loading++;
  try {
    kept.set(address, await createImageBitmap(await (await fetch(address)).blob()));
    asked.delete(address);
    trim();
  } catch {
    // A file's problem comes with the study's changes.
    setTimeout(() => asked.delete(address) && repaint(), RETRY_PAUSE);
  }
  loading--;
  repaint();
}

function trim() {
  let total = 0;
  for (const [address, image] of [...kept].reverse()) {
    total += image.width * image.height;
    if (total > KEPT_PIXELS && kept.delete(address)) image.close();
  }
}
