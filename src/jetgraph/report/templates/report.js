const cards = [...document.querySelectorAll("main article")];
const buttons = [...document.querySelectorAll("nav button")];
const [search, size, nothing, enlarged, place] = ["search", "size", "nothing", "enlarged", "place"].map((id) =>
  document.getElementById(id),
);
const dialog = document.querySelector("dialog");
let level = "";
let current = null;

function filter() {
  const fits = nameFilter(search.value);
  for (const card of cards) {
    const isNamed = fits(card.querySelector("h2").textContent, card.querySelector(".image").title);
    card.hidden = !isNamed || (level !== "" && !card.classList.contains(level));
  }
  for (const button of buttons) button.setAttribute("aria-pressed", button.dataset.level === level);
  nothing.hidden = cards.some((card) => !card.hidden);
  scrollTo(0, 0);
}

function enlarge(card, step = 0) {
  const shown = cards.filter((other) => !other.hidden);
  const index = Math.min(Math.max(shown.indexOf(card) + step, 0), shown.length - 1);
  current = shown[index];
  const copy = current.cloneNode(true);
  copy.removeAttribute("tabindex");
  enlarged.replaceChildren(copy);
  place.textContent = `${index + 1} of ${shown.length}`;
  if (!dialog.open) dialog.showModal();
}

for (const button of buttons) {
  button.addEventListener("click", () => {
    level = button.dataset.level;
    filter();
  });
}
search.addEventListener("input", filter);
size.addEventListener("input", () => document.documentElement.style.setProperty("--width", `${size.value}px`));
document.querySelector("main").addEventListener("click", (event) => {
  const card = event.target.closest("article");
  if (card && getSelection().isCollapsed) enlarge(card); // a name may be selected for copying
});
dialog.addEventListener("click", (event) => event.target.closest(".text") || dialog.close());
dialog.addEventListener("close", () => current.focus());
document.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (dialog.open && step) enlarge(current, step);
  else if (!dialog.open && event.key === "Enter" && event.target.matches("article")) enlarge(event.target);
});
