// The study as the server has saved it, the edits that are on their way there, and their history.

import { following } from "./lines.js";

// Milliseconds between two questions to the server: while it places the picture in view, any picture, or none.
const URGENT_PAUSE = 60;
const BUSY_PAUSE = 300;
const IDLE_PAUSE = 1000;
const STOPPED = "The review has stopped. Run jetgraph review again and use the page that it opens.";

export const study = {
  version: 0,
  revision: 0,
  folder: "",
  keys: [],
  names: [],
  pictures: [],
  bunch: "",
  every: false,
  parts: [],
  examples: 0,
  curves: 0,
  waiting: 0,
  faults: [],
  outliers: {},
  rulers: 0,
  ruler_faults: [],
  unread: 0,
};
export const link = { pending: [], failure: null, focus: -1 };
export const history = { done: [], undone: [] };
// Fires "change" when the above have changed, and "refusal" with a message when an edit was turned down.
export const events = new EventTarget();

let wake = () => {};

export const names = () => link.pending.at(-1)?.names ?? study.names;
const keys = () => link.pending.at(-1)?.keys ?? study.keys;

/** Whether the review is of parts, and has no landmarks. */
export const isPainting = () => study.parts.length > 0;

/** While a landmark is being added or removed, the server's points are still in the old order. */
export const isReshaping = () => keys().join() !== study.keys.join();

/** Whether a picture's guess comes from the present examples. */
export const isPlaced = (id) => study.pictures[id]?.guess?.bunch === study.bunch;

/** A picture's marks as the user last left them, saved or not. */
export function marksOf(id) {
  const marks = link.pending.findLast((edit) => edit.picture === id) ?? study.pictures[id].marks;
  return {
    keys: [...keys()],
    names: [...names()],
    points: names().map((_, n) => marks?.points[n] ?? null),
    manual: names().map((_, n) => marks?.manual[n] ?? false),
    curves: marks?.curves ?? [],
    manual_curves: Boolean(marks?.manual_curves),
    accepted: Boolean(marks?.accepted),
    ruler: marks?.ruler ?? null,
    strokes: marks?.strokes ?? null,
    parts: marks?.parts ?? null,
  };
}

export function isAccepted(id) {
  return Boolean((link.pending.findLast((edit) => edit.picture === id) ?? study.pictures[id].marks)?.accepted);
}

/** The user's points, and the guess for the others. `at` is null for a point that is missing or not yet placed. */
export function pointsOf(id) {
  const { points, manual, accepted } = marksOf(id);
  const { guess } = study.pictures[id];
  return points.map((point, n) => {
    const settled = accepted || manual[n];
    const confidence = settled ? 1 : guess?.found ? (guess.confidence[n] ?? null) : 0;
    return { at: settled ? point : (guess?.points[n] ?? null), manual: manual[n], settled, confidence };
  });
}

export function curvesOf(id) {
  const { curves, manual_curves, accepted } = marksOf(id);
  const { guess } = study.pictures[id];
  if (manual_curves || accepted || !guess) return curves;
  const shown = pointsOf(id).map(({ at }) => at);
  return following(guess.curves, guess.points, shown);
}

/** Change a picture's marks. `alter` gets a copy of them to write to. Edits of one `gesture` are undone together. */
export function edit(id, landmark, alter, gesture) {
  const [before, after] = [marksOf(id), marksOf(id)];
  alter(after);
  if (link.failure || JSON.stringify(before) === JSON.stringify(after)) return;
  const last = history.done.at(-1);
  if (gesture && last?.gesture === gesture && last.picture === id) last.after = after;
  else history.done.push({ picture: id, landmark, before, after, gesture });
  history.undone = [];
  send(id, after);
}

/** Undo or redo one edit, and return it. */
export function travel(isBack) {
  const [from, to] = isBack ? [history.done, history.undone] : [history.undone, history.done];
  const step = from.pop();
  to.push(step);
  send(step.picture, isBack ? step.before : step.after);
  return step;
}

export function focusOn(id) {
  link.focus = id;
  if (study.waiting) wake();
}

export function post(address, value) {
  return fetch(address, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(value),
  });
}

export async function errorOf(response) {
  return (await response.json().catch(() => null))?.error ?? STOPPED;
}

/** Talk to the server for as long as the page is open: one request at a time, so that replies come in order. */
export async function keepInStep() {
  for (;;) {
    const before = summary();
    let isRefused = false;
    try {
      isRefused = await exchange();
    } catch {
      link.failure = STOPPED;
    }
    if (summary() !== before) events.dispatchEvent(new Event("change"));
    if (isRefused || (link.pending.length && !link.failure)) continue;
    await new Promise((resolve) => {
      wake = resolve;
      setTimeout(resolve, pause());
    });
  }
}

function pause() {
  if (link.failure) return IDLE_PAUSE;
  if (!study.waiting) return study.unread ? BUSY_PAUSE : IDLE_PAUSE;
  const { marks, problem } = study.pictures[link.focus] ?? {};
  return isPlaced(link.focus) || marks?.accepted || problem ? BUSY_PAUSE : URGENT_PAUSE;
}

const summary = () =>
  JSON.stringify([study.version, study.waiting, study.faults, study.ruler_faults, study.outliers, link.failure, link.pending[0]?.token]);

function send(picture, marks) {
  const revision = link.pending.length ? link.pending.at(-1).revision + 1 : study.revision;
  link.pending.push({ ...marks, picture, revision, token: crypto.randomUUID() });
  wake();
  events.dispatchEvent(new Event("change"));
}

async function exchange() {
  const [edit] = link.pending;
  const query = `?since=${study.version}&focus=${link.focus}`;
  const response = await (edit ? post(`edits${query}`, edit) : fetch(`changes${query}`));
  if (edit && [400, 409].includes(response.status)) {
    const detail = await errorOf(response);
    link.pending = []; // the later edits build on this one
    link.failure = null;
    forgetHistory();
    events.dispatchEvent(new CustomEvent("refusal", { detail }));
    return true;
  }
  if (!response.ok) {
    link.failure = await errorOf(response);
    return false;
  }
  const { pictures, ...rest } = await response.json();
  if (rest.revision !== (edit ? edit.revision + 1 : study.revision)) forgetHistory(); // another tab has edited
  if (edit) link.pending.shift();
  Object.assign(study, rest);
  for (const picture of pictures) study.pictures[picture.id] = picture;
  link.failure = null;
  return false;
}

function forgetHistory() {
  history.done = [];
  history.undone = [];
}
