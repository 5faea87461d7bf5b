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
  let queue = [];
  const labelled = []; // so that an undo brings its image back
  const skip = () => {
    skipped.push(...queue.splice(0, 1).map((image) => image.row));
    return refresh();
  };
  const work = stage(
    async (image, choice) => {
      await change("label", { rows: [image.row], ...choice });
      labelled.push(image.row);
    },
    button("Skip", skip),
  );
  const [alarm, upcoming] = [h("p.alarm"), h("div.upcoming")];
  const onkeydown = (event) => event.key === "ArrowRight" && !isTyping(event) && !saving && skip();

  async function refresh() {
    const waiting = await ask("images", { rows: [...labelled.slice(-1), ...queue.map((image) => image.row)] });
    if (labelled.length && !waiting[0].yours) labelled.pop();
    const open = waiting.filter((image) => !image.yours && !skipped.includes(image.row));
    queue = [...new Map(open.map((image) => [image.row, image])).values()];
    if (!queue.length) queue = await ask("suggest", { skipped });
    show(alarm, status.alarm);
    show(
      upcoming,
      queue.length
        ? strip("Coming up", queue.slice(1))
        : card(h("p", "No image is left to suggest. ", link("finish", "Finish"), ".")),
    );
    await work.put(queue[0]);
    if (queue[1]) picture(queue[1], "large"); // fetched while the user looks at this one
  }
  const intro = lead("These are the images whose labels teach the model most.");
  return {
    content: h("section.labelling", { onkeydown }, alarm, intro, work.element, keys(key("→"), " skip "), upcoming),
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
