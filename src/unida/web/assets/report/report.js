// The report: a read-only page of what a run found.

const evaluation = JSON.parse(document.getElementById("evaluation").textContent);

function pictureAddress({ side, row }) {
  const jpeg = data.thumbnails[`${side}/${row}`];
  return jpeg && `data:image/jpeg;base64,${jpeg}`;
}

function summarySection() {
  const { images, unknown, source, target, alarm } = data;
  const named = (role, { folders }) => [h("b", role), folders.length > 0 && [" (", some(folders, 3), ")"]];
  const accuracy = evaluation?.metrics.accuracy;
  const [low, high] = accuracy?.interval ?? [0, 1];
  const shares = `${percent(1 - unknown / images)} of ${count(images, "image")} got a class`;
  return [
    alarm ? h("h1.alarm", alarm) : h("h1", shares, unknown > 0 && `; ${percent(unknown / images)} are unknown`),
    lead(
      "The model learnt from ",
      source.count
        ? [`the ${count(source.count, "labelled image")} of your `, named("source", source)]
        : "the names of your classes",
      data.labelled > 0 && ` and ${count(data.labelled, "label")} of yours,`,
      " and labelled the images of your ",
      named("target", target),
      ". ",
      h("b", "Unknown"),
      " means that an image looks like none of your classes. ",
      data.notice,
    ),
    summaryFigures({
      ...data,
      measured: accuracy ? { value: accuracy.value, low, high, images: evaluation.images } : data.measured,
    }),
    h(
      "div.columns",
      card(h("h3", "What deserves a look"), h("ul.advice", advice())),
      card(h("h3", "What the target holds"), holdings()),
    ),
  ];
}

function advice() {
  const item = (size, title, ...text) => size > 0 && h("li", h("b", title), " ", text);
  const names = (classes) => some(classes.map((each) => each.name));
  const absent = data.classes.filter((each) => each.absent);
  const shaky = data.classes.filter((each) => each.count && !each.absent && each.confidence < 0.7);
  const skipped = data.source.skippedCount + data.target.skippedCount;
  return [
    data.warnings.map((text) => h("li", h("b.bad", "Warning."), " ", some(text.split(", "), 4))),
    item(skipped, `${count(skipped, "file")} could not be read.`, link("details", "See which"), "."),
    item(
      data.groupCount,
      `${count(data.groupCount, "group")} of unknown images may be new classes.`,
      link("groups", "See them"),
      ".",
    ),
    item(absent.length, `${count(absent.length, "class seems", "classes seem")} absent or rare:`, names(absent), "."),
    item(shaky.length, `The model is unsure of ${count(shaky.length, "class", "classes")}:`, names(shaky), "."),
    item(
      data.suspectCount + data.duplicateCount,
      "Some source images look misfiled or repeated.",
      link("source", "See which"),
      ".",
    ),
    item(
      data.reviewable,
      "This page shows a sample.",
      "To see every image, correct labels and measure the accuracy:",
      command("unida review RUN"),
    ),
  ];
}

function holdings() {
  const [found, element] = [data.classes.filter((each) => each.count), h("div.bars")];
  const most = Math.max(found[0]?.count ?? 0, data.unknown);
  const bar = (name, size, style) => [
    h("span", { title: name }, name),
    h(`i.${style}`, { style: `width: ${(100 * size) / most}%` }),
    h("span.number", number(size)),
  ];
  function draw(shown) {
    const more =
      found.length > shown &&
      button(count(found.length - shown, "more class", "more classes"), () => draw(Infinity), ".plain");
    show(
      element,
      found.slice(0, shown).map((each) => bar(each.name, each.count, "known")),
      more,
      bar(UNKNOWN, data.unknown, "unknown"),
    );
  }
  draw(10);
  return element;
}

function groupsSection() {
  const suggested = ({ names }) => names.length > 0 && note("Suggested names: ", h("b", names.join(", ")));
  return (
    data.unknown > 0 && [
      h("h2", "Unknown images"),
      lead(
        "New things, or odd pictures of known ones. Those that look alike form a group, which may be a new class.",
        data.groups.length < data.groupCount && ` These are the ${data.groups.length} largest groups.`,
      ),
      paged(data.groups, 4, (group) => groupCard(group, suggested(group)), "groups"),
      data.ungrouped.length > 0 &&
        card(
          h(
            "div.wide",
            strip("In no group", data.ungrouped, (image) => `near ${image.closest}`),
          ),
        ),
    ]
  );
}

const classesSection = () => [
  h("h2", "Your classes"),
  lead(
    "Mistakes gather among the least sure images. A percentage is the model's own confidence, not a measured accuracy.",
  ),
  classList(data.classes),
];

const sourceSection = () =>
  data.suspectCount + data.duplicateCount > 0 && [h("h2", "Doubtful source images"), doubtfulSource(data)];

const SECTIONS = {
  summary: ["Summary", summarySection],
  scores: ["Scores", scoresSection],
  groups: ["Unknown", groupsSection],
  classes: ["Classes", classesSection],
  source: ["Source", sourceSection],
  strictness: ["Strictness", strictnessSection],
  details: ["Run", detailsSection],
};

for (const [id, [title, make]] of Object.entries(SECTIONS)) {
  const content = make();
  if (!content) continue;
  main.append(h("section", { id }, content));
  nav.append(link(id, title));
}
document.title = `${data.title} · unida report`;
