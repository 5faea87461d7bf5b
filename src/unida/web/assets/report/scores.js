// What `unida evaluate` added: metrics, the ROC curve and the confusion matrix.

const HEADLINES = {
  accuracy: "of all images are right",
  os_star: "right on known classes (OS*)",
  unk: "of new things caught (UNK)",
  h_score: "H-score, the balance of those two",
};

function scoresSection() {
  if (!evaluation) return null;
  const { metrics } = evaluation;
  const tenths = (share) => `${(100 * share).toFixed(1)}%`;
  const range = ({ interval }) => interval && h("span.number", interval.map(tenths).join(" to "));
  return [
    h("h2", "Scores against true labels"),
    lead(
      `Measured on ${count(evaluation.images, "image")}, with the true labels in `,
      h("b", evaluation.truth),
      ". Each range is a 95% confidence interval: where the score would probably lie with many more such images, if ",
      "these are a random sample. ",
      evaluation.notes.join(" "),
    ),
    h(
      "div.figures",
      Object.entries(HEADLINES).map(
        ([name, title]) => metrics[name] && figure(tenths(metrics[name].value), title, range(metrics[name])),
      ),
    ),
    h(
      "div.columns",
      card(
        h("h3", "Every metric"),
        table(
          Object.values(metrics).map((each) => [
            [each.title, note(each.meaning)],
            [h("b.number", tenths(each.value)), note(range(each))],
          ]),
        ),
      ),
      evaluation.roc.length > 0 && rocCard(),
    ),
    matrixCard(evaluation.matrix),
  ];
}

function rocCard() {
  const axis = (title) => ({ title, ticks: [0, 0.25, 0.5, 0.75, 1], format: percent });
  const [lost, caught] = [evaluation.knownRejected, evaluation.metrics.unk.value];
  const draw = (x, y) => [
    svg("line", { class: "guide", x1: x(0), y1: y(0), x2: x(1), y2: y(1) }),
    curve(evaluation.roc.map((point) => [x(point[0]), y(point[1])])),
    svg("circle", { class: "mark unknown", cx: x(lost), cy: y(caught), r: 6 }),
  ];
  return card(
    h("h3", "Telling new from known (ROC curve)"),
    plot(
      "ROC curve",
      440,
      axis("Images of known classes called unknown"),
      axis("Images of new classes called unknown"),
      draw,
    ).element,
    note(
      "Each point of the curve is one strictness. The top left corner is perfect, and the dashed line is guessing. ",
      `The dot is this run: it catches ${percent(caught)} of new things and turns away ${percent(lost)} of known ones.`,
    ),
  );
}

function matrixCard({ rows, columns, classCount }) {
  const cell = (row, size, index) =>
    !size
      ? h("td")
      : h(
          columns[index] === (row.known ? row.name : UNKNOWN) ? "td.right" : "td.wrong",
          {
            style: `--share: ${12 + (43 * size) / row.images}%`,
            title: `${number(size)} of ${number(row.images)} ${row.name} labelled ${columns[index]}`,
          },
          number(size),
        );
  const heading = (scope, name, style) => h(`th${style}`, { scope, title: name }, h("span", name));
  return card(
    h("h3", "What was taken for what (confusion matrix)"),
    note(
      "A row is a true class and a column is the label given. Green counts are right, and red ones are mistakes. ",
      "For a class that the model does not know, marked new, the right label is unknown.",
      rows.length < classCount && ` These are the ${rows.length} classes with most mistakes, of ${number(classCount)}.`,
      rows.some((row) => sum(row.cells) < row.images) && " Rare labels are left out; metrics.json has them all.",
    ),
    h(
      "div.scroll",
      { tabindex: 0, role: "region", "aria-label": "Confusion matrix" },
      h(
        "table.matrix",
        h(
          "thead",
          h(
            "tr",
            h("td"),
            columns.map((name) => heading("col", name, name === UNKNOWN ? ".unknown" : "")),
          ),
        ),
        h(
          "tbody",
          rows.map((row) =>
            h(
              "tr",
              row.known ? heading("row", row.name, "") : heading("row", `new: ${row.name}`, ".unknown"),
              row.cells.map((size, index) => cell(row, size, index)),
            ),
          ),
        ),
      ),
    ),
  );
}
