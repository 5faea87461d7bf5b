// The unknown images, in groups that the user can name.

function groupsSection() {
  const { groups, groupCount, loose, looseCount } = data.unknown;
  if (!data.unknown.count) return null;
  return [
    h(
      "p.lead",
      groups.length
        ? [
            "Unknown images that look alike, largest group first. If a group is one thing, type its name: a new name ",
            "makes a new class, and one of yours corrects a miss. The name goes only to the typical images ",
            "that you see, and the model learns the rest from those. Click an image that does not fit to give it ",
            "another label.",
          ]
        : [
            "These images look like none of your classes. Click one to say what it is: a new name makes a new class, ",
            "and one of yours corrects a miss. A few images for each name are enough.",
          ],
      groupCount > groups.length && ` These are the largest ${groups.length} of ${number(groupCount)} groups.`,
    ),
    paged(groups, 6, groupCard, "groups"),
    looseCount > 0 &&
      card(
        groups.length > 0 && h("h3", `In no group: ${count(looseCount, "image")}`),
        note(
          loose.length < looseCount && `A random ${loose.length} of ${number(looseCount)}. `,
          "Under each is the class that it comes closest to.",
        ),
        gallery(imagesAt(loose), (image) => `near ${image.closest}`),
      ),
  ];
}

function groupCard(group) {
  const field = nameField({
    placeholder: "Name this group",
    "aria-label": `Name of group ${group.name}`,
    oninput: () => edit("groups", group.name, spelt(field.value) || null),
  });
  const effect = h("span.note", { role: "status" });
  watch(() => {
    const name = edits.groups.get(group.name) ?? "";
    if (spelt(field.value) !== name) field.value = name;
    const size = imagesAt(group.typical).filter((image) => labelOf(image.path) === name).length;
    effect.textContent = name && `${capital(labelKind(name))}: ${count(size, "image")} labelled`;
  });
  return card(
    h(
      "div.row",
      h(
        "div.grow",
        h("h3", `Group ${group.name}`),
        note(`${count(group.count, "image")} · closest class: ${group.closest}`),
      ),
      effect,
      field,
    ),
    h(
      "div.strips.group",
      strip("Typical of the group", imagesAt(group.typical), () => ""),
      strip("Least typical: these do not get the name", imagesAt(group.unusual), () => ""),
    ),
  );
}
