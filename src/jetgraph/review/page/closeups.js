// The example, and the selected point close up in the example and in this picture, turned and scaled alike.

import { centredOn, drawCurves, drawNote, drawPoints, extent, framing, nearest, onCanvas, pointerOn, wholeOf } from "./drawing.js";
import { canEdit, exampleFor, onPicture } from "./editing.js";
import { cleared, drawPicture } from "./pixels.js";
import { current, currentPoints, onRepaint, place, repaint, titleOf } from "./place.js";
import { drop, reveal, wheelFactor } from "./stage.js";
import { curvesOf, isAccepted, pointsOf, study } from "./study.js";

const [overview, theirs, ours, title] = ["example", "example-closeup", "closeup", "example-name"].map((id) =>
  document.getElementById(id),
);

let field = 0.16; // a close-up's width, as a share of the object's diagonal
let shownExample = null;
let ourMatrix = null;
let isHeld = false;

/** The least-squares turn and scale from the example's points to ours, with a mirror if that fits far better. */
function alignment(sources, targets) {
  const pairs = sources.map(({ at }, n) => [at, targets[n].at]).filter(([from, to]) => from && to);
  const [from, to] = [0, 1].map((side) => {
    const mean = [0, 1].map((axis) => pairs.reduce((sum, pair) => sum + pair[side][axis], 0) / pairs.length);
    return pairs.map((pair) => [pair[side][0] - mean[0], pair[side][1] - mean[1]]);
  });
  const total = (term) => from.reduce((sum, [x, y], n) => sum + term(x, y, ...to[n]), 0);
  const spread = total((x, y) => x * x + y * y);
  const [plain, mirrored] = [1, -1].map((flip) => {
    const cos = total((x, y, u, v) => flip * x * u + y * v) / spread;
    const sin = total((x, y, u, v) => flip * x * v - y * u) / spread;
    const miss = total((x, y, u, v) => (cos * flip * x - sin * y - u) ** 2 + (sin * flip * x + cos * y - v) ** 2);
    return { terms: [cos * flip, sin * flip, -sin, cos, 0, 0], scale: Math.hypot(cos, sin), miss };
  });
  const best = pairs.length > 2 && mirrored.miss < plain.miss / 4 ? mirrored : plain;
  return best.scale > 0 ? new DOMMatrix(best.terms) : null;
}

function zoomFor(picture, points) {
  const diagonal = Math.hypot(...(extent(points) ?? wholeOf(picture)).sides);
  return ours.clientWidth / (field * diagonal);
}

function drawCloseup(canvas, picture, points, matrix, note) {
  const context = cleared(canvas);
  if (!matrix) return drawNote(context, note);
  drawPicture(context, picture, matrix);
  if (place.showsPoints) drawPoints(context, points, matrix, place.landmark, 3.5);
}

function drawOverview(example, points) {
  const context = cleared(overview);
  title.textContent = example ? titleOf(example) : "";
  shownExample = null;
  if (!example)
    return drawNote(
      context,
      study.examples ? "No accepted picture here has this point" : "The first picture you accept appears here",
    );
  const { centre, zoom } = framing(overview, extent(points) ?? wholeOf(example), 0.08);
  shownExample = { points, matrix: centredOn(overview, centre, zoom) };
  drawPicture(context, example, shownExample.matrix);
  drawCurves(context, curvesOf(example.id), shownExample.matrix);
  drawPoints(
    context,
    points.map((point) => ({ ...point, manual: false })),
    shownExample.matrix,
    place.landmark,
    2,
  );
}

onRepaint(() => {
  const [picture, points, example] = [current(), currentPoints(), exampleFor(place.landmark)];
  const examplePoints = example ? pointsOf(example.id) : [];
  drawOverview(example, examplePoints);

  const hasObject = !picture.problem && (isAccepted(picture.id) || picture.guess?.found);
  const at = picture.problem ? null : points[place.landmark]?.at;
  const zoom = at && zoomFor(picture, hasObject ? pointsOf(picture.id) : []);
  if (!isHeld) ourMatrix = at && centredOn(ours, at, zoom);
  drawCloseup(ours, picture, points, ourMatrix, points[place.landmark]?.settled ? "Missing" : "");

  const theirAt = examplePoints[place.landmark]?.at;
  const turn = theirAt && at && hasObject && alignment(examplePoints, pointsOf(picture.id));
  const theirMatrix = turn
    ? centredOn(theirs, [0, 0], zoom).multiply(turn).translate(-theirAt[0], -theirAt[1])
    : theirAt && centredOn(theirs, theirAt, zoomFor(example, examplePoints));
  drawCloseup(theirs, example, examplePoints, theirMatrix, "");
});

overview.addEventListener("click", (event) => {
  const landmark = shownExample
    ? nearest(shownExample.points, shownExample.matrix, pointerOn(overview, event), 20)
    : -1;
  if (landmark >= 0) reveal(landmark);
});

function follow(event) {
  if (!isHeld || !ourMatrix) return;
  place.dragged = onPicture(onCanvas(ourMatrix.inverse(), pointerOn(ours, event)));
  repaint();
}

ours.addEventListener("pointerdown", (event) => {
  if (event.button !== 0 || !ourMatrix || !canEdit()) return;
  isHeld = true; // the close-up stands still while the point moves in it
  ours.setPointerCapture(event.pointerId);
  follow(event);
});
ours.addEventListener("pointermove", follow);
ours.addEventListener("pointerup", () => place.dragged && drop());
ours.addEventListener("lostpointercapture", () => {
  isHeld = false;
  place.dragged = null;
  repaint();
});

for (const canvas of [theirs, ours]) {
  const zoom = (event) => {
    field = Math.max(0.01, Math.min(field / wheelFactor(event), 1));
    repaint();
  };
  canvas.addEventListener("wheel", zoom, { passive: false });
}
