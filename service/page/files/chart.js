import { html, show, svg } from "./dom.js";
import { clock } from "./format.js";

const MARGIN = { left: 52, right: 4, top: 10, bottom: 22 };

// The least round number that is not below `value`. Half of it is round too.
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 3, 4, 6, 8, 10].find((step) => step * power >= value);
}

function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}

// Stretches of points that have values. What is unknown is a gap, never a zero.
function stretches(points) {
  const found = [[]];
  for (const point of points) {
    if (point.values) found.at(-1).push(point);
    else found.push([]);
  }
  return found.filter((stretch) => stretch.length > 1);
}

// Stacked areas over time. The legend gives the values under the pointer, or else the latest.
export class Chart {
  #points = [];
  #spanMs = 0;
  #pointerX = null;

  // `series` names each layer from the bottom, and `least` is the lowest top of the scale.
  constructor(element, legend, { series, format, least }) {
    Object.assign(this, { element, legend, series, format, least });
    const point = (x) => {
      this.#pointerX = x;
      this.#draw();
    };
    element.addEventListener("pointermove", (event) => point(event.clientX - element.getBoundingClientRect().left));
    element.addEventListener("pointerleave", () => point(null));
    new ResizeObserver(() => this.#draw()).observe(element);
  }

  // Each point is {time, values}, with a value for each series or null.
  update(points, spanMs) {
    this.#points = points.filter((point) => points.at(-1).time - point.time <= spanMs);
    this.#spanMs = spanMs;
    this.#draw();
  }

  #draw() {
    const points = this.#points;
    const { width, height } = this.element.getBoundingClientRect();
    if (points.length === 0 || width === 0) return;
    const end = points.at(-1).time;
    const span = this.#spanMs;
    const top = roundUp(Math.max(this.least, ...points.map((point) => sum(point.values ?? []))));
    const x = (time) => width - MARGIN.right - ((end - time) / span) * (width - MARGIN.left - MARGIN.right);
    const y = (value) => height - MARGIN.bottom - (value / top) * (height - MARGIN.top - MARGIN.bottom);

    const levels = [0, top / 2, top].flatMap((value) => [
      svg("line", { class: "grid", x1: MARGIN.left, x2: x(end), y1: y(value), y2: y(value) }),
      svg("text", { x: MARGIN.left - 8, y: y(value) + 4, "text-anchor": "end" }, value ? this.format(value) : "0"),
    ]);
    const times = ["start", "middle", "end"].map((anchor, i) => {
      const time = end - span + (span * i) / 2;
      return svg("text", { x: x(time), y: height - 4, "text-anchor": anchor }, clock(time));
    });
    const areas = stretches(points).flatMap((stretch) => this.#layers(stretch, x, y));

    const pointed = this.#pointerX === null ? null : points.find((point) => x(point.time) >= this.#pointerX);
    const cursor = pointed && svg("path", { class: "cursor", d: `M${x(pointed.time)},${y(0)}V${y(top)}` });
    this.element.replaceChildren(...levels, ...times, ...areas, cursor ?? "");
    this.#drawLegend(pointed ?? points.at(-1));
  }

  #layers(stretch, x, y) {
    const edge = (layers) => stretch.map((point) => `${x(point.time)},${y(sum(point.values.slice(0, layers)))}`);
    const layers = this.series.flatMap((name, i) => [
      svg("polygon", { class: `area ${name}`, points: [...edge(i + 1), ...edge(i).reverse()].join(" ") }),
      svg("polyline", { class: `line ${name}`, points: edge(i + 1).join(" ") }),
    ]);
    // Lower lines lie on top, so that a layer with no height does not lend its colour to the one below.
    return layers.reverse();
  }

  #drawLegend({ values }) {
    const entry = (name, i) => html("span", { class: name }, name, html("b", {}, values ? this.format(values[i]) : "–"));
    show(this.legend, this.series.map(entry).reverse());
  }
}
