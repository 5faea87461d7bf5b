// Training curves, findings, settings and unreadable files.

const FINDINGS = {
  "estimated unknown share": "The model's own guess at how much of the target is of new classes.",
  "held-out source accuracy": "On source images set aside as a test. The target is usually harder.",
};

function detailsSection() {
  const folded = (title, ...content) => card(h("details", h("summary", title), content));
  const findings = Object.entries(data.findings).map(([name, value]) => [
    [capital(name), note(FINDINGS[name])],
    h("span.number", name in FINDINGS || !Number.isInteger(value) ? percent(value) : number(value)),
  ]);
  const settings = Object.entries(data.settings).map(([name, value]) => [name, String(value ?? "automatic")]);
  return [
    h("h2", "About this run"),
    card(table([["Method", data.method], ["Time", h("span.number", `${number(data.seconds)} s`)], ...findings])),
    Object.entries(data.curves).map(([stage, losses]) => curvesCard(stage, losses)),
    Object.entries({ source: data.source, target: data.target }).map(
      ([side, { skipped, skippedCount }]) =>
        skippedCount > 0 &&
        card(
          h("h3", `${count(skippedCount, `${side} file`)} could not be read`),
          table(skipped),
          skipped.length < skippedCount && note("skipped.csv lists them all."),
        ),
    ),
    folded(
      "Settings and versions",
      table([["seed", String(data.seed)], ...settings, ...Object.entries(data.versions)]),
    ),
  ];
}

function curvesCard(stage, { step: steps, ...losses }) {
  const plots = Object.entries(losses).map(
    ([name, values]) =>
      plot(
        `${name} loss`,
        200,
        { title: "Step", ticks: roundTicks(0, Math.max(4, steps.at(-1))) },
        { title: `${capital(name)} loss`, ticks: roundTicks(Math.min(0, ...values), Math.max(...values)) },
        (x, y) => curve(values.map((value, index) => [x(steps[index]), y(value)])),
      ).element,
  );
  return card(
    h("h3", "Training curves", Object.keys(data.curves).length > 1 && `: ${stage}`),
    note(
      "A loss is what training tries to lower. Curves that level off show that training settled, ",
      "not that the labels are right.",
    ),
    h("div.columns", plots),
  );
}
