// The list of landmarks, where they are also named.

import { canEdit, isOnPicture, rename } from "./editing.js";
import { element, notify, write } from "./elements.js";
import { currentPoints, figure, oddLandmark, onRepaint, place, repaint, toneOf } from "./place.js";
import { names } from "./study.js";

export const list = document.getElementById("landmarks");
let followed = null;

export const landmarkOf = (event) => [...list.children].indexOf(event.target.closest("li"));

/** At once and not at the next repaint, so that the first letter typed is not taken for a command. */
export function startRenaming() {
  paint();
  const input = list.children[place.landmark]?.querySelector("input");
  if (!input || !canEdit()) return;
  input.readOnly = false;
  input.focus();
  input.select();
}

function stateOf({ at, manual, settled, confidence }) {
  if (!at) return [settled ? "missing" : "not placed", "plain"];
  if (settled) return [manual ? "yours" : "accepted", "yours"];
  if (!isOnPicture(at)) return ["outside", "poor"];
  return [confidence === null ? "placed" : figure(confidence), toneOf(confidence)];
}

function newRow(number) {
  const input = element("input", {
    readOnly: true,
    maxLength: 200,
    tabIndex: -1,
    spellcheck: false,
    ariaLabel: `Name of landmark ${number}`,
  });
  return element(
    "li",
    {},
    element("span", { className: "number" }, String(number)),
    input,
    element("span", { className: "state" }),
  );
}

function paint() {
  const points = currentPoints();
  while (list.children.length > points.length) list.lastChild.remove();
  while (list.children.length < points.length) list.append(newRow(list.children.length + 1));
  points.forEach((point, n) => {
    const row = list.children[n];
    const [, input, state] = row.children;
    if (input.readOnly) input.value = names()[n] === String(n + 1) ? "" : names()[n];
    input.placeholder = input.readOnly ? "" : "name (optional)";
    row.setAttribute("aria-current", n === place.landmark);
    write(state, ...(n === oddLandmark(place.picture) ? ["out of place", "doubtful"] : stateOf(point)));
  });
  write(document.getElementById("landmark-count"), points.length ? String(points.length) : "");
  if (followed !== place.landmark) list.children[place.landmark]?.scrollIntoView({ block: "nearest" });
  followed = place.landmark;
}

onRepaint(paint);

list.addEventListener(
  "dblclick",
  (event) => landmarkOf(event) >= 0 && !event.target.matches("input") && startRenaming(),
);
list.addEventListener("input", () => {
  place.isTyping = true;
  repaint();
});
list.addEventListener("keydown", (event) => {
  if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
  if (event.key === "Escape") place.isTyping = false;
  event.target.blur();
});
list.addEventListener("focusout", (event) => {
  const landmark = landmarkOf(event);
  const name = event.target.value.trim() || String(landmark + 1);
  const isTaken = names().some((other, n) => other === name && n !== landmark);
  if (place.isTyping && isTaken) notify(`Another landmark is called “${name}”. Press F2 to choose a different name.`);
  else if (place.isTyping) rename(landmark, name);
  place.isTyping = false;
  event.target.readOnly = true;
  repaint();
});
