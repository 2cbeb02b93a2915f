// The large view: zooming, panning and dragging points.

import { curveAt } from "./curves.js";
import {
  centredOn,
  drawCurves,
  drawNeighbour,
  drawPoints,
  drawRuler,
  extent,
  framing,
  nearest,
  onCanvas,
  pointerOn,
  wholeOf,
} from "./drawing.js";
import { addLandmark, canEdit, isOnPicture, onPicture, setPoint } from "./editing.js";
import { startRenaming } from "./landmark-list.js";
import { drawParts } from "./masks.js";
import { brush } from "./painting.js";
import { cleared, drawPicture } from "./pixels.js";
import { current, currentPoints, isDefining, neighbours, onRepaint, open, place, repaint, select } from "./place.js";
import { rulerHere } from "./ruler.js";
import { curvesOf, isAccepted, isPainting, names, pointsOf } from "./study.js";

// In CSS pixels: how near a press must be to take a point, and how far it must move to be a drag and not a click.
const REACH = 11;
const SLACK = 3;
// A click this near a point means that point, even where clicks add landmarks.
const ON_POINT = 4;
const MAX_ZOOM = 48;
const OBJECT_MARGIN = 0.1;
// The view of one point is this many times closer than that of the object.
const POINT_ZOOM = 4;
// A new guess that is in sight is framed only if that enlarges it this much.
const WORTH_ZOOMING = 1.3;

const canvas = document.querySelector("#stage canvas");

// `mode` is "whole", "object" or "point", or "free" after a zoom or pan by hand. `key` says what was last framed.
export const view = { mode: "object", centre: [0, 0], zoom: 1, key: "", picture: null };
let press = null;
let clicked = []; // the pictures of the last two presses

const matrix = () => centredOn(canvas, view.centre, view.zoom);
const inHand = () => place.tool ?? (isPainting() && place.showsPoints && canEdit() ? brush : null);
const inPicture = (spot) => onCanvas(matrix().inverse(), spot);

export function frame(mode) {
  Object.assign(view, { mode, key: "" });
  repaint();
}

export function showBox([x, y, ...sides]) {
  const centre = [x + sides[0] / 2, y + sides[1] / 2];
  Object.assign(view, framing(canvas, { centre, sides }, 0.03), { mode: "free" });
  repaint();
}

export function zoomBy(factor, spot = [canvas.clientWidth / 2, canvas.clientHeight / 2]) {
  if (!current().size) return;
  const anchor = inPicture(spot);
  const zoom = Math.max(Math.min(view.zoom * factor, MAX_ZOOM), framing(canvas, wholeOf(current()), 0.5).zoom);
  view.centre = anchor.map((value, axis) => value + ((view.centre[axis] - value) * view.zoom) / zoom);
  Object.assign(view, { zoom, mode: "free" });
  repaint();
}

/** Select a landmark, and bring it into sight. */
export function reveal(landmark) {
  select(landmark);
  place.curve = null;
  const at = currentPoints()[place.landmark]?.at;
  if (view.mode === "point") return frame("point");
  if (at && !isInSight(at)) Object.assign(view, { centre: at, mode: "free" });
}

function isInSight(at, margin = REACH) {
  const [x, y] = onCanvas(matrix(), at);
  return Math.min(x, y, canvas.clientWidth - x, canvas.clientHeight - y) >= margin;
}

/** Frame anew only for another picture or window, or a guess that is ill shown: the view must not move idly. */
function keepFramed(picture, points) {
  if (view.picture !== picture.id && view.mode === "free") view.mode = "object";
  const hasObject = isAccepted(picture.id) || Boolean(picture.guess?.found);
  const key = [picture.id, hasObject, canvas.clientWidth, canvas.clientHeight].join();
  const framed = view.mode === "point" ? points.slice(place.landmark, place.landmark + 1) : points;
  const isFramed = key === view.key && framed.every(({ at, settled }) => !at || settled || isInSight(at, 0));
  const isNewGuess = view.bunch !== picture.guess?.bunch;
  if (view.mode === "free" || (isFramed && !isNewGuess) || press) return;
  view.bunch = picture.guess?.bunch;
  const whole = framing(canvas, wholeOf(picture), 0.01);
  const box = hasObject && extent([...points, ...curvesOf(picture.id).flatMap((curve) => curve.map((at) => ({ at })))]);
  const around = box ? framing(canvas, box, OBJECT_MARGIN) : whole;
  const object = around.zoom > whole.zoom || points.some(({ at }) => box && at && !isOnPicture(at)) ? around : whole;
  const at = points[place.landmark]?.at;
  const point = at ? { centre: at, zoom: Math.min(POINT_ZOOM * object.zoom, MAX_ZOOM) } : whole;
  const wanted = { whole, object, point }[view.mode];
  if (isFramed && view.mode !== "point" && wanted.zoom < WORTH_ZOOMING * view.zoom) return;
  Object.assign(view, wanted, { key, picture: picture.id });
}

onRepaint(() => {
  const [context, picture, points] = [cleared(canvas), current(), currentPoints()];
  if (picture.problem) return;
  keepFramed(picture, points);
  drawPicture(context, picture, matrix());
  if (isPainting() && place.showsPoints) drawParts(context, picture, matrix(), place.wet);
  inHand()?.draw(context, matrix());
  if (!place.showsPoints) return;
  for (const other of neighbours()) drawNeighbour(context, pointsOf(other.id), matrix(), `#${other.number}`);
  const ruler = rulerHere();
  if (ruler && place.tool?.name !== "ruler") drawRuler(context, ruler, matrix());
  drawCurves(context, place.bent ?? curvesOf(picture.id), matrix(), place.curve);
  drawPoints(
    context,
    points,
    matrix(),
    place.tool || place.curve !== null ? -1 : place.landmark,
    points.length > 30 ? 4.5 : 6.5,
    place.showsLabels ? names() : [],
  );
});

const canTake = () => place.showsPoints && !place.isAdding && !place.tool && canEdit();
const pointAt = (spot, reach = REACH) => (canTake() ? nearest(currentPoints(), matrix(), spot, reach) : -1);
const curveUnder = (spot) => (canTake() && pointAt(spot) < 0 ? curveAt(inPicture(spot)) : null);

/** What a click beside the points does: "place" the selected one, "add" a landmark, or nothing. */
export function clickAction() {
  const point = currentPoints()[place.landmark];
  const isAwaited = point && !point.at && !point.settled;
  return !canEdit() ? null : place.isAdding ? "add" : isAwaited ? "place" : isDefining() ? "add" : null;
}

const neighbourAt = (at) =>
  neighbours().find(({ id }) => nearest(pointsOf(id), matrix(), onCanvas(matrix(), at), REACH) >= 0);

function click(at) {
  const action = isOnPicture(at) && clickAction();
  if (action) place.curve = null;
  if (action === "add") {
    addLandmark(at);
    startRenaming();
  } else if (action === "place") {
    setPoint(at);
    const next = currentPoints().findIndex((point) => !point.at && !point.settled);
    if (next >= 0) select(next);
  } else if (neighbourAt(at)) {
    open(neighbourAt(at).id);
  } else {
    offerName();
  }
}

canvas.addEventListener("pointerdown", (event) => {
  if (event.button > 1 || !event.isPrimary || place.picture === null) return;
  document.activeElement.blur(); // a name that is being typed counts
  const spot = pointerOn(canvas, event);
  const landmark = event.button === 0 ? pointAt(spot) : -1;
  if (landmark >= 0) select(landmark);
  const start = landmark >= 0 ? currentPoints()[landmark].at : view.centre;
  press = { spot, start, grip: inPicture(spot), picture: place.picture, holdsPoint: landmark >= 0, hasMoved: false };
  if (event.button === 0 && !event.shiftKey) press.dragger = inHand()?.drag ? inHand() : curveUnder(spot);
  place.curve = press.dragger?.curve ?? null;
  clicked = [clicked[1], place.picture];
  canvas.setPointerCapture(event.pointerId);
});

canvas.addEventListener("pointermove", (event) => {
  if (place.picture === null || !event.isPrimary) return;
  const spot = pointerOn(canvas, event);
  place.pointer = inPicture(spot);
  if (isPainting()) repaint();
  if (press?.picture !== place.picture) {
    canvas.style.cursor = pointAt(spot) >= 0 || curveUnder(spot) ? "pointer" : inHand() || clickAction() ? "crosshair" : "grab";
    return;
  }
  press.hasMoved ||= Math.hypot(spot[0] - press.spot[0], spot[1] - press.spot[1]) > SLACK;
  if (!press.hasMoved) return;
  if (press.holdsPoint) {
    place.dragged = onPicture(inPicture(spot).map((value, axis) => press.start[axis] + value - press.grip[axis]));
  } else if (press.dragger) {
    press.dragger.drag(press.grip, inPicture(spot));
  } else {
    view.centre = press.start.map((value, axis) => value - (spot[axis] - press.spot[axis]) / view.zoom);
    view.mode = "free";
  }
  canvas.style.cursor = press.holdsPoint ? "none" : press.dragger ? "crosshair" : "grabbing";
  repaint();
});

canvas.addEventListener("pointerup", (event) => {
  if (place.dragged) return drop();
  if (press?.picture !== place.picture || event.button !== 0) return;
  if (press.hasMoved) return press.dragger?.drop();
  if (inHand()) inHand().click(press.grip, nearest(currentPoints(), matrix(), press.spot, REACH));
  else if (!press.holdsPoint || (isDefining() && pointAt(press.spot, ON_POINT) < 0)) click(press.grip);
  else offerName();
});

/** While landmarks are being defined, whatever is typed after a click is a name, and never a command. */
function offerName() {
  if (isDefining()) startRenaming();
}

/** End a drag of the selected point. */
export function drop() {
  setPoint(place.dragged);
  offerName();
}

canvas.addEventListener("lostpointercapture", () => {
  press = place.dragged = place.bent = place.wet = null;
  canvas.style.cursor = "";
  repaint();
});

canvas.addEventListener("pointerleave", () => {
  place.pointer = null;
  repaint();
});

canvas.addEventListener("dblclick", (event) => {
  if (clicked[0] !== place.picture) return; // the first click has opened a neighbour
  const spot = pointerOn(canvas, event);
  if (!place.tool && names().length && canEdit() && pointAt(spot) < 0 && isOnPicture(inPicture(spot))) setPoint(inPicture(spot));
});

canvas.addEventListener("wheel", (event) => zoomBy(wheelFactor(event), pointerOn(canvas, event)), { passive: false });

/** A pinch on a touch pad comes as a wheel with Ctrl held, in much smaller steps. */
export function wheelFactor(event) {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 5 : 1);
  return Math.exp(-Math.max(-150, Math.min(pixels, 150)) / 450);
}

new ResizeObserver(repaint).observe(canvas);
