// Every command once, with its keys: for the keyboard, the buttons and the help.

import { releaseCurves, removeCurve, startCurve } from "./curves.js";
import {
  accept,
  canAccept,
  canEdit,
  markAllMissing,
  release,
  reopen,
  revisit,
  setPoint,
} from "./editing.js";
import { element } from "./elements.js";
import { openExport } from "./export.js";
import { startRenaming } from "./landmark-list.js";
import { choosePart, releaseStrokes, resizeBrush } from "./painting.js";
import { current, currentPoints, isDefining, isMidGesture, listed, onRepaint, open, place, repaint, select, skipped } from "./place.js";
import { askToRemove } from "./removal.js";
import { rulerHere, setRuler, startRuler } from "./ruler.js";
import { frame, reveal, view, zoomBy } from "./stage.js";
import { history, isAccepted, isPainting, link, marksOf, names, study } from "./study.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
// A nudge in CSS pixels, so that it gets finer with the zoom.
const NUDGE = 2;

// Stands for the time from one key's release to the next, so that a held key is one step to undo.
let hold = Symbol();

const selected = () => currentPoints()[place.landmark];
const hasPoint = () => canEdit() && !place.tool && place.curve === null && Boolean(selected());
const help = document.getElementById("help");

function stepPicture(step) {
  const next = listed()[listed().indexOf(place.picture) + step];
  if (next === undefined) return;
  if (step > 0) skipped.add(place.picture);
  open(next);
}

function nudge(event) {
  const at = selected().at.map((value, axis) => value + (ARROWS[event.key][axis] * NUDGE) / view.zoom);
  setPoint(at, hold);
}

const vacancy = () => current().slots.findLast((id) => !study.pictures[id].is_listed);
const toggle = (key) => () => (place[key] = !place[key]);
const putAway = () => Object.assign(place, { tool: null, curve: null, isAdding: false });
const tool = (name, start) => ({
  can: canEdit,
  isOn: () => place.tool?.name === name,
  run: () => (place.tool?.name === name ? putAway() : start()),
});
const framed = (mode) => ({ run: () => frame(mode), isOn: () => view.mode === mode });

// `keys` are matched with the event and `shown` to the user. `repeats` lets a key be held down.
// Of the commands that share a key, the first that can be run is.
const COMMANDS = {
  finish: { keys: ["Enter"], can: () => Boolean(place.tool?.finish), run: () => place.tool.finish() },
  back: { keys: ["Backspace", "Ctrl+Z"], can: () => Boolean(place.tool?.back), run: () => place.tool.back() },
  accept: { keys: ["Enter"], help: "Accept the picture and go to the worst one left", can: canAccept, run: accept },
  reopen: {
    keys: ["U"],
    help: "Reopen an accepted picture",
    can: () => canEdit() && isAccepted(place.picture),
    isHidden: () => !isAccepted(place.picture),
    run: reopen,
  },
  picture: {
    keys: ["ArrowUp", "ArrowDown"],
    shown: "↑  ↓",
    help: "Previous or next picture",
    repeats: true,
    run: (event) => stepPicture(ARROWS[event.key][1]),
  },
  landmark: {
    keys: ["ArrowLeft", "ArrowRight"],
    shown: "←  →",
    help: "Previous or next landmark",
    repeats: true,
    can: () => names().length > 0,
    run: (event) => reveal((place.landmark + ARROWS[event.key][0] + names().length) % names().length),
  },
  nudge: {
    keys: Object.keys(ARROWS).map((key) => `Shift+${key}`),
    shown: "Shift + arrows",
    help: "Nudge the point",
    repeats: true,
    can: () => hasPoint() && Boolean(selected().at),
    run: nudge,
  },
  missing: { keys: ["M"], help: "Mark the point as missing", can: hasPoint, run: () => setPoint(null) },
  absent: {
    keys: ["Shift+M"],
    help: "Mark all as missing: the object is not here",
    can: hasPoint,
    run: markAllMissing,
  },
  release: {
    keys: ["R"],
    help: "Release your point, for the model to place",
    can: () => hasPoint() && selected().manual && !isAccepted(place.picture),
    isHidden: isDefining,
    run: release,
  },
  rename: { keys: ["F2"], help: "Rename the landmark", can: hasPoint, run: startRenaming },
  add: {
    keys: ["A"],
    help: "Add a landmark with the next click",
    can: () => canEdit() && !place.tool,
    isHidden: isDefining,
    isOn: () => place.isAdding,
    run: toggle("isAdding"),
  },
  remove: {
    keys: ["Delete", "Backspace"],
    shown: "Delete",
    help: "Remove the landmark from all pictures",
    can: () => hasPoint() && (isDefining() || names().length > 1),
    run: askToRemove,
  },
  specimen: {
    keys: ["N"],
    help: "With --all: mark a specimen that was missed",
    can: () => canEdit() && study.examples > 0 && vacancy() !== undefined,
    isHidden: () => !study.every,
    run() {
      open(vacancy());
      select(0);
    },
  },
  curve: { keys: ["C"], help: "Draw a curve", ...tool("curve", startCurve), can: () => canEdit() && names().length > 0 },
  uncurve: {
    keys: ["Delete", "Backspace"],
    shown: "Click, Delete",
    help: "Remove a curve from this picture",
    can: () => canEdit() && place.curve !== null,
    run: removeCurve,
  },
  releaseCurves: {
    keys: ["Shift+C"],
    help: "Release your curves, for the model to place",
    can: () => canEdit() && marksOf(place.picture).manual_curves && !isAccepted(place.picture),
    run: releaseCurves,
  },
  part: {
    keys: [..."0123456789"],
    shown: "0 … 9",
    help: "Choose the part; 0 is the background",
    run: (event) => choosePart(Number(event.key)),
  },
  nextPart: {
    keys: ["ArrowLeft", "ArrowRight"],
    shown: "←  →",
    help: "Previous or next part",
    run: (event) => choosePart(place.part + ARROWS[event.key][0]),
  },
  brush: {
    keys: ["B", "Shift+B"],
    shown: "B, Shift+B",
    help: "A smaller or larger brush",
    repeats: true,
    run: (event) => resizeBrush(event.shiftKey ? 1.25 : 0.8),
  },
  wipe: {
    keys: ["R"],
    help: "Release your strokes, for the model to label",
    can: () => canEdit() && !isAccepted(place.picture) && marksOf(place.picture).strokes?.length > 0,
    run: releaseStrokes,
  },
  ruler: { keys: ["S"], help: "Set the scale from a ruler", ...tool("ruler", startRuler) },
  unscale: {
    keys: ["Shift+S"],
    help: "Remove the ruler's marks from this picture",
    can: () => canEdit() && Boolean(rulerHere()),
    run: () => setRuler(null),
  },
  cancel: { keys: ["Escape"], shown: "Esc", help: "Put the tool away", run: putAway },
  undo: {
    keys: ["Ctrl+Z"],
    help: "Undo",
    can: () => !link.failure && history.done.length > 0,
    run: () => revisit(true),
  },
  redo: {
    keys: ["Ctrl+Shift+Z", "Ctrl+Y"],
    shown: "Ctrl+Shift+Z",
    help: "Redo",
    can: () => !link.failure && history.undone.length > 0,
    run: () => revisit(false),
  },
  whole: { keys: ["W"], help: "Show the whole picture", ...framed("whole") },
  object: { keys: ["F"], help: "Frame the object", ...framed("object") },
  point: {
    keys: ["Z"],
    help: "Zoom to the point and follow the selection, or back",
    ...framed("point"),
    run: () => frame(view.mode === "point" ? "object" : "point"),
  },
  zoom: {
    keys: ["+", "=", "-"],
    shown: "+  −",
    help: "Zoom in or out",
    repeats: true,
    run: (event) => zoomBy(event.key === "-" ? 1 / 1.4 : 1.4),
  },
  labels: { keys: ["L"], help: "Hide or show the names", run: toggle("showsLabels") },
  points: { keys: ["H"], help: "Hide or show the marks", run: toggle("showsPoints") },
  export: { keys: ["E"], help: "Export", can: () => (isPainting() || names().length > 0) && !link.failure, run: openExport },
  help: { keys: ["?"], help: "Show these keys", run: showHelp },
};

const named = (words) => words.split(" ").map((word) => COMMANDS[word]);
const FOR_PARTS = named("part nextPart brush wipe");
const FOR_BOTH = named("accept reopen picture ruler unscale cancel undo redo whole zoom points export help");
const belongs = (command) => FOR_BOTH.includes(command) || FOR_PARTS.includes(command) === isPainting();
const canRun = (command) => belongs(command) && command.can?.() !== false;

/** On a keyboard with another script, a key stands for the Latin letter in its place. */
function chord(event) {
  const letter = /[^\0-\x7f]/.test(event.key) && event.code.match(/^Key(.)$/)?.[1];
  const key = letter || (event.key.length === 1 ? event.key.toUpperCase() : event.key);
  const isSign = /^[^A-Z]$/.test(key); // Shift is part of "?"
  return `${event.ctrlKey || event.metaKey ? "Ctrl+" : ""}${event.altKey ? "Alt+" : ""}${event.shiftKey && !isSign ? "Shift+" : ""}${key}`;
}

function perform(command, event) {
  if (place.picture === null || isMidGesture() || !canRun(command)) return;
  command.run(event);
  repaint();
}

document.addEventListener("keyup", () => (hold = Symbol()));
document.addEventListener("keydown", (event) => {
  if (document.querySelector("dialog[open]")) return;
  const meant = Object.values(COMMANDS).filter(({ keys }) => keys.includes(chord(event)));
  const command = meant.find((one) => place.picture !== null && canRun(one)) ?? meant.at(-1);
  const isForControl = event.target.closest("input") || (event.key === "Enter" && event.target.closest("button"));
  const undoesClick = command === COMMANDS.undo && event.target.closest("#landmarks") && !place.isTyping;
  if (!command || (isForControl && !undoesClick)) return;
  event.preventDefault();
  if (undoesClick) event.target.blur();
  if (command.repeats || !event.repeat) perform(command, event);
});

for (const button of document.querySelectorAll("[data-command]")) {
  const command = COMMANDS[button.dataset.command];
  button.title = `${command.help} (${command.shown ?? command.keys[0]})`;
  button.addEventListener("click", (event) => {
    if (event.detail) button.blur(); // after a click, Enter must accept and not press this button again
    perform(command, event);
  });
  onRepaint(() => {
    button.disabled = command.can?.() === false;
    button.hidden = !belongs(command) || Boolean(command.isHidden?.());
    if (command.isOn) button.setAttribute("aria-pressed", command.isOn());
  });
}

function showHelp() {
  help.querySelector("dl").replaceChildren();
  for (const { keys, shown, help: text } of Object.values(COMMANDS).filter((one) => one.help && belongs(one))) {
    help.querySelector("dl").append(element("dt", {}, element("kbd", {}, shown ?? keys[0])), element("dd", {}, text));
  }
  for (const part of help.querySelectorAll("[data-for]")) part.hidden = (part.dataset.for === "parts") !== isPainting();
  help.showModal();
}

for (const button of document.querySelectorAll("[data-close]"))
  button.addEventListener("click", () => button.closest("dialog").close());
