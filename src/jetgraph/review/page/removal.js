// Removing a landmark, which takes it from every picture.

import { removeLandmark } from "./editing.js";
import { write } from "./elements.js";
import { isDefining, place } from "./place.js";
import { names } from "./study.js";

const dialog = document.getElementById("removal");

export function askToRemove() {
  if (isDefining()) return removeLandmark();
  place.isAdvancing = false; // the next picture would come with another landmark selected
  write(dialog.querySelector("bdi"), names()[place.landmark]);
  dialog.showModal();
}

dialog.querySelector(".primary").addEventListener("click", removeLandmark);
