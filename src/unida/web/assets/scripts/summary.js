// The first screen: what the target holds, and what deserves a look.

const absent = data.classes.filter((each) => each.absent);

function summarySection() {
  const { target, source, unknown } = data;
  const known = target.count - unknown.count;
  const named = (role, domain) => [h("b", role), domain.names.length > 0 && ` (${some(domain.names, 3)})`];
  const found = data.classes.filter((each) => each.count && !each.absent).length;
  const shown = data.images.filter((image) => !image.source).length;
  const accuracy = evaluation?.metrics.accuracy;
  return [
    h(
      "h1",
      `${percent(known / target.count)} of ${count(target.count, "image")} got one of your classes`,
      unknown.count > 0 && `; ${percent(unknown.count / target.count)} are unknown`,
    ),
    h(
      "p.lead",
      `The model learnt from the ${count(source.count, "labelled image")} of your `,
      named("source", source),
      " and labelled those of your ",
      named("target", target),
      ". ",
      h("b", "Unknown"),
      " means that an image looks like none of your classes.",
      !data.pictures && " This run was given embeddings, so a row number stands in for each picture.",
    ),
    h(
      "div.figures",
      figure(
        number(known),
        "given a class",
        `mostly in ${found} of your ${count(classNames.length, "class", "classes")}`,
        "known",
      ),
      figure(number(unknown.count), "unknown", unknownDetail(), "unknown"),
      figure(
        number(absent.length),
        absent.length === 1 ? "class seems absent" : "classes seem absent",
        "with few or no target images",
      ),
      accuracy
        ? figure(percent(accuracy.value), "labelled right", `measured on ${count(evaluation.images, "image")}`)
        : figure("?", "labelled right", ["not measured yet: try the ", link("spot", "spot check")]),
    ),
    h(
      "div.columns",
      card(h("h3", "What deserves a look"), h("ul.advice", advice())),
      card(h("h3", "What the target holds"), holdings()),
    ),
    shown < target.count &&
      note(
        `Counts cover every image, but to stay small this page holds a sample of ${number(shown)} `,
        "target images. predictions.csv lists them all.",
      ),
  ];
}

function unknownDetail() {
  if (data.threshold.strictness === 0) return "this run calls nothing unknown";
  const groups = data.unknown.groupCount;
  return groups ? `in ${count(groups, "group")} of look-alikes` : "like none of your classes";
}

function advice() {
  const { unknown, target, source, findings } = data;
  const item = (title, ...text) => h("li", h("b", title), " ", text);
  const shaky = data.classes.filter((each) => each.count && !each.absent && each.confidence < 0.7);
  const skipped = source.skippedCount + target.skippedCount;
  const estimate = findings["estimated unknown share"];
  const share = unknown.count / target.count;
  return [
    data.warnings.map((text) => h("li.warning", h("b", "Warning."), " ", text)),
    skipped > 0 && item(`${count(skipped, "file")} could not be read.`, link("details", "See which"), "."),
    unknown.groupCount > 0
      ? item(
          `${count(unknown.groupCount, "group")} of unknown images may be new classes.`,
          `The largest has ${count(unknown.groups[0].count, "image")}. `,
          link("groups", "Name them"),
          ".",
          peek(unknown.groups.map((group) => group.typical[0])),
        )
      : unknown.count > 0 &&
        item(
          `${count(unknown.count, "image is", "images are")} unknown:`,
          "new things, or odd pictures of known ones. ",
          link("groups", "Look at them"),
          ".",
          peek(unknown.loose.filter((_, index) => index % Math.ceil(unknown.loose.length / 8) === 0)),
        ),
    absent.length > 0 &&
      item(
        `${count(absent.length, "class seems", "classes seem")} absent or rare:`,
        `${some(
          absent.map((each) => each.name),
          10,
        )}.`,
        absent.some((each) => each.count) && [
          " ",
          classesLink("Smallest first", "Check the few images given those labels"),
          ".",
        ],
      ),
    shaky.length > 0 &&
      item(
        `The model is unsure of ${count(shaky.length, "class", "classes")}:`,
        `${some(shaky.map((each) => each.name))}. `,
        classesLink("Least confident first", "Compare with the source"),
        ".",
      ),
    Math.abs(estimate - share) > 0.1 &&
      item(
        `About ${percent(estimate)} of the target may be new,`,
        `by the model's own estimate, but ${percent(share)} was called unknown. `,
        link("threshold", "Try another strictness"),
        ".",
      ),
    data.unsure > 0 &&
      item(
        `${count(data.unsure, "label has", "labels have")} under 50% confidence.`,
        "Sort predictions.csv by confidence to review them.",
      ),
    evaluation
      ? item("This run has been scored.", link("scores", "See where it goes wrong"), ".")
      : item(
          "Accuracy is not measured yet.",
          link("spot", `Check ${count(data.spot.length, "random image")}`),
          " to estimate it.",
        ),
  ];
}

const peek = (indices) => data.pictures && h("div.peek", imagesAt(indices.slice(0, 8)).map(picture));

function holdings() {
  const top = data.classes.filter((each) => each.count).slice(0, 12);
  const rest = data.classes.slice(top.length).filter((each) => each.count);
  const rows = top.map((each) => [each.name, each.count, "known"]);
  if (rest.length)
    rows.push([count(rest.length, "more class", "more classes"), sum(rest.map((each) => each.count)), "source"]);
  rows.push([UNKNOWN, data.unknown.count, "unknown"]);
  const most = Math.max(...rows.map(([, size]) => size));
  return h(
    "div.bars",
    rows.map(([name, size, style]) => [
      h("span", { title: name }, name),
      h(`i.${style}`, { style: `width: ${(100 * size) / most}%` }),
      h("span.number", number(size)),
    ]),
  );
}
