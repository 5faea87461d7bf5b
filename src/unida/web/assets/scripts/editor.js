// The dialog that asks for one image's label.

const suggestions = h("datalist", { id: "names" });
document.body.append(suggestions);

function nameField(attributes) {
  const onfocus = () => {
    const names = new Set([...edits.groups.values(), ...edits.images.values(), ...edits.spot.values(), ...classNames]);
    show(
      suggestions,
      [...names].filter(Boolean).map((value) => h("option", { value })),
    );
  };
  return h("input", {
    type: "text",
    list: "names",
    autocomplete: "off",
    autocapitalize: "none",
    onfocus,
    ...attributes,
  });
}

function picture(image) {
  const alt = image.source ? `Source example of ${image.label}` : image.path;
  if (!image.jpeg) return h("span.picture", image.path ?? "source");
  return h("img.picture", { alt, loading: "lazy", src: `data:image/jpeg;base64,${image.jpeg}` });
}

/** `answer` gets the label, or null if the user takes the `current` one back. */
function askLabel(image, current, answer) {
  const field = nameField({ value: current, required: "", pattern: ".*\\S.*", autofocus: "" });
  const finish = (label) => {
    dialog.close(); // which gives the focus back
    dialog.remove();
    answer(label);
  };
  const onsubmit = (event) => {
    event.preventDefault();
    finish(spelt(field.value));
  };
  const dialog = h(
    "dialog",
    { "aria-label": "Label this image", onclose: () => dialog.remove() },
    h(
      "form.card",
      { onsubmit },
      image.jpeg && picture(image),
      note(image.path),
      h(
        "p",
        "The model says ",
        h(`b.${tone(image.label)}`, image.label),
        `, with ${percent(image.confidence)} confidence.`,
        image.label === UNKNOWN && ` The closest class is ${image.closest}.`,
      ),
      h("label", "What is it?", field, h("span.note", "One of your classes, or a new name.")),
      h(
        "div.row",
        h("button.button.primary", "Save"),
        button("None of my classes", () => finish(UNKNOWN)),
        current && button("Remove my label", () => finish(null)),
        button("Cancel", () => dialog.close()),
      ),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  field.select();
}

function correct(image) {
  askLabel(image, labelOf(image.path), (label) => edit("images", image.path, label ?? ""));
}
