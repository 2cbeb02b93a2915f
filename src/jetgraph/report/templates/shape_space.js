const $ = (id) => document.getElementById(id);
const { columns, numbers, scores, shares, landmarks, deformations, folder } = JSON.parse($("study").textContent);
const views = document.querySelectorAll("script.view");
const values = new Map(numbers);
const rows = columns.image.map((_, row) => row);

// With more landmarks than this, names would cover the picture.
const MOST_NAMES = 30;
const MOST_LISTED = 300;
const PLOT = { left: 62, right: 625, top: 12, bottom: 398 };
const SYMBOLS = {
  marked: "m-3.5 -3.5h7v7h-7z",
  accepted: "m0 -5l5 5l-5 5l-5 -5z",
  predicted: "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0 -7 0",
  doubted: "m-3.5 -3.5l7 7m0 -7l-7 7",
  ring: "m-8 0a8 8 0 1 0 16 0a8 8 0 1 0 -16 0",
};
const MEANINGS = {
  marked: "marked by hand",
  accepted: "predicted, then accepted",
  predicted: "predicted",
  doubted: "doubtful",
  ring: "outlier",
};

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const crowded = new Set(columns.image.filter((_, row) => columns.specimen[row] > 1));
const nameOf = (row) =>
  columns.image[row].slice(folder ? folder.length + 1 : 0) + (crowded.has(columns.image[row]) ? ` #${columns.specimen[row]}` : "");
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const isDrawnAs = (kind) => (row) =>
  kind === "ring" ? columns.outlier[row] : kind === (columns.doubtful[row] ? "doubted" : columns.source[row]);

function fault(row) {
  if (columns.outlier[row]) return `landmark ${columns.outlier_landmark[row]}`;
  return columns.missing[row] ? `${columns.missing[row]} missing` : columns.doubtful[row] ? "doubtful" : "";
}

// The shape space

const axes = [
  ...scores.map((along, n) => ({ title: `PC${n + 1} (${percent(shares[n])})`, along, isShape: true })),
  ...numbers
    .filter(([, along]) => along.some((value) => value !== null))
    .map(([name, along]) => ({ title: name.replaceAll("_", " "), along })),
];
let places = new Map();

function ticks(low, high) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = power * [1, 2, 5, 10].find((factor) => (high - low) / (power * factor) < 9);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => +((first + n) * step).toPrecision(8));
}

function drawSpace() {
  const chosenAxes = [axes[$("across").value], axes[$("up").value]];
  const shown = rows.filter((row) => chosenAxes.every((axis) => axis && axis.along[row] !== null));
  places = new Map();
  if (!shown.length) return $("space").replaceChildren(svg("text", { x: 320, y: 200 }, "No specimen has both."));
  const lengths = [PLOT.right - PLOT.left, PLOT.bottom - PLOT.top];
  const ranges = chosenAxes.map(({ along }) =>
    [Math.min, Math.max].map((pick) => shown.reduce((end, row) => pick(end, along[row]), along[shown[0]])),
  );
  let zooms = ranges.map(([low, high], n) => (0.9 * lengths[n]) / (high - low || 1));
  // Distances between shapes are true only if both axes have one scale.
  if (chosenAxes.every((axis) => axis.isShape)) zooms = zooms.map(() => Math.min(...zooms));
  const middles = ranges.map(([low, high]) => (low + high) / 2);
  const x = (value) => (PLOT.left + PLOT.right) / 2 + zooms[0] * (value - middles[0]);
  const y = (value) => (PLOT.top + PLOT.bottom) / 2 - zooms[1] * (value - middles[1]);
  const [across, up] = middles.map((at, n) => ticks(at - lengths[n] / zooms[n] / 2, at + lengths[n] / zooms[n] / 2));
  for (const row of shown) places.set(row, [x(chosenAxes[0].along[row]), y(chosenAxes[1].along[row])]);
  const rules = [
    ...across.map((value) => `M${x(value)} ${PLOT.top}V${PLOT.bottom}`),
    ...up.map((value) => `M${PLOT.left} ${y(value)}H${PLOT.right}`),
  ];
  const symbols = (kind) => shown.filter(isDrawnAs(kind)).map((row) => `M${places.get(row)}${SYMBOLS[kind]}`);
  $("space").replaceChildren(
    svg("title", { id: "tip" }),
    svg("path", { class: "rule", d: rules.join("") }),
    ...across.map((value) => svg("text", { x: x(value), y: PLOT.bottom + 15 }, value)),
    ...up.map((value) => svg("text", { class: "side", x: PLOT.left - 6, y: y(value) + 4 }, value)),
    svg("text", { x: x(middles[0]), y: PLOT.bottom + 34 }, chosenAxes[0].title),
    svg("text", { transform: `translate(12 ${y(middles[1])}) rotate(-90)` }, chosenAxes[1].title),
    ...["predicted", "doubted", "accepted", "marked", "ring"].map((kind) =>
      svg("path", { class: kind, d: symbols(kind).join("") }),
    ),
    svg("circle", { id: "chosen" }),
  );
}

function nearest(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform($("space").getScreenCTM().inverse());
  let [found, reach] = [undefined, 25];
  for (const [row, place] of places) {
    const distance = Math.hypot(place[0] - x, place[1] - y);
    if (distance < reach) [found, reach] = [row, distance];
  }
  return found;
}

// One specimen

const byOddness = rows.toSorted(
  (a, b) => !!fault(b) - !!fault(a) || values.get("outlier_score")[b] - values.get("outlier_score")[a],
);
let chosen = byOddness[0];

function drawView(row) {
  const { size, points, jpeg } = JSON.parse(views[row].textContent);
  const expected = points.pop();
  const blamed = landmarks.indexOf(columns.outlier_landmark[row]);
  const marks = jpeg ? [svg("image", { href: `data:image/jpeg;base64,${jpeg}`, width: size[0], height: size[1] })] : [];
  if (blamed >= 0 && expected[0] !== null) {
    marks.push(svg("path", { class: "expected", d: `M${points[blamed]}L${expected}` }));
    marks.push(svg("circle", { class: "expected", cx: expected[0], cy: expected[1], r: 8 }));
  }
  points.forEach(([x, y], n) => {
    if (x === null) return;
    const look = n === blamed ? { class: "blamed", r: 7 } : { r: points.length > MOST_NAMES ? 3 : 4.5 };
    marks.push(svg("circle", { cx: x, cy: y, ...look }, svg("title", {}, landmarks[n])));
    if (n === blamed || points.length <= MOST_NAMES) marks.push(svg("text", { x: x + 8, y: y - 6 }, landmarks[n]));
  });
  $("view").setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  $("view").replaceChildren(...marks);
}

function choose(row = chosen) {
  chosen = row;
  drawView(row);
  $("name").textContent = nameOf(row);
  $("verdict").textContent = [
    columns.outlier[row] && `Landmark ${columns.outlier_landmark[row]} is out of place; the ring shows where it is expected.`,
    columns.missing[row] && `With ${columns.missing[row]} of its landmarks missing, it has no size or shape.`,
    columns.doubtful[row] && "The match is doubtful.",
  ]
    .filter(Boolean)
    .join(" ");
  const source = (MEANINGS[columns.source[row]] ?? "best guess") + (columns.mirrored[row] ? ", mirrored" : "");
  const facts = numbers.map(([name, along]) => [name.replaceAll("_", " "), +along[row]?.toPrecision(4)]);
  $("facts").replaceChildren(
    ...[["points", source], ...facts.filter(([, value]) => !isNaN(value))].flatMap(([name, value]) => [
      html("dt", {}, name),
      html("dd", {}, value),
    ]),
  );
  const [cx, cy] = places.get(row) ?? [0, 0];
  if ($("chosen")) filled($("chosen"), { cx, cy, r: places.has(row) ? 11 : 0 }, []);
  for (const button of $("list").children) button.ariaPressed = +button.value === row;
}

const step = (by) => choose(byOddness.at((byOddness.indexOf(chosen) + by) % rows.length));

function drawList() {
  const wanted = $("search").value.trim().toLowerCase();
  const listed = byOddness.filter(wanted ? (row) => nameOf(row).toLowerCase().includes(wanted) : fault);
  $("listed").textContent = `${wanted ? "Found" : "To look at"}: ${listed.length}`;
  const button = (row) => html("button", { value: row }, html("bdi", {}, nameOf(row)), html("small", {}, fault(row)));
  $("list").replaceChildren(...listed.slice(0, MOST_LISTED).map(button));
  if (listed.length > MOST_LISTED) $("list").append("… and the rest with the arrow keys");
}

// The components

function deformed(component, amount) {
  const { mean, grid, moves, bends } = deformations;
  const moved = (points, by) => points.map(([x, y], n) => [x + amount * by[n][0], y + amount * by[n][1]]);
  const [points, nodes] = [moved(mean, moves[component]), grid.map((line, n) => moved(line, bends[component][n]))];
  const lines = [nodes, nodes[0].map((_, n) => nodes.map((line) => line[n]))].flatMap((all) =>
    all.filter((_, n) => n % 2 === 0),
  );
  const paths = {
    grid: lines.map((line) => `M${line.join("L")}`),
    mean: mean.map((point) => `M${point}h0`),
    trail: mean.map((point, n) => `M${point}L${points[n]}`),
    moved: points.map((point) => `M${point}h0`),
  };
  const [[left, top], [right, bottom]] = [grid[0][0], grid.at(-1).at(-1)];
  const margin = 0.08 * Math.max(right - left, bottom - top);
  return svg(
    "svg",
    { viewBox: [left - margin, top - margin, right - left + 2 * margin, bottom - top + 2 * margin].join(" ") },
    ...Object.entries(paths).map(([kind, pieces]) => svg("path", { class: kind, d: pieces.join("") })),
  );
}

function drawComponents() {
  const gain = +$("gain").value;
  $("times").textContent = `${gain.toFixed(2)}×`;
  const caption = (n) => [html("span", {}, "low"), html("b", {}, axes[n].title), html("span", {}, "high")];
  $("components").replaceChildren(
    ...scores.map((_, n) => html("figure", {}, html("figcaption", {}, ...caption(n)), deformed(n, -gain), deformed(n, gain))),
  );
}

["across", "up"].forEach((id, n) => {
  $(id).append(...axes.map((axis, index) => new Option(axis.title, index, false, index === n)));
  $(id).onchange = () => (drawSpace(), choose());
});
for (const [kind, meaning] of Object.entries(MEANINGS)) {
  const count = rows.filter(isDrawnAs(kind)).length;
  const symbol = svg("svg", { viewBox: "-9 -9 18 18" }, svg("path", { class: kind, d: `M0 0${SYMBOLS[kind]}` }));
  if (count) $("key").append(html("span", {}, symbol, `${meaning} (${count})`));
}
$("space").onclick = (event) => choose(nearest(event));
$("space").onpointermove = (event) => {
  const row = nearest(event);
  if ($("tip")) $("tip").textContent = row === undefined ? "" : nameOf(row);
};
$("list").onclick = ({ target }) => target.closest("button") && choose(+target.closest("button").value);
$("search").oninput = drawList;
$("previous").onclick = () => step(-1);
$("next").onclick = () => step(1);
onkeydown = ({ key, target }) => {
  if (!target.matches("input, select") && (key === "ArrowLeft" || key === "ArrowRight")) step(key === "ArrowLeft" ? -1 : 1);
};
if (deformations) {
  // Within a species, shapes differ too little to be seen as they are.
  const longest = deformations.moves[0].reduce((most, move) => Math.max(most, Math.hypot(...move)), 0);
  $("gain").value = Math.max(1, Math.floor(0.15 / Math.sqrt(landmarks.length) / longest));
  ($("gain").oninput = drawComponents)();
}
drawSpace();
drawList();
choose();
