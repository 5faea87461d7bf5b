// The 2-D map of both domains.

const mapName = (image) => (image.group ? `Group ${image.group}` : image.label);

function mapSection() {
  const points = data.map.map(([index, across, down]) => ({ image: data.images[index], across, down }));
  const names = [...new Set(points.map((point) => mapName(point.image)))];
  const chosen = h(
    "select",
    { "aria-label": "Highlight on the map", onchange: () => map.redraw() },
    h("option", { value: "" }, "Highlight a class…"),
    names.sort(alphabetical).map((value) => h("option", { value }, value)),
  );
  const ring = svg("circle", { class: "ring", r: 0 });
  const map = chart("Map of source and target images", 560, (width, height) => {
    points.forEach((point) =>
      Object.assign(point, { x: 12 + point.across * (width - 24), y: 30 + point.down * (height - 42) }),
    );
    const marks = points.map((point) => mapMark(point, chosen.value, width < 600 ? 2.5 : 3.5));
    return [marks, islandNames(points, chosen.value ? [chosen.value] : names, width), ring];
  });
  explorable(map.element, points, ring);
  const shown = points.filter((point) => !point.image.source).length;
  return card(
    h(
      "div.row",
      h("div.grow", legend(["source", "Source"], ["known", "Target, given a class"], ["unknown", "Target, unknown"])),
      chosen,
    ),
    map.element,
    note(
      shown < data.target.count ? `A random ${shown} of the ${number(data.target.count)}` : `All ${shown}`,
      ` target images, and ${points.length - shown} source images, whose names are grey. `,
      "Point at a mark or use the arrow keys to see its image; click or press Enter to label it.",
    ),
  );
}

function mapMark({ image, x, y }, highlighted, r) {
  const style = `mark ${image.source ? "source" : tone(image.label)}`;
  const common = {
    class: highlighted && mapName(image) !== highlighted ? `${style} faded` : style,
    "fill-opacity": 0.75,
  };
  return image.source
    ? svg("rect", { ...common, x: x - r, y: y - r, width: 2 * r, height: 2 * r })
    : svg("circle", { ...common, cx: x, cy: y, r });
}

const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
const least = (items, cost) => items.map((item) => [cost(item), item]).sort((a, b) => a[0] - b[0])[0]?.[1];

/** Each name above the middle of its images in each domain, largest first, unless it would cover another. */
function islandNames(points, names, width) {
  const islands = names
    .filter((name) => name !== UNKNOWN)
    .flatMap((name) =>
      [false, true].map((source) => ({
        name,
        source,
        members: points.filter(({ image }) => mapName(image) === name && Boolean(image.source) === source),
      })),
    )
    .filter(({ members }) => members.length > (names.length > 1 ? 2 : 0))
    .sort((a, b) => b.members.length - a.members.length);
  const placed = [];
  for (const { name, source, members } of islands.slice(0, 60)) {
    const middle = least(members, (point) => sum(members.map((other) => apart(point, other))));
    const text = name.length > 22 ? `${name.slice(0, 21)}…` : name;
    const half = 3.6 * text.length;
    const top = Math.min(...members.filter((point) => apart(point, middle) < 30).map((point) => point.y));
    const spot = { text, half, source, x: Math.min(Math.max(middle.x, half), width - half), y: top - 9 };
    if (placed.every((other) => Math.abs(other.x - spot.x) > other.half + half || Math.abs(other.y - spot.y) > 14)) {
      placed.push(spot);
    }
  }
  return placed.map(({ text, source, x, y }) =>
    svg("text", { class: source ? "name source" : "name", x, y, "text-anchor": "middle" }, text),
  );
}

/** Show the image nearest to the pointer, or the one that the arrow keys lead to. */
function explorable(element, points, ring) {
  const tip = h("div.card.tip", { hidden: "", role: "status" });
  let current;
  function visit(point) {
    current = point;
    tip.hidden = !point;
    filled(ring, point ? { cx: point.x, cy: point.y, r: 7 } : { r: 0 }, []);
    if (!point) return;
    const { image, x, y } = point;
    show(tip, image.jpeg && picture(image), h("b", mapName(image)), note(image.path ?? "source example"));
    tip.style.left = `${x < element.clientWidth / 2 ? x + 14 : x - 164}px`;
    tip.style.top = `${Math.max(0, Math.min(y - 60, element.clientHeight - tip.offsetHeight))}px`;
  }
  function onpointermove(event) {
    const box = element.getBoundingClientRect();
    const pointer = { x: event.clientX - box.left, y: event.clientY - box.top };
    visit(
      least(
        points.filter((point) => apart(point, pointer) < 24),
        (point) => apart(point, pointer),
      ),
    );
  }
  const open = () => current && !current.image.source && correct(current.image);
  function onkeydown(event) {
    const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!way && event.key !== "Enter") return;
    event.preventDefault();
    if (!way) return open();
    const from = current ?? { x: element.clientWidth / 2, y: element.clientHeight / 2 };
    const ahead = points.filter(
      (point) => (point.x - from.x) * way[0] + (point.y - from.y) * way[1] > apart(point, from) / 2,
    );
    visit(least(ahead, (point) => apart(point, from)) ?? current);
  }
  const onclick = (event) => {
    onpointermove(event);
    open();
  };
  const leave = () => visit();
  const about = { tabindex: 0, role: "application", "aria-label": "Map. The arrow keys move between images." };
  filled(element, { ...about, onpointermove, onclick, onkeydown, onpointerleave: leave, onblur: leave }, [tip]);
}
