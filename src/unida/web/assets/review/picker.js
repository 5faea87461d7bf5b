// Choosing a class: the likeliest first, or what the server matches to a few letters.

let pickers = 0;

/** `choose({name, new})` gets the choice. `about` tells the server which images, or which class, it is for. */
function picker(choose, placeholder = "Type to find or create a class") {
  const find = latest("options");
  let [about, options, current, loading, busy] = [{}, [], 0, null, false];
  const list = h("div.options", { id: `options-${++pickers}`, role: "listbox" });
  const question = h("p.question", { role: "alert" });
  const roles = { role: "combobox", "aria-label": "Class", "aria-controls": list.id, "aria-expanded": true };
  const plain = { autocomplete: "off", autocapitalize: "off", spellcheck: false, maxlength: 200 };
  const input = h("input", { type: "text", placeholder, ...roles, ...plain, oninput: load, onkeydown });

  function load() {
    loading = find({ ...about, text: input.value }).then((found) => {
      if (!found) return;
      options = found;
      const doubt = options[0]?.near; // a near miss is never settled by a quick Enter
      show(question, doubt && `There is no class “${input.value.trim()}”. Did you mean one of these, or a new class?`);
      show(list, options.map(option));
      highlight(doubt || (about.renaming && !input.value) ? -1 : 0);
    });
    return loading;
  }

  function option(each, index) {
    const name = [each.new && "Create the new class ", h("b", breakable(each.name))];
    const detail =
      each.name === UNKNOWN
        ? "none of your classes"
        : about.renaming && !each.new
          ? "merge into this class"
          : each.hint;
    const share = each.probability >= 0.005 && percent(each.probability);
    return h(
      each.new ? "div.option.new" : "div.option",
      {
        id: `${list.id}-${index}`,
        role: "option",
        onclick: () => pick(each),
        onmousedown: (event) => event.preventDefault(),
      },
      h("div.grow", h("p", name), note(present([share, detail]).join(" · "))),
      data.pictures &&
        h(
          "span.few",
          each.examples.map((image) => picture(image)),
        ),
    );
  }

  function highlight(index) {
    current = index;
    [...list.children].forEach((each, position) => each.setAttribute("aria-selected", position === index));
    input.setAttribute("aria-activedescendant", list.children[index]?.id ?? "");
  }

  async function pick(chosen) {
    if (busy || !chosen) return;
    busy = true;
    try {
      await choose({ name: chosen.name, new: Boolean(chosen.new) });
    } finally {
      busy = false;
    }
  }

  async function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if ((!step && event.key !== "Enter") || event.isComposing) return;
    event.preventDefault();
    if (busy || (event.repeat && !step)) return; // a held key must not label images that nobody has seen
    await loading;
    if (!step) return pick(event.shiftKey ? options.find((each) => each.new) : options[current]);
    highlight(current + step < 0 ? options.length - 1 : (current + step) % options.length);
    list.children[current]?.scrollIntoView({ block: "nearest" });
  }

  function offer(next, text = "") {
    [about, input.value] = [next, text];
    return load();
  }
  return { element: h("div.picker", input, question, list), input, offer };
}

/** Ask for a class in a dialog. */
function pickClass(title, about, choose) {
  const chooser = picker((choice) => {
    box.close();
    return choose(choice);
  });
  const chosen = (about.rows ?? []).slice(0, 8).map((row) => picture({ side: "target", row, name: "" }));
  const box = dialog("", h("h3", title), data.pictures && h("div.gallery.chosen", chosen), chooser.element);
  chooser.offer(about);
}
