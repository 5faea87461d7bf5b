// The screen Browse, and an image at full size. The address holds the query, so Back and a reload work.

const VIEWS = {
  all: "All images",
  unlabelled: "Not labelled by you",
  unknown: "Unknown",
  yours: "Labelled by you",
  contradictions: "Your labels that their neighbours contradict",
  changed: "Changed by the last step",
};
const ORDERS = { unsure: "Least sure first", sure: "Most sure first", name: "By file name" };

const browseAddress = (query) =>
  `browse?${new URLSearchParams(Object.entries(query).filter(([, value]) => value !== ""))}`;

function browseScreen(query) {
  const find = latest("rows");
  const images = grid(onselect, (index) => view(images.rows(), index));
  const go = (changes) => {
    Object.assign(query, changes);
    history.pushState(null, "", `#${browseAddress(query)}`);
    return refresh(false);
  };
  const views = h("select", { "aria-label": "Show", onchange: () => go({ show: views.value }) });
  const orders = Object.entries(ORDERS).map(([value, text]) => new Option(text, value));
  const order = h(
    "select",
    { "aria-label": "Order", onchange: () => go({ order: order.value, words: "", like: "" }) },
    orders,
  );
  const search = (field, placeholder, others) => {
    const onchange = ({ target }) => go({ [field]: target.value.trim(), ...others }).then(() => images.element.focus());
    return h("input", { type: "search", placeholder, "aria-label": placeholder, onchange });
  };
  const [named, words] = [search("name", "File name"), search("words", "Words: red box", { like: "" })];
  words.hidden = !data.words;

  const act = async (question, details) => {
    await change(question, { rows: images.chosen(), ...details });
    await images.select([]);
  };
  const label = () => {
    const rows = images.chosen();
    pickClass(`Label ${count(rows.length, "image")}`, { rows: rows.slice(0, 64) }, (choice) => act("label", choice));
  };
  const actions = {
    l: ["Label", label],
    c: ["Confirm", () => act("confirm", { version: status.version })],
    s: ["Similar", () => go({ like: images.chosen()[0], words: "" })],
    o: ["Open", () => view(images.chosen(), 0)],
    x: ["Unlabel", () => act("label", { name: null })],
  };
  const buttons = Object.entries(actions).map(([letter, [text, action]]) => {
    const onclick = () => {
      images.element.focus();
      return action();
    };
    return button([text, key(letter.toUpperCase())], onclick, letter === "l" ? ".primary" : "");
  });
  const [total, likeness] = [h("span.grow", { role: "status" }), h("span.likeness")];

  function onselect(size) {
    const all = images.rows().length;
    const toggle = button(
      size ? "Select none" : "Select all",
      () => images.select(size ? [] : images.rows()),
      ".plain",
    );
    show(
      total,
      size ? h("b", `${number(size)} of ${number(all)} selected`) : count(all, "image"),
      " ",
      all > 0 && toggle,
    );
    buttons.forEach((each) => (each.disabled = !size));
  }

  function onkeydown(event) {
    if (event.target !== images.element || event.ctrlKey || event.metaKey || event.altKey) return;
    const action =
      event.key === "/" ? () => named.focus() : images.rows().length && actions[event.key.toLowerCase()]?.[1];
    if (!action) return;
    event.preventDefault();
    return action();
  }

  async function refresh(inPlace = true) {
    const group = (label, kind, sizes, title) =>
      h(
        "optgroup",
        { label },
        sizes.map(([name, size]) => new Option(`${title}${name} (${number(size)})`, `${kind}:${name}`)),
      );
    show(
      views,
      Object.entries(VIEWS).map(([value, text]) => new Option(text, value)),
      group(
        "Classes",
        "class",
        status.classes.toSorted(([a], [b]) => alphabetical(a, b)),
        "",
      ),
      group("Groups of unknown images", "group", status.groups, "Group "),
    );
    views.value = query.show ?? "all";
    if (!views.value) views.append(new Option("Now empty", query.show, true, true));
    const alike = (query.like ?? "") !== "";
    order.value = query.order ?? "unsure";
    order.hidden = alike || Boolean(query.words);
    [named.value, words.value] = [query.name ?? "", query.words ?? ""];
    show(
      likeness,
      alike &&
        button([picture({ side: "target", row: query.like, name: "" }), "Most like this ×"], () => go({ like: "" })),
    );
    if (query.words && !inPlace) show(total, "Searching…");
    const working = inPlace && query.show === "changed" && images.rows().length; // a label must not replace this list
    const found = working ? images.rows() : await find({ ...query, like: alike ? query.like : null });
    if (found) await images.fill(found, inPlace);
  }
  const content = h(
    "section.browse",
    { onkeydown },
    h("div.row.filters", views, named, words, order, likeness),
    h("div.row.actions", total, buttons),
    images.element,
  );
  return { content, refresh, focus: images.element };
}

/** One of the rows at full size. The arrow keys go through the others. */
function view(rows, index) {
  const describe = latest("images");
  const [frame, about] = [h("div.frame"), h("p.grow")];
  async function turn(step) {
    index = Math.min(Math.max(index + step, 0), rows.length - 1);
    const [image] = (await describe({ rows: [rows[index]] })) ?? [];
    if (!image) return;
    const original = pictureAddress(image, "full");
    show(frame, picture(image, "full"));
    show(
      about,
      h("b", image.label),
      ` ${certainty(image)} · `,
      original ? h("a", { href: original, target: "_blank" }, image.name) : image.name,
    );
  }
  const label = () =>
    pickClass("Label this image", { rows: [rows[index]] }, (choice) =>
      change("label", { rows: [rows[index]], ...choice }).then(() => turn(0)),
    );
  const actions = { ArrowLeft: () => turn(-1), ArrowRight: () => turn(1), l: label };
  const controls = rows.length > 1 && [button("Previous", actions.ArrowLeft), button("Next", actions.ArrowRight)];
  const labelButton = button(["Label", key("L")], label, ".primary");
  const box = dialog(".viewer", frame, h("div.row", about, h("div.row", controls, labelButton)));
  labelButton.focus();
  box.addEventListener("keydown", (event) => {
    if (!actions[event.key] || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    actions[event.key]();
  });
  turn(0);
}
