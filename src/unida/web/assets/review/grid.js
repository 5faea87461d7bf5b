// A grid of any number of images, of which only those in sight exist, and the selection in it.

const [TILE, CAPTION, GAP] = [140, 33, 8];
const [AT_ONCE, KEPT] = [20, 2000]; // pictures in a request, and in memory
const WAITING = "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>";

function grid(onselect, open) {
  let [rows, cursor, anchor, across, width] = [[], 0, 0, 1, TILE];
  const [selected, tiles, details, jpegs] = [new Set(), new Map(), new Map(), new Map()];
  let fetching = false;
  const describe = latest("images");
  const sheet = h("div.sheet");
  const roles = { tabindex: 0, role: "listbox", "aria-label": "Images", "aria-multiselectable": true };
  const element = h("div.grid", { ...roles, onscroll: draw, onkeydown }, sheet);
  const height = () => width + CAPTION;
  new ResizeObserver(draw).observe(element);

  async function draw() {
    across = Math.max(3, Math.floor(sheet.clientWidth / TILE));
    width = sheet.clientWidth / across;
    sheet.style.height = `${Math.ceil(rows.length / across) * height()}px`;
    const first = Math.max(0, Math.floor(element.scrollTop / height())) * across;
    const visible = rows.slice(first, first + (Math.ceil(element.clientHeight / height()) + 1) * across);
    fetchPictures(rows.slice(first, first + 2 * visible.length));
    const missing = visible.filter((row) => !details.has(row));
    if (missing.length) {
      const images = await describe({ rows: missing });
      images?.forEach((image) => details.set(image.row, image));
      return images && draw();
    }
    for (const [row, each] of tiles) if (!visible.includes(row) && tiles.delete(row)) each.remove();
    visible.forEach((row, offset) => place(details.get(row), first + offset));
    element.setAttribute("aria-activedescendant", `image-${rows[cursor]}`);
  }

  /** Those in sight and then the next page's, one request at a time, so that none piles up behind a fast scroll. */
  async function fetchPictures(wanted) {
    const missing = wanted.filter((row) => !jpegs.has(row)).slice(0, AT_ONCE);
    if (fetching || !missing.length || !data.pictures) return;
    fetching = true;
    const found = await fetch(`tiles/${missing}`)
      .then((response) => response.json())
      .catch(() => []);
    fetching = false;
    missing.forEach((row, index) => jpegs.set(row, found[index] ?? ""));
    for (const row of jpegs.keys()) if (jpegs.size > KEPT) jpegs.delete(row);
    draw();
  }

  function place(image, index) {
    const { row } = image;
    if (!tiles.has(row)) {
      const onclick = (event) => move(rows.indexOf(row), event.shiftKey ? "range" : "toggle");
      const attributes = { id: `image-${row}`, role: "option", onclick, ondblclick: () => open(rows.indexOf(row)) };
      tiles.set(row, sheet.appendChild(filled(tile({ ...image, src: WAITING }), attributes, [])));
    }
    const each = tiles.get(row);
    if (jpegs.has(row) && each.firstChild.getAttribute("src") === WAITING)
      each.firstChild.src = `data:image/jpeg;base64,${jpegs.get(row)}`;
    const [x, y] = [(index % across) * width + GAP / 2, Math.floor(index / across) * height() + GAP / 2];
    each.style.cssText = `left: ${x}px; top: ${y}px; width: ${width - GAP}px`;
    each.setAttribute("aria-selected", selected.has(row));
    each.classList.toggle("cursor", index === cursor);
    each.classList.toggle("yours", image.yours);
    const mark = image.yours ? "✓" : certainty(image);
    if (each.lastChild.textContent === image.label + mark) return; // replacing it would swallow a double click
    show(each.lastChild, h(image.label === UNKNOWN ? "b.unknown" : "b", breakable(image.label)), h("span", mark));
  }

  function select(chosen) {
    selected.clear();
    chosen.forEach((row) => selected.add(row));
    onselect(selected.size);
    return draw();
  }

  function move(index, selecting) {
    const span = () => rows.slice(Math.min(anchor, cursor), Math.max(anchor, cursor) + 1);
    if (!rows.length) return;
    if (selecting === "range") span().forEach((row) => selected.delete(row));
    cursor = Math.min(Math.max(index, 0), rows.length - 1);
    if (selecting === "range") span().forEach((row) => selected.add(row));
    else anchor = cursor;
    if (selecting === "toggle" && !selected.delete(rows[cursor])) selected.add(rows[cursor]);
    onselect(selected.size);
    draw();
  }

  function onkeydown(event) {
    const page = across * Math.max(1, Math.floor(element.clientHeight / height()));
    const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across, PageUp: -page, PageDown: page };
    const step = { ...steps, Home: -rows.length, End: rows.length }[event.key];
    if (step && !event.altKey) {
      move(cursor + step, event.shiftKey && "range");
      const top = Math.floor(cursor / across) * height();
      element.scrollTop = Math.min(top, Math.max(element.scrollTop, top + height() - element.clientHeight));
    } else if (event.key === " ") move(cursor, "toggle");
    else if (event.key === "Enter" && rows.length) open(cursor);
    else if (event.key === "a" && (event.ctrlKey || event.metaKey)) select(rows);
    else if (event.key === "Escape") select([]);
    else return;
    event.preventDefault();
  }

  /** Show other rows. After a label, those that remain keep their order, so that the user keeps their place. */
  function fill(found, inPlace) {
    const [before, now] = [new Set(inPlace ? rows : []), new Set(found)];
    rows = [...[...before].filter((row) => now.has(row)), ...found.filter((row) => !before.has(row))];
    if (!inPlace) element.scrollTop = cursor = 0;
    anchor = cursor = Math.max(0, Math.min(cursor, rows.length - 1));
    details.clear();
    return select(inPlace ? [...selected].filter((row) => now.has(row)) : []);
  }

  const chosen = () => (selected.size ? [...selected] : rows.slice(cursor, cursor + 1));
  return { element, fill, select, chosen, rows: () => rows, cursor: () => cursor };
}
