// The export dialog.

import { FORMATS } from "./constants.js";
import { element, write } from "./elements.js";
import { errorOf, events, isPainting, link, post, study } from "./study.js";

const dialog = document.getElementById("export");
const form = dialog.querySelector("form");
const output = form.querySelector("output");
const { format, file, scale, semilandmarks, acceptedOnly, write: button } = form.elements;
const close = form.querySelector("[data-close]");
let mayReplace = false;
let isDue = false;

export function openExport() {
  reset();
  document.getElementById("spacing").hidden = semilandmarks.disabled = !study.curves;
  format.parentElement.hidden = isPainting();
  if (isPainting()) file.defaultValue = "parts";
  dialog.showModal();
}

function reset() {
  mayReplace = isDue = false;
  write(button, "Export");
  write(output, "");
  write(document.getElementById("suffix"), (!isPainting() && FORMATS[format.value][1]) || "/");
}

format.append(...Object.entries(FORMATS).map(([value, [title]]) => element("option", { value }, title)));
form.addEventListener("input", reset);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  isDue = !button.disabled;
  exportWhenReady();
});
events.addEventListener("change", exportWhenReady);

/** The file must hold the last edit, and no picture that is only waiting for its points. */
async function exportWhenReady() {
  if (!isDue || !dialog.open) return;
  if (link.failure) return write(output, link.failure, "poor");
  if (link.pending.length || (study.waiting && !acceptedOnly.checked))
    return write(output, `The export waits for the pictures that are being placed: ${study.waiting}.`, "plain");
  if (study.unread) return write(output, `The export waits for the ruler to be read: ${study.unread}.`, "plain");
  isDue = false;
  close.focus(); // another Enter ends the dialog, and replaces no file
  button.disabled = true;
  const response = await post("exports", {
    name: file.value.trim(),
    format: format.value,
    accepted_only: acceptedOnly.checked,
    units_per_pixel: scale.value === "" ? null : scale.valueAsNumber,
    semilandmarks: study.curves ? semilandmarks.value.match(/\d+/g) : null,
    force: mayReplace,
  }).catch(() => Response.error());
  reset();
  mayReplace = response.status === 409;
  if (response.ok) write(output, (await response.json()).remarks.join("\n"), "yours");
  else if (mayReplace) write(output, "That name is taken. Choose another, or replace what is there.", "doubtful");
  else write(output, await errorOf(response), "poor");
  if (mayReplace) write(button, "Replace");
  button.disabled = false;
}
