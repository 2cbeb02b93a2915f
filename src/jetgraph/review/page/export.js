// The export dialog.

import { FORMATS } from "./constants.js";
import { element, write } from "./elements.js";
import { errorOf, post } from "./study.js";

const dialog = document.getElementById("export");
const form = dialog.querySelector("form");
const output = form.querySelector("output");
const { format, file, scale, acceptedOnly, write: button } = form.elements;
let mayReplace = false;

export function openExport() {
  reset();
  dialog.showModal();
}

function reset() {
  mayReplace = false;
  write(button, "Export");
  write(output, "");
  write(document.getElementById("suffix"), FORMATS[format.value][1] || "/");
}

format.append(...Object.entries(FORMATS).map(([value, [title]]) => element("option", { value }, title)));
form.addEventListener("input", reset);
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  button.disabled = true;
  const response = await post("exports", {
    name: file.value.trim(),
    format: format.value,
    accepted_only: acceptedOnly.checked,
    units_per_pixel: scale.value === "" ? null : scale.valueAsNumber,
    force: mayReplace,
  }).catch(() => Response.error());
  reset();
  mayReplace = response.status === 409;
  if (response.ok) write(output, (await response.json()).remarks.join("\n"), "yours");
  else if (mayReplace) write(output, "That name is taken. Choose another, or replace what is there.", "doubtful");
  else write(output, await errorOf(response), "poor");
  if (mayReplace) write(button, "Replace");
  button.disabled = false;
});
