// Talking to the server. Every address is relative, and so carries the key.

let status = data; // the server's last word on the run
let screen = {}; // what is on show; its `refresh` runs after every change

const pictureAddress = (image, size) =>
  data.pictures && (image.src ?? `pictures/${image.side}/${image.row}/${size}`);

async function ask(question, details = {}) {
  const stopped = "The app has stopped. Start unida review again, and open its new address.";
  const response = await fetch(`api/${question}`, { method: "POST", body: JSON.stringify(details) }).catch(() => {
    throw new Error(stopped);
  });
  if (!response.ok) throw new Error(response.status === 403 ? stopped : await response.text());
  return response.json();
}

/** Wrap a question so that an answer which a later one has overtaken is null. */
function latest(question) {
  let asked = 0;
  return async (details) => {
    const turn = ++asked;
    const answer = await ask(question, details);
    return turn === asked ? answer : null;
  };
}

const message = h("div.message", { role: "status" });
const say = (...children) => show(message, children);
addEventListener("unhandledrejection", ({ reason }) => say(h("b.bad", reason.message)));

let saving = 0;

/** Make a change. The server answers once it is on disk, and only then does the page say so. */
async function change(question, details) {
  say(["rename", "drop"].includes(question) ? "Fitting the model again…" : "Saving…");
  main.ariaBusy = ++saving > 0;
  try {
    const {
      done,
      changed,
      examples,
      status: next,
    } = await ask(question, details).catch((error) => {
      throw new Error(`Not saved. ${error.message}`);
    });
    const onclick = ({ target }) => target.hash === location.hash && route();
    const others = changed
      ? h("a", { href: "#browse?show=changed", onclick }, `${count(changed, "other image")} changed`)
      : "No other image changed";
    const few =
      data.pictures &&
      h(
        "span.few",
        examples.map((each) => picture(each)),
      );
    say(h("span", h("b", done), question !== "check" && [". ", others], "."), few);
    await adopt(next);
  } finally {
    main.ariaBusy = --saving > 0;
  }
}

/** A handful of checks says less than the model's own estimate. */
const measuredEnough = () => status.measured?.images >= 20 && status.measured;

const tally = h("span.tally");
const undo = () => status.undo && !saving && change("undo", { version: status.version });
const undoButton = button("Undo", undo);

async function adopt(next) {
  status = next;
  const accuracy = measuredEnough() || status.expected;
  show(
    tally,
    count(status.labelled, "label"),
    ` · ${number(status.unknown)} unknown`,
    [` · ${measuredEnough() ? "measured" : "expected"} `, h("b", percent(accuracy.value))],
    [" right (", between(accuracy), ")"],
  );
  undoButton.disabled = !status.undo;
  undoButton.title = status.undo ? `Undo (Ctrl+Z): ${status.undo}` : "";
  await screen.refresh?.();
}

/** Catch up with what another tab did. */
async function catchUp() {
  const next = await ask("status");
  if (!saving && next.version > status.version) await adopt(next);
}

/** A long name may break after an underscore. */
const breakable = (name) => name.split(/(?<=_)/).map((part) => [part, h("wbr")]);
const key = (text) => h("kbd", text);
const isTyping = ({ target }) => target.matches("input") && target.value !== "";

function dialog(style, ...children) {
  const close = h(
    "button.button.close",
    { type: "button", "aria-label": "Close", onclick: () => element.close() },
    "×",
  );
  const element = h(`dialog${style}`, { onclose: () => element.remove() }, children, close);
  document.body.append(element);
  element.showModal();
  return element;
}
