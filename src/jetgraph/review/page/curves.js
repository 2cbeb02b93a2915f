// Drawing, bending and removing the curves of the current picture.

import { drawCurves, drawPoints } from "./drawing.js";
import { change, onPicture } from "./editing.js";
import { bent, distance, endsOf, nearestOn, through } from "./lines.js";
import { currentPoints, place } from "./place.js";
import { view } from "./stage.js";
import { curvesOf } from "./study.js";

// In CSS pixels: how near a press must be to take a curve, and how far along the curve a drag is felt.
const REACH = 6;
const BEND = 70;

const landmarks = () => currentPoints().map(({ at }) => at);
const setCurves = (curves) => change((marks) => Object.assign(marks, { curves, manual_curves: true }));

export function startCurve() {
  const clicks = [];
  const tool = {
    name: "curve",
    hint: () =>
      clicks.length
        ? "Click along the edge. A click on a landmark ends the curve, and so does Enter."
        : "Click the landmark at which the curve starts. Esc cancels.",
    draw(context, matrix) {
      drawCurves(context, [through(clicks)], matrix, 0);
      const points = clicks.map((at) => ({ at, settled: true }));
      drawPoints(context, points, matrix, -1, 2.5);
    },
    click(at, landmark) {
      const point = landmarks()[landmark] ?? onPicture(at);
      if (clicks.length && distance(point, clicks.at(-1)) * view.zoom < 2) return;
      if (clicks.push(point) > 1 && landmark >= 0) tool.finish();
    },
    back: () => clicks.pop(),
    finish() {
      place.tool = null;
      if (clicks.length > 1) setCurves([...curvesOf(place.picture), through(clicks)]);
    },
  };
  Object.assign(place, { tool, curve: null, isAdding: false, isAdvancing: false });
}

/** What a drag from this place does to a curve; null if none is there. */
export function curveAt(at) {
  const curves = curvesOf(place.picture);
  const { curve, point } = nearestOn(curves, at, REACH / view.zoom) ?? {};
  if (curve === undefined) return null;
  const fixed = endsOf(curves[curve], landmarks()).map((landmark) => landmark >= 0);
  return {
    curve,
    drag(from, to) {
      const move = onPicture(to).map((value, axis) => value - from[axis]);
      place.curve = curve;
      place.bent = curves.with(curve, bent(curves[curve], point, move, BEND / view.zoom, fixed));
    },
    drop: () => setCurves(place.bent),
  };
}

export function removeCurve() {
  setCurves(curvesOf(place.picture).toSpliced(place.curve, 1));
  place.curve = null;
}

export const releaseCurves = () => change((marks) => Object.assign(marks, { curves: [], manual_curves: false }));
