// The spot check: random images to confirm or correct, and the accuracy that they suggest.

const SPOT_PAGE = 10;

function spotSection() {
  const images = imagesAt(data.spot);
  if (!images.length) return note("Every image was taught, so none is left to check.");
  const status = h("p.grow", { role: "status" });
  const save = button("Download spot-check.csv", () => download("spot-check.csv", [...edits.spot]), ".primary");
  const cards = images.map(spotCard);
  const [earlier, later, place] = [button("Previous", () => turn(-1)), button("Next", () => turn(1)), h("span.note")];
  const unanswered = images.findIndex((image) => !edits.spot.has(image.path));
  let page = Math.floor(Math.max(0, unanswered) / SPOT_PAGE);
  function turn(by) {
    page += by;
    cards.forEach((each, index) => {
      each.hidden = Math.floor(index / SPOT_PAGE) !== page;
    });
    [earlier.disabled, later.disabled] = [page === 0, (page + 1) * SPOT_PAGE >= cards.length];
    place.textContent = `Page ${page + 1} of ${Math.ceil(cards.length / SPOT_PAGE)}`;
    if (by) cards[page * SPOT_PAGE].querySelector("button").focus();
  }
  turn(0);
  watch(() => {
    const checked = images.filter((image) => edits.spot.has(image.path));
    const right = checked.filter((image) => isRight(image, edits.spot.get(image.path))).length;
    save.disabled = !checked.length;
    show(
      status,
      h("b", `${checked.length} of ${images.length} checked`),
      checked.length > 0 && [
        `, ${right} right. The accuracy is probably between `,
        h(
          "b",
          wilson(right / checked.length, checked.length)
            .map(percent)
            .join(" and "),
        ),
        " (95% confidence interval).",
      ],
    );
  });
  return card(
    note(h("b", "Your classes: "), some(classNames, 40), "."),
    h("div.checks", cards),
    h("div.row", earlier, later, place),
    h("div.row", status, save),
    note(
      "For every metric, give that file to the command below; RUN is this report's folder. These answers only ",
      "measure the model, and are not part of the labels that teach it.",
    ),
    command("unida evaluate RUN spot-check.csv"),
  );
}

/** As in `unida evaluate`: unknown is right for anything that is not one of the classes. */
const isRight = (image, truth) => image.label === (classNames.includes(truth) ? truth : UNKNOWN);

function wilson(share, size, z = 1.96) {
  const spread = z * Math.sqrt((share * (1 - share)) / size + z ** 2 / (4 * size ** 2));
  return [-spread, spread].map((each) => +((share + z ** 2 / (2 * size) + each) / (1 + z ** 2 / size)).toFixed(9));
}

function spotCard(image) {
  const answer = (truth) => edit("spot", image.path, truth);
  const right = button("Right", () => answer(element.classList.contains("right") ? null : image.label));
  const wrong = button("Wrong", () => askLabel(image, edits.spot.get(image.path) ?? "", answer));
  const caption = h("p");
  const element = h(
    "div.check",
    { role: "group", "aria-label": `${image.path}: ${image.label}`, title: image.path },
    picture(image),
    caption,
    h("div.row", right, wrong),
  );
  watch(() => {
    const truth = edits.spot.get(image.path);
    const verdict = truth === undefined ? "" : isRight(image, truth) ? "right" : "wrong";
    element.className = `check ${verdict}`;
    right.setAttribute("aria-pressed", verdict === "right");
    wrong.setAttribute("aria-pressed", verdict === "wrong");
    show(caption, h(`span.${tone(image.label)}`, image.label), truth && truth !== image.label && ` → ${truth}`);
  });
  return element;
}
