// Pictures, and the cards for classes, groups and doubtful source images. Each page defines `pictureAddress`.

/** An image's picture, or its name where there is none to show. */
function picture(image, size = "small") {
  const src = pictureAddress(image, size);
  const name = () => h("span.picture", image.name);
  const onerror = (event) => event.target.replaceWith(name());
  return src ? h("img.picture", { src, alt: image.name, draggable: false, onerror }) : name();
}

const certainty = (image) => (image.yours ? "yours" : percent(image.confidence));

function tile(image, caption = () => "") {
  return h("div.tile", { title: image.name }, picture(image), h("span.caption", caption(image)));
}

const gallery = (images, caption) =>
  h(
    "div.gallery",
    images.map((image) => tile(image, caption)),
  );
const strip = (title, images, caption) => h("div", images.length > 0 && [h("h4", title), gallery(images, caption)]);

const heading = (title, facts, actions) =>
  h("div.row", h("div.grow", h("h3", title), note(present(facts).join(" · "))), h("div.row", actions));

function classCard(each, actions) {
  const facts = [
    count(each.count, "image"),
    each.count > 0 && `${percent(each.confidence)} mean confidence`,
    each.sourceCount ? `${number(each.sourceCount)} in the source` : "no source image",
    each.absent && "seems absent",
  ];
  return card(
    heading(each.name, facts, actions),
    each.examples.length + each.sure.length > 0 &&
      h(
        "div.strips",
        strip(
          each.examples.every((image) => image.side === "source") ? "Source examples" : "Your examples",
          each.examples,
        ),
        strip("Most sure", each.sure, certainty),
        strip("Least sure", each.unsure, certainty),
      ),
  );
}

/** The classes in an order of the reader's choice. `choice` is kept by a caller that draws the list again. */
function classList(classes, actions, choice = { order: "Largest first", text: "" }) {
  const orders = {
    "Largest first": () => 0,
    "Smallest first": (a, b) => (a.count || Infinity) - (b.count || Infinity) || 0,
    "Least sure first": (a, b) => (a.confidence ?? 2) - (b.confidence ?? 2),
    "By name": (a, b) => alphabetical(a.name, b.name),
  };
  const list = h("div");
  const [find, sort] = ["Find a class", "Order of classes"];
  const search = h("input", { type: "search", placeholder: find, "aria-label": find, oninput: update });
  const order = h(
    "select",
    { "aria-label": sort, onchange: update },
    Object.keys(orders).map((name) => h("option", name)),
  );
  function update() {
    Object.assign(choice, { order: order.value, text: search.value });
    const found = classes.filter((each) => each.name.toLowerCase().includes(search.value.trim().toLowerCase()));
    const make = (each) => classCard(each, actions?.(each));
    show(
      list,
      found.length ? paged(found.sort(orders[order.value]), 8, make, "classes") : note("No class has that name."),
    );
  }
  [order.value, search.value] = [choice.order, choice.text];
  update();
  return [h("div.row.lead", search, order), list];
}

function groupCard(group, actions, ...rest) {
  const facts = [count(group.count, "image"), `closest class: ${group.closest}`];
  return card(
    heading(`Group ${group.name}`, facts, actions),
    h("div.strips.group", strip("Typical", group.typical), strip("Least typical", group.unusual)),
    rest,
  );
}

function doubtfulSource({ suspects, suspectCount, duplicates, duplicateCount }) {
  const part = (title, text, items, total, make) =>
    total > 0 &&
    card(
      h("h3", title),
      note(text, items.length < total && ` These are the first ${items.length}; run.json lists them all.`),
      h("div.doubts", items.map(make)),
    );
  const filed = (image) => [h("b", image.label), h("br"), image.name];
  return present([
    part(
      `${count(suspectCount, "source image")} may be in the wrong class`,
      "Move or remove those that are, and adapt again.",
      suspects,
      suspectCount,
      (image) => tile(image, () => [filed(image), h("br"), "looks like ", h("b", image.resembles)]),
    ),
    part(
      `${count(duplicateCount, "set")} of near copies in the source`,
      "Copies add nothing, and copies in different classes contradict each other.",
      duplicates,
      duplicateCount,
      (images) =>
        h(
          "div.copies",
          images.map((image) => tile(image, filed)),
        ),
    ),
  ]);
}

/** The figures that sum up a run. A measured accuracy takes the place of the model's own estimate. */
function summaryFigures({ images, unknown, groupCount, unknownShare, expected, measured, accepted }) {
  const groups = groupCount ? `${count(groupCount, "group")} of look-alikes` : "like none of your classes";
  return h(
    "div.figures",
    figure(number(images - unknown), "given a class", `of ${count(images, "image")}`, "known"),
    figure(number(unknown), "unknown", groups, "unknown"),
    measured
      ? figure(percent(measured.value), "labelled right", [
          between(measured),
          `, measured on ${count(measured.images, "image")}`,
        ])
      : expected
        ? figure(percent(expected.value), "expected to be right", [between(expected), ", the model's own estimate"])
        : figure("?", "labelled right", "not measured yet"),
    unknownShare &&
      figure(percent(unknownShare.value), "expected to be new", [between(unknownShare), ", of no class of yours"]),
    accepted &&
      figure(percent(accepted.share), "accepted", `at least ${percent(accepted.precision)} of these are right`),
  );
}
