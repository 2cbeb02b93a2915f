// Starts the page, and keeps its header, hint and messages current.

import { clickAction, reveal, view } from "./stage.js";
import "./closeups.js";
import "./commands.js";
import "./picture-list.js";
import { notify, write } from "./elements.js";
import { landmarkOf, list } from "./landmark-list.js";
import { hasArrived, prefetch } from "./pixels.js";
import {
  current,
  currentPoints,
  isDefining,
  isMidGesture,
  lacksScale,
  listed,
  oddLandmark,
  onRepaint,
  open,
  place,
  repaint,
  select,
  standing,
  titleOf,
  upcoming,
} from "./place.js";
import { events, isAccepted, isPainting, isPlaced, keepInStep, link, marksOf, names, study } from "./study.js";

const part = (id) => document.getElementById(id);

function hint(openCount) {
  const { guess, problem } = current();
  const point = currentPoints()[place.landmark];
  const name = `“${names()[place.landmark]}”`;
  if (problem) return "Press ↓ or ↑ for another picture.";
  if (place.isAdvancing) return "Accepted. The next picture comes up as soon as it is placed.";
  if (place.tool) return place.tool.hint();
  if (!place.showsPoints) return "The marks are hidden. Press H to show them.";
  if (place.filling) return "Finding the region. The first click in a picture takes a moment.";
  if (isPainting() && isAccepted(place.picture) && !openCount) return "Every picture is accepted. Press E to export.";
  if (isPainting()) return "Choose a part, then click its regions or drag to paint. Shift + drag pans. Then accept.";
  if (place.curve !== null) return "Drag the curve to bend it, or press Delete to remove it from this picture.";
  if (list.contains(document.activeElement))
    return isDefining()
      ? "Type a name if you like, then click the next landmark. Enter ends the name."
      : "Type the name, then press Enter.";
  if (place.isAdding) return "Click the new landmark. It stays missing in pictures that are already accepted.";
  if (clickAction() === "place")
    return study.waiting ? "Placing the points…" : `Click where ${name} is, or press M if it is missing.`;
  if (isDefining())
    return point
      ? "Click further landmarks, or drag one. When all are there, accept, and the other pictures fill in."
      : "Choose a clear, typical picture and click its landmarks one by one. The wheel zooms.";
  if (point && !point.at) return `${name} is missing here. Double-click to set it.`;
  if (oddLandmark(place.picture) !== undefined)
    return `The shape is unlike the others: look at “${names()[oddLandmark(place.picture)]}”. Are two points exchanged?`;
  if (study.waiting && !isPlaced(place.picture) && !isAccepted(place.picture))
    return "Placing again from the new example. Points that you drag stay.";
  if (isAccepted(place.picture) && marksOf(place.picture).curves.length < study.curves)
    return "A curve is missing here. Press C to draw it, or U and Shift+C to have the curves placed.";
  if (isAccepted(place.picture))
    return openCount ? "Accepted. You can still drag its points." : "Every picture is accepted. Press E to export.";
  if (guess && !guess.found)
    return "Not found. Drag two or three points to their places and the rest follow; Shift+M if it is not here.";
  if (lacksScale(current())) return "No ruler was read here. Press S and click two ticks, or accept without a scale.";
  return "Drag any point that is off, then accept.";
}

function paintHeader(accepted, unreadable, openCount) {
  write(part("folder"), study.folder);
  document.title = `${study.folder} · jetgraph review`;
  const counts = {
    unreadable,
    "without a scale": study.pictures.filter((one) => one.id === one.slots[0] && lacksScale(one)).length,
    "to read the ruler in": study.unread,
  };
  const remarks = Object.entries(counts).map(([words, count]) => (count ? ` · ${count} ${words}` : ""));
  write(part("tally"), `${accepted} of ${accepted + openCount} accepted${remarks.join("")}`);
  const [bar, text] = part("placing").children;
  const placed = Math.max(0, openCount - study.waiting);
  part("placing").hidden = !study.waiting;
  if (placed) bar.value = placed / openCount;
  else bar.removeAttribute("value");
  write(text, `Placing from ${study.examples} example${study.examples === 1 ? "" : "s"}: ${placed} of ${openCount}`);
}

/** Not left to the next repaint: the page must never say "Saved" of an edit that is not on the disk. */
function paintSaved() {
  const isBusy = link.pending.length > 0 || isMidGesture() || place.filling || place.isTyping;
  if (link.failure) write(part("saved"), link.pending.length ? "Not saved" : "Saved; not connected", "poor");
  else write(part("saved"), isBusy ? "Saving…" : "Saved", isBusy ? "doubtful" : "yours");
  const lost = link.failure && `${link.pending.length ? "Your last edit is not saved. " : ""}${link.failure}`;
  const faults = [
    ...study.faults.map((fault) => `Not used as an example: ${fault}`),
    ...study.ruler_faults.map((fault) => `Not used as a ruler: ${fault}`),
  ];
  write(part("alarm"), lost ?? faults.join(" "));
  part("alarm").hidden = !part("alarm").textContent;
}

onRepaint(() => {
  const picture = current();
  const specimens = study.pictures.filter(({ is_listed }) => is_listed);
  const unreadable = specimens.filter(({ problem }) => problem).length;
  const accepted = specimens.filter(({ id, problem }) => !problem && isAccepted(id)).length;
  const openCount = specimens.length - unreadable - accepted;
  const [verdict, tone] = standing(picture);
  paintHeader(accepted, unreadable, openCount);
  paintSaved();
  write(part("name"), titleOf(picture));
  write(part("verdict"), /^\d/.test(verdict) ? `reliability ${verdict}` : verdict, tone);
  if (lacksScale(picture)) write(part("scale"), "no scale", "doubtful");
  else write(part("scale"), picture.scale ? `${picture.scale.toPrecision(4)} per pixel` : "", "plain");
  write(part("zoom"), picture.problem ? "" : `${Math.round(100 * view.zoom)}%`);
  write(part("hint"), hint(openCount));
  write(document.querySelector("[data-command=accept] span"), isAccepted(picture.id) ? "Next" : "Accept");
  write(part("obstacle"), picture.problem ?? "Loading…");
  part("obstacle").hidden = !picture.problem && hasArrived(picture);
  const below = listed()[listed().indexOf(picture.id) + 1];
  for (const id of [...upcoming().slice(0, 2), below]) if (id !== undefined) prefetch(study.pictures[id]);
});

events.addEventListener("change", () => {
  paintSaved();
  if (!study.pictures.length) return;
  if (place.picture === null) {
    const begun = listed().find(
      (id) => !isAccepted(id) && !study.pictures[id].problem && study.pictures[id].marks?.manual.includes(true),
    );
    open(begun ?? listed()[0]);
  }
  select(place.landmark);
});
events.addEventListener("refusal", (event) => notify(event.detail));

list.addEventListener("click", (event) => landmarkOf(event) >= 0 && reveal(landmarkOf(event)));
part("shade").addEventListener("input", (event) => {
  place.shade = event.target.valueAsNumber;
  repaint();
});
part("shade").addEventListener("pointerup", (event) => event.target.blur());
addEventListener("beforeunload", (event) => (link.pending.length || place.isTyping) && event.preventDefault());

keepInStep();
