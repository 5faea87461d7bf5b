// How elements and numbers are made. Strings only ever become text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const [header, nav, main] = ["header", "nav", "main"].map((tag) => document.querySelector(tag));
const UNKNOWN = "unknown";

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

/** An element, as in h("p.note", {title: "optional attributes"}, "children"). */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return filled(element, children[0]?.constructor === Object ? children.shift() : {}, children);
}

const show = (element, ...children) => element.replaceChildren(...present(children));
const card = (...children) => h("div.card", children);
const note = (...children) => h("p.note", children);
const lead = (...children) => h("p.lead", children);
const link = (place, text) => h("a", { href: `#${place}` }, text);
const button = (text, onclick, style = "") => h(`button.button${style}`, { type: "button", onclick }, text);
const command = (text) =>
  h(
    "code.command",
    text.split(" ").map((word, index) => [index > 0 && " ", h("span", word)]),
  );
const tableRow = ([name, ...cells]) =>
  h(
    "tr",
    h("th", { scope: "row" }, name),
    cells.map((cell) => h("td", cell)),
  );
const table = (rows) => h("table.list", rows.map(tableRow));
const figure = (value, title, detail, tone = "") =>
  card(h("b", { class: tone }, value), h("span", title), note(detail));

const number = new Intl.NumberFormat("en").format;
const alphabetical = new Intl.Collator("en", { numeric: true }).compare;
const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const capital = (text) => text[0].toUpperCase() + text.slice(1);

/** Never rounds "a few" to none, or "nearly all" to all. */
function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share >= 0.995 && share < 1 ? ">99%" : `${Math.round(100 * share)}%`;
}

const between = ({ low, high }) => h("span.number", `${percent(low)} to ${percent(high)}`);

/** The first few names, and a button for the rest. */
function some(names, most = 6) {
  const all = () => element.replaceChildren(names.join(", "));
  const more = names.length > most && [" and ", button(`${number(names.length - most)} more`, all, ".plain")];
  const element = h("span", names.slice(0, most).join(", "), more);
  return element;
}

/** A list that shows `step` items, and more on request. */
function paged(items, step, make, noun) {
  const list = h("div");
  const more = button("", () => {
    const first = list.children.length;
    extend(40);
    list.children[first].tabIndex = -1;
    list.children[first].focus({ preventScroll: true });
  });
  function extend(by) {
    list.append(...items.slice(list.children.length, list.children.length + by).map(make));
    more.textContent = `Show more ${noun} (${number(items.length - list.children.length)} left)`;
    more.hidden = list.children.length === items.length;
  }
  extend(step);
  return h("div", list, more);
}
