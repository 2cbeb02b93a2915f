// The edits that a user can make to the current picture.

import { current, currentPoints, isMidGesture, oddLandmark, open, place, select, skipped, upcoming } from "./place.js";
import { notify } from "./elements.js";
import { following } from "./lines.js";
import { partsOf, toRuns } from "./masks.js";
import { hasArrived } from "./pixels.js";
import { curvesOf, edit, events, isAccepted, isPainting, isPlaced, isReshaping, link, marksOf, names, pointsOf, study, travel } from "./study.js";

let warnedOf = null;
// The picture and landmark that accepting led to, until the user acts or the picture's fresh guess is there.
let arrival = null;

export function change(alter, gesture) {
  place.isAdvancing = false;
  arrival = null;
  edit(place.picture, place.landmark, alter, gesture);
}

/** Only what the user can see may be edited or accepted, and only while it can be saved. */
export function canEdit() {
  const isBehind = isReshaping() && link.pending.at(-1).picture !== place.picture;
  return !link.failure && !current().problem && hasArrived(current()) && !isBehind;
}

const isPainted = () => !study.waiting && marksOf(place.picture).strokes?.some((part, n) => n % 2 === 0 && part > 0);

export function canAccept() {
  if (place.isAdvancing || place.tool || (isReshaping() && current().guess)) return false;
  if (isPainting())
    return canEdit() && !place.filling && Boolean(current().guess || isAccepted(place.picture) || isPainted());
  const isGiven = currentPoints().map(({ at, settled }) => Boolean(at) || settled);
  return canEdit() && isGiven.includes(true) && !(isGiven.includes(false) && !current().guess && study.waiting);
}

export const isOnPicture = (at) => at.every((value, axis) => value >= -0.5 && value <= current().size[axis] - 0.5);

export function onPicture(at) {
  return at.map((value, axis) => Math.round(100 * Math.min(Math.max(value, 0), current().size[axis] - 1)) / 100);
}

/** Set the selected point, or with null mark it as missing. */
export function setPoint(at, gesture) {
  change((marks) => {
    const before = pointsOf(place.picture).map((point) => point.at);
    marks.points[place.landmark] = at && onPicture(at);
    marks.curves = following(marks.curves, before, before.with(place.landmark, marks.points[place.landmark]));
    marks.manual[place.landmark] = true;
  }, gesture);
}

export function markAllMissing() {
  change((marks) => {
    marks.points.fill(null);
    marks.manual.fill(true);
  });
}

/** Hand the selected point back to the model. */
export function release() {
  change((marks) => {
    marks.points[place.landmark] = null;
    marks.manual[place.landmark] = false;
  });
}

export function addLandmark(at) {
  let number = names().length + 1;
  while (names().includes(String(number))) number++;
  change((marks) => {
    marks.keys.push(crypto.randomUUID());
    marks.names.push(String(number));
    marks.points.push(onPicture(at));
    marks.manual.push(true);
  });
  place.isAdding = false;
  select(names().length - 1);
}

export function removeLandmark() {
  change((marks) => {
    const wereNumbers = marks.names.every((name, n) => name === String(n + 1));
    for (const list of [marks.keys, marks.names, marks.points, marks.manual]) list.splice(place.landmark, 1);
    if (wereNumbers) marks.names = marks.names.map((_, n) => String(n + 1));
  });
  select(place.landmark);
}

export function rename(landmark, name) {
  change((marks) => (marks.names[landmark] = name));
}

/** Accept the points exactly as they are shown, and go to the worst picture that is left. */
export function accept() {
  // A habit of pressing Enter must not make a wild guess an example.
  if (
    current().guess?.found === false &&
    warnedOf !== place.picture &&
    (isPainting() ? !isAccepted(place.picture) : currentPoints().some(({ settled }) => !settled))
  ) {
    warnedOf = place.picture;
    return notify("The object was not found here. If what you see is right all the same, press Enter again.");
  }
  warnedOf = null;
  notify("");
  const shown = { points: pointsOf(place.picture).map(({ at }) => at), curves: curvesOf(place.picture) };
  if (!shown.points.some(Boolean) && !marksOf(place.picture).manual_curves) shown.curves = [];
  if (isPainting()) shown.parts = toRuns(partsOf(current()));
  change((marks) => Object.assign(marks, shown, { accepted: true }));
  place.isAdvancing = true;
  advance();
}

/** Nothing waits for the new example: the worst picture so far opens at once, and is the first to be placed again. */
function advance() {
  if (!place.isAdvancing || isMidGesture()) return;
  const isBusy = link.pending.length || study.waiting;
  const next = upcoming().find((id) => study.pictures[id].guess || !isBusy);
  if (next === undefined && isBusy && (study.every || upcoming().length)) return;
  place.isAdvancing = false;
  if (next === undefined || !isAccepted(place.picture)) return;
  if (skipped.has(next)) skipped.clear();
  open(next);
  selectWorst();
}

function selectWorst() {
  const trusts = currentPoints().map(({ confidence }) => confidence ?? 0);
  select(oddLandmark(place.picture) ?? trusts.indexOf(Math.min(...trusts)));
  arrival = link.pending.length || !isPlaced(place.picture) ? [place.picture, place.landmark].join() : null;
}

events.addEventListener("change", () => {
  if (place.dragged || arrival !== [place.picture, place.landmark].join()) arrival = null;
  else selectWorst();
  advance();
});

export function reopen() {
  change((marks) => (marks.accepted = false));
}

export function revisit(isBack) {
  const { picture, landmark } = travel(isBack);
  open(picture);
  place.curve = null;
  select(landmark);
}

/** The accepted picture that best shows where a landmark belongs: one in which a person set it, and the most others. */
export function exampleFor(landmark) {
  const rank = ({ id, marks }) =>
    (id === place.picture) * 2e9 + !marks.manual[landmark] * 1e9 - marks.manual.filter(Boolean).length;
  const able = study.pictures.filter(
    ({ id, marks, problem }) => marks?.accepted && marks.points[landmark] && !problem && isAccepted(id),
  );
  return able.reduce((best, picture) => (rank(picture) < rank(best) ? picture : best), able[0]);
}
