// The frame around the screens.

const SCREENS = {
  next: ["Next up", nextScreen],
  browse: ["Browse", browseScreen],
  classes: ["Classes", classesScreen],
  check: ["Check", checkScreen],
  finish: ["Finish", finishScreen],
};

async function route() {
  const [place, query] = location.hash.slice(1).split("?");
  const name = Object.hasOwn(SCREENS, place) ? place : "next";
  for (const each of nav.children) each.setAttribute("aria-current", each.hash === `#${name}`);
  screen = SCREENS[name][1](Object.fromEntries(new URLSearchParams(query)));
  show(main, data.notice && h("p.notice", data.notice), screen.content);
  main.scrollTop = 0;
  screen.focus?.focus();
  await adopt(status);
}

addEventListener("keydown", (event) => {
  if (event.key !== "z" || !(event.ctrlKey || event.metaKey) || isTyping(event)) return;
  event.preventDefault();
  undo();
});
addEventListener("hashchange", route);
addEventListener("focus", catchUp);
setInterval(() => document.hidden || catchUp(), 3000);

document.title = `${data.title} · unida review`;
show(
  nav,
  Object.entries(SCREENS).map(([name, [title]]) => link(name, title)),
);
header.append(tally);
document.body.append(h("footer", message, undoButton));
say(h("span.note", "Each label is saved as you give it."));
route();
