// Charts are drawn in pixels, and again when their width changes, so that text stays legible on a phone.

function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function chart(label, height, draw) {
  const canvas = svg("svg", { height, role: "img", "aria-label": label });
  const element = h("div.chart", canvas);
  const redraw = () => element.clientWidth && show(canvas, draw(element.clientWidth, height));
  new ResizeObserver(redraw).observe(element);
  return { element, redraw };
}

/** A chart with axes. Each axis has `ticks`, the outer two its range, a `title`, and perhaps `format` and `warp`. */
function plot(label, height, xAxis, yAxis, draw) {
  const scale =
    ({ ticks, warp = (value) => value }, from, to) =>
    (value) =>
      from + ((to - from) * (warp(value) - warp(ticks[0]))) / (warp(ticks.at(-1)) - warp(ticks[0]));
  return chart(label, height, (width) => {
    const [left, right, top, bottom] = [50, width - 16, 28, height - 42];
    const [x, y] = [scale(xAxis, left, right), scale(yAxis, bottom, top)];
    const text = (content, x, y, anchor) => svg("text", { x, y, "text-anchor": anchor }, content);
    return [
      yAxis.ticks.map((tick) => [
        svg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
        text((yAxis.format ?? number)(tick), left - 6, y(tick) + 4, "end"),
      ]),
      xAxis.ticks.map((tick) => text((xAxis.format ?? number)(tick), x(tick), bottom + 17, "middle")),
      text(xAxis.title, (left + right) / 2, height - 4, "middle"),
      text(yAxis.title, 0, 11, "start"),
      draw(x, y),
    ];
  });
}

/** About four round values that cover the range. */
function roundTicks(low, high) {
  const rough = (high - low || 1) / 4;
  const step = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(2, Math.ceil(high / step) - first + 1) }, (_, index) => (first + index) * step);
}

const curve = (points) => svg("polyline", { class: "curve known", points: points.join(" ") });
const legend = (...entries) =>
  h(
    "div.row.legend",
    entries.map(([style, text]) => h("span", h(`i.${style}`), text)),
  );
