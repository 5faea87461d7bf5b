// The histogram of unknown scores, and a slider that previews another strictness.

function strictnessSection() {
  const { rejected, strictness: own } = data.threshold;
  const steps = rejected.length - 1;
  let strictness = own;
  const slider = h("input", {
    id: "slider",
    type: "range",
    min: 0,
    max: 1,
    step: 1 / steps,
    value: own,
    oninput: () => preview(Number(slider.value)),
  });
  const reset = button("Reset", () => {
    slider.value = own;
    preview(own);
  });
  const histogram = scoreHistogram(() => strictness);
  const [value, effect, examples, commands] = [
    h("b"),
    h("p.grow", { role: "status" }),
    h("div.strips.pair"),
    h("div.steps"),
  ];
  function preview(chosen) {
    strictness = chosen;
    const unknown = chosen === own ? data.unknown : rejected[Math.round(chosen * steps)];
    value.textContent = chosen === own ? own : chosen.toFixed(2);
    show(
      effect,
      h("b", `${count(unknown, "image")} (${percent(unknown / data.images)})`),
      chosen === own ? " unknown, as in this run." : ` would be unknown: ${change(unknown - data.unknown)}.`,
    );
    show(examples, borderline(1 - chosen));
    show(
      commands,
      note("To label IMAGES at this strictness without training again (RUN is this report's folder):"),
      command(`unida predict RUN IMAGES --out new.csv --strictness ${chosen}`),
      own > 0 && [
        // otherwise rejection may be off, and adapt would pass over the option
        note("To make it the model's own, repeat your ", h("code", "unida adapt"), " command with this added:"),
        command(`--strictness ${chosen} --overwrite`),
      ],
    );
    histogram.redraw();
  }
  preview(own);
  const intro = lead(
    "An image is unknown when its unknown score is above a threshold. More strictness lowers the threshold: fewer new ",
    "things slip through, and more good images are turned away. The slider is a preview and changes nothing.",
  );
  const content = card(
    legend(["known", "Given a class"], ["unknown", "Unknown"]),
    histogram.element,
    slider,
    h("div.row.ends", note("← stricter"), h("label", { for: "slider" }, "Strictness ", value), note("looser →")),
    h("div.row", effect, reset),
    examples,
    commands,
  );
  return [h("h2", "Strictness"), intro, content];
}

function change(more) {
  if (!more) return "as many as in this run";
  return more > 0 ? `${number(more)} more than in this run` : `${number(-more)} fewer than in this run`;
}

function scoreHistogram(strictness) {
  const { rejected, strictness: own } = data.threshold;
  const above = [...rejected.slice(0, -1), data.images].reverse(); // the first bar also holds scores of exactly 0
  const bars = above.slice(1).map((each, index) => above[index] - each);
  const top = roundTicks(0, Math.max(4, ...bars)).at(-1);
  // Most images crowd at the two ends; a square root keeps the doubtful middle visible.
  const ticks = [...new Set([0, Math.round(top / 20), Math.round(top / 4), top])];
  const upright = (style, x, y) => svg("line", { class: style, x1: x, x2: x, y1: y(0), y2: y(top) });
  return plot(
    "Histogram of unknown scores",
    250,
    { title: "Unknown score", ticks: [0, 0.25, 0.5, 0.75, 1] },
    { title: "Images (square-root scale)", ticks, warp: Math.sqrt },
    (x, y) => {
      const [cut, width] = [1 - strictness(), (x(1) - x(0)) / bars.length];
      return [
        bars.map((size, index) =>
          svg("rect", {
            class: `mark ${(index + 0.5) / bars.length > cut ? "unknown" : "known"}`,
            x: x(0) + index * width,
            y: y(size),
            width: 0.85 * width,
            height: y(0) - y(size),
          }),
        ),
        upright("guide", x(1 - own), y),
        svg("text", { x: x(1 - own), y: y(top) - 4, "text-anchor": "middle" }, "this run"),
        upright("cut", x(cut), y),
        svg(
          "text",
          {
            class: "name",
            x: x(cut) + (cut > 0.5 ? -6 : 6),
            y: y(top) + 15,
            "text-anchor": cut > 0.5 ? "end" : "start",
          },
          `threshold ${+cut.toFixed(3)}`,
        ),
      ];
    },
  );
}

/** Of the images in the page, those on either side of the threshold. */
function borderline(cut) {
  const ranked = data.threshold.examples;
  const below = ranked.filter((image) => image.score <= Math.fround(cut));
  return [
    strip("Just below the threshold: given a class", below.slice(-4), (image) => image.closest),
    strip("Just above it: unknown", ranked.slice(below.length, below.length + 4), (image) => `near ${image.closest}`),
  ];
}
