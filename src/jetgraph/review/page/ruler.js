// Showing the ruler: a box around it, two of its ticks, and the length between them.

import { drawRuler } from "./drawing.js";
import { onPicture } from "./editing.js";
import { current, place } from "./place.js";
import { frame, showBox } from "./stage.js";
import { edit, marksOf, study } from "./study.js";

// In the picture's pixels.
const LEAST_SIDE = 4;

const dialog = document.getElementById("ruler");
const field = dialog.querySelector("input");
let draft = null;

export function startRuler() {
  draft = { box: null, ticks: [] };
  const tool = {
    name: "ruler",
    hint() {
      if (draft.ticks.length) return "Click a second tick, far from the first.";
      if (!tool.drag) return "Click a tick near one end. The wheel zooms.";
      return study.rulers
        ? "Click two ticks to measure this picture, or drag over a new ruler. Esc cancels."
        : "Drag a box over the ruler, with its numbers and little else. Esc cancels.";
    },
    draw: (context, matrix) => drawRuler(context, draft, matrix),
    drag(from, to) {
      const [one, other] = [from, to].map((at) => onPicture(at).map(Math.round));
      const corner = one.map((value, axis) => Math.min(value, other[axis]));
      draft.box = [...corner, ...one.map((value, axis) => Math.abs(value - other[axis]) + 1)];
    },
    drop() {
      if (Math.min(...draft.box.slice(2)) < LEAST_SIDE) return (draft.box = null);
      tool.drag = null;
      showBox(draft.box);
    },
    click(at) {
      const [first] = draft.ticks;
      if (first && Math.hypot(at[0] - first[0], at[1] - first[1]) < LEAST_SIDE) return;
      tool.drag = null;
      if (draft.ticks.push(onPicture(at)) < 2) return;
      dialog.showModal();
      field.select();
    },
  };
  Object.assign(place, { tool, isAdding: false, isAdvancing: false });
  if (rulerHere()?.box) showBox(rulerHere().box);
  else frame("whole");
}

// It is kept with the picture's first specimen.
export const rulerHere = () => marksOf(current().slots[0]).ruler;
export const setRuler = (ruler) => edit(current().slots[0], place.landmark, (marks) => (marks.ruler = ruler));

dialog.querySelector("form").addEventListener("submit", (event) => {
  event.preventDefault();
  const length = Number(field.value.replace(",", "."));
  const box = draft.box ?? rulerHere()?.box ?? null;
  setRuler({ ticks: draft.ticks, length, box });
  dialog.close();
});

dialog.addEventListener("close", () => {
  place.tool = null;
  frame("object");
});
