// The screen Classes: naming groups; renaming, merging and dropping classes; doubtful source images.

const seeAll = (show, size) =>
  size > 0 && h("a.button", { href: `#${browseAddress({ show })}` }, `See all ${number(size)}`);

function classActions({ name, count }) {
  const rename = (choice) => change("rename", { old: name, ...choice });
  return [
    seeAll(`class:${name}`, count),
    button("Rename or merge", () =>
      pickClass(`Give ${name} a new name, or merge it into a class`, { renaming: name }, rename),
    ),
    button("Drop", () => change("drop", { name })),
  ];
}

/** A name goes only to the typical images on show, less those clicked away: the unseen rest could teach mistakes. */
function namingCard(group) {
  const rows = new Set(group.typical.map((image) => image.row));
  const name = () =>
    pickClass(
      `Name ${count(rows.size, "image")} of group ${group.name}`,
      { rows: [...rows], suggested: group.names },
      (choice) => change("label", { rows: [...rows], ...choice }),
    );
  const element = groupCard(
    group,
    [seeAll(`group:${group.name}`, group.count), button("Name", name, ".primary")],
    group.names.length > 0 && note("Suggested names: ", group.names.join(", ")),
  );
  element.querySelector(".gallery").childNodes.forEach((each, index) => {
    const { row } = group.typical[index];
    const onclick = () => {
      if (!rows.delete(row)) rows.add(row);
      each.setAttribute("aria-checked", rows.has(row));
    };
    const onkeydown = (event) => {
      if (event.key !== " ") return;
      event.preventDefault();
      onclick();
    };
    filled(each, { role: "checkbox", "aria-checked": true, tabindex: 0, onclick, onkeydown }, []);
  });
  return element;
}

function classesScreen() {
  const [content, choice] = [h("div", { tabindex: -1 }), { order: "Largest first", text: "" }];
  async function refresh() {
    const overview = await ask("overview");
    const doubts = doubtfulSource(overview);
    show(
      content,
      overview.groups.length > 0 &&
        h(
          "section",
          h("h2", "Groups of unknown images"),
          lead("A name goes to the typical images, and the model finds the rest. Click one to leave it out."),
          paged(overview.groups, 3, namingCard, "groups"),
        ),
      h("section", h("h2", "Classes"), classList(overview.classes, classActions, choice)),
      doubts.length > 0 && h("section", h("h2", "Doubtful source images"), doubts),
    );
    if (document.activeElement === document.body) content.focus({ preventScroll: true });
  }
  return { content, refresh };
}
