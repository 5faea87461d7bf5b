// One image at a time: the screens Next up and Check.

const hasKeyboard = !matchMedia("(pointer: coarse)").matches; // on a phone, focus would raise the keys over the picture

/** A large picture beside the picker. */
function stage(answer, ...controls) {
  let image;
  const [frame, name] = [h("div.frame"), h("p.note.grow")];
  const chooser = picker((choice) => answer(image, choice));
  const element = h("div.stage", card(frame, h("div.row", name, controls)), card(chooser.element));
  async function put(next) {
    element.hidden = !next;
    if (!next) return;
    const same = next.row === image?.row;
    image = next;
    if (!same) show(frame, filled(picture(image, "large"), { onclick: () => view([image.row], 0) }, []));
    show(name, image.name);
    await chooser.offer({ rows: [image.row] }, same ? chooser.input.value : "");
    if (hasKeyboard && !same) chooser.input.focus({ preventScroll: true });
  }
  return { element, put };
}

const keys = (...more) =>
  h(
    "p.note.keys",
    key("Enter"),
    " confirm ",
    key("↑"),
    key("↓"),
    " choose ",
    key("Shift+Enter"),
    " new class ",
    more,
    key("Ctrl+Z"),
    " undo",
  );

const skipped = [];

function nextScreen() {
  let current;
  const labelled = []; // so that an undo brings its image back
  function skip() {
    if (current) skipped.push(current.row);
    return refresh();
  }
  async function answer(image, choice) {
    await change("label", { rows: [image.row], ...choice });
    labelled.push(image.row);
  }
  const work = stage(answer, button("Skip", skip));
  const [alarm, others] = [h("p.alarm"), h("div.upcoming")];
  const onkeydown = (event) => event.key === "ArrowRight" && !isTyping(event) && !saving && skip();

  async function refresh() {
    const rows = present([labelled.at(-1), current?.row]);
    const [earlier, suggested] = await Promise.all([ask("images", { rows }), ask("suggest", { skipped })]);
    if (labelled.length && !earlier[0].yours) labelled.pop();
    // The image on show stays until it is answered, whatever another tab does.
    current = [...earlier, ...suggested].find((image) => !image.yours && !skipped.includes(image.row));
    const rest = suggested.filter((image) => image.row !== current?.row).slice(0, 9);
    const finished = card(h("p", "No image is left to suggest. ", link("finish", "Finish"), "."));
    show(alarm, status.alarm);
    show(others, current ? strip("Also suggested", rest) : finished);
    await work.put(current);
  }
  const intro = lead("These are the images whose labels teach the model most.");
  return {
    content: h("section.labelling", { onkeydown }, alarm, intro, work.element, keys(key("→"), " skip "), others),
    refresh,
  };
}

let precision = 0.95;

function acceptanceText({ cut, share, more }) {
  if (cut === null)
    return [
      "None can be accepted yet. ",
      more
        ? `About ${count(more, "more check")} might do.`
        : measuredEnough()
          ? "Label more images, or ask for less."
          : "Check some more.",
    ];
  return [
    h("b", `${percent(share)} of the images`),
    ` need no person: those with a confidence of ${cut.toFixed(3)} or more. This holds with 90% confidence.`,
  ];
}

function checkScreen() {
  const work = stage((image, choice) => change("check", { row: image.row, ...choice }));
  const [result, cut] = [h("div"), h("p", { role: "status" })];
  const onchange = ({ target }) => {
    precision = Number(target.value);
    return refresh();
  };
  const choices = [0.8, 0.9, 0.95, 0.98, 0.99].map(
    (value) => new Option(percent(value), value, false, value === precision),
  );

  async function refresh() {
    const { image, acceptance } = await ask("sample", { precision });
    const { measured } = status;
    show(
      result,
      measured
        ? [
            h("h2", `${percent(measured.value)} right`),
            h("p", between(measured), ` (95% interval), from ${count(measured.images, "check")}.`),
          ]
        : [h("h2", "Not measured yet"), h("p", "Fifty checks give a rough figure, and two hundred a good one.")],
    );
    show(cut, acceptanceText(acceptance));
    await work.put(image);
  }
  const content = h(
    "section.labelling",
    lead("Give each random image its true class. The model does not learn from these, so they measure it fairly."),
    work.element,
    keys(),
    h(
      "div.columns",
      card(result),
      card(h("label.row", "Accept labels that are right at least", h("select", { onchange }, choices)), cut),
    ),
  );
  return { content, refresh };
}
