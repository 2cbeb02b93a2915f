// Where the user is: the picture, the landmark, and what the hand is doing.

import { RELIABLE } from "./constants.js";
import { nameFilter } from "./filter.js";
import { events, focusOn, isAccepted, isPainting, marksOf, names, pointsOf, study } from "./study.js";

export const place = {
  picture: null,
  landmark: 0,
  dragged: null, // where the selected point is while it is being dragged
  curve: null, // the selected one, which then stands in for the landmark
  bent: null, // the curves while one is being dragged
  part: 1, // that the brush paints
  pointer: null, // where the brush is
  wet: null, // the strokes while one is being painted
  filling: 0, // clicked regions that are on their way
  // What the mouse does in place of moving points, if anything: { name, hint, draw, click, drag, drop, back, finish }.
  tool: null,
  isAdding: false,
  isTyping: false,
  isAdvancing: false, // between accepting a picture and going to the next
  showsLabels: true,
  showsPoints: true,
  shade: 0,
  filter: "",
};

// Pictures that the user passed over. Accepting leads back to them only after all the others.
export const skipped = new Set();

const painters = [];
let isDue = false;
let order = null;

export function onRepaint(painter) {
  painters.push(painter);
}

export function repaint() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    if (place.picture !== null) for (const painter of painters) painter();
  });
}

export const current = () => study.pictures[place.picture];

export const isMidGesture = () => Boolean(place.dragged || place.bent || place.wet);

export const titleOf = ({ name, number }) => (study.every && number ? `${name} #${number}` : name);

/** The other specimens of the current picture. */
export const neighbours = () =>
  current()
    .slots.map((id) => study.pictures[id])
    .filter(({ id, number }) => number && id !== place.picture);

export function currentPoints() {
  const points = pointsOf(place.picture);
  if (place.dragged) points[place.landmark] = { at: place.dragged, manual: true, settled: true, confidence: 1 };
  return points;
}

export function open(id) {
  if (id !== place.picture)
    Object.assign(place, { picture: id, dragged: null, bent: null, wet: null, curve: null, tool: null, isAdding: false });
  place.isAdvancing = false;
  focusOn(id);
  repaint();
}

export function select(landmark) {
  place.landmark = Math.max(0, Math.min(landmark, names().length - 1));
  repaint();
}

/** Until another picture is marked or placed, a click adds a landmark. */
export function isDefining() {
  const isBlank = ({ id, marks, guess }) =>
    !guess && !isAccepted(id) && (id === place.picture || !marks?.manual.includes(true));
  return !isPainting() && !study.examples && study.pictures.every(isBlank);
}

export function reorder() {
  order = null;
}

events.addEventListener("change", reorder);

/** The landmark to blame, if a picture's shape is unlike the others'. */
export const oddLandmark = (id) => study.outliers[id];

/** The pictures that pass the filter: the missed, the odd, the worst guess, the unplaced, accepted and unreadable. */
export function listed() {
  const rank = ({ id, problem, guess }) => {
    const isOdd = oddLandmark(id) !== undefined;
    if (problem) return 9;
    if (isAccepted(id)) return isOdd ? 7 : 8;
    return guess ? (!guess.found ? 0 : isOdd ? 2 : 4) + guess.reliability : 6;
  };
  const fits = nameFilter(place.filter);
  order ??= study.pictures
    .filter(({ name, is_listed }) => is_listed && fits(name, `${study.folder}/${name}`))
    .map((picture) => [rank(picture), picture.id])
    .sort((one, other) => one[0] - other[0])
    .map(([, id]) => id);
  return order;
}

/** The open pictures, in the order in which accepting goes through them. */
export function upcoming() {
  const ids = listed().filter((id) => id !== place.picture && !isAccepted(id) && !study.pictures[id].problem);
  return [...ids.filter((id) => !skipped.has(id)), ...ids.filter((id) => skipped.has(id))];
}

export const lacksScale = ({ scale, is_unread, problem }) => study.rulers > 0 && !(scale || is_unread || problem);

/** Rounded down, since a guess is never certain. */
export const figure = (confidence) => (Math.floor(100 * confidence + 1e-9) / 100).toFixed(2);

export function toneOf(confidence) {
  return confidence === null
    ? "doubtful"
    : confidence >= RELIABLE
      ? "good"
      : confidence >= RELIABLE / 2
        ? "doubtful"
        : "poor";
}

/** A picture's standing in a word or a number, and the colour that goes with it. */
export function standing({ id, problem, guess, number }) {
  const missing = isAccepted(id) ? marksOf(id).points.filter((at) => !at).length : 0;
  if (problem) return ["unreadable", "poor"];
  if (!number && isAccepted(id)) return ["✓ no specimen", "yours"];
  if (!number && !guess?.found) return ["new specimen", "plain"];
  if (oddLandmark(id) !== undefined) return [`${isAccepted(id) ? "✓ " : ""}odd shape`, "doubtful"];
  if (isAccepted(id) && !missing && marksOf(id).curves.length < study.curves) return ["✓ lacks a curve", "doubtful"];
  if (isAccepted(id)) return [missing ? `✓ ${missing} missing` : "✓ accepted", "yours"];
  if (!guess) return [study.waiting ? "waiting" : "", "plain"];
  if (!guess.found) return ["not found", "poor"];
  return [figure(guess.reliability), toneOf(guess.reliability)];
}
