import { getJson, viewPath } from "./api.js";
import { html, svg } from "./dom.js";

const BOX = { height: 46, padding: 12, gapX: 40, gapY: 12, widthMin: 84 };
const CHARACTER_WIDTH = { name: 7.6, detail: 6.4 };
const CHARACTERS_MAX = 32;
const SCALE_MIN = 0.75; // A picture that would have to shrink further scrolls instead.

function shorten(text) {
  return text.length > CHARACTERS_MAX ? `${text.slice(0, CHARACTERS_MAX - 1)}…` : text;
}

function nameOf(node) {
  return shorten(node.kind === "table" ? node.name.replace(/^public\./, "") : node.name);
}

function detailOf(node) {
  return shorten([node.kind === "operation" ? "" : node.kind, node.detail].filter(Boolean).join(" · "));
}

// Gives each node a column, counted from the sources, and a row in the middle of its inputs' rows.
function layOut(root) {
  const nodes = [];
  let leaves = 0;
  const place = (node) => {
    node.inputs.forEach(place);
    node.column = Math.max(-1, ...node.inputs.map((input) => input.column)) + 1;
    node.row = node.inputs.length === 0 ? leaves++ : (node.inputs[0].row + node.inputs.at(-1).row) / 2;
    nodes.push(node);
  };
  place(root);

  const needed = (node) =>
    Math.max(nameOf(node).length * CHARACTER_WIDTH.name, detailOf(node).length * CHARACTER_WIDTH.detail);
  let x = 1;
  for (let column = 0; column <= root.column; column++) {
    const members = nodes.filter((node) => node.column === column);
    const width = Math.max(BOX.widthMin, ...members.map(needed)) + 2 * BOX.padding;
    for (const node of members) Object.assign(node, { x, width, y: 1 + node.row * (BOX.height + BOX.gapY) });
    x += width + BOX.gapX;
  }
  return { nodes, width: x - BOX.gapX + 1, height: leaves * (BOX.height + BOX.gapY) - BOX.gapY + 2 };
}

// It runs level, and bends only in the gap before its target, so that it crosses no box.
function arrow(from, to) {
  const [y1, y2] = [from.y + BOX.height / 2, to.y + BOX.height / 2];
  const [bend, middle, tip] = [to.x - BOX.gapX, to.x - BOX.gapX / 2 - 3, to.x - 1];
  const path = `M${from.x + from.width},${y1}H${bend}C${middle},${y1} ${middle},${y2} ${tip - 5},${y2}H${tip}`;
  return svg("path", { class: "arrow", d: `${path}m-5,-4l5,4l-5,4` });
}

function box(node) {
  const detail = detailOf(node);
  return svg(
    "g",
    { class: `node ${node.kind}`, transform: `translate(${node.x} ${node.y})` },
    svg("title", {}, `${node.name}\n${node.detail}`),
    svg("rect", { width: node.width, height: BOX.height, rx: 8 }),
    svg("text", { class: "name", x: BOX.padding, y: detail ? 20 : 27 }, nameOf(node)),
    svg("text", { class: "detail", x: BOX.padding, y: 35 }, detail),
  );
}

export async function showPlan(panel, view, signal) {
  const { nodes, width, height } = layOut(await getJson(viewPath(view, "plan"), signal));
  const picture = svg(
    "svg",
    { class: "plan", width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `The plan of ${view.name}` },
    nodes.flatMap((node) => node.inputs.map((input) => arrow(input, node))),
    nodes.map(box),
  );
  picture.style.minWidth = `${width * SCALE_MIN}px`;
  const steps = nodes.filter((node) => node.steps).map((node) => `${node.name}:\n${node.steps}`);
  panel.replaceChildren(
    html("div", { class: "scroll" }, picture),
    html("details", { class: "steps" }, html("summary", {}, "Step by step"), html("pre", {}, steps.join("\n"))),
  );
}
