// Rows of pictures. A row is one stop for the Tab key, and the arrow keys move inside it.

const tileImages = new WeakMap();

function tile(image, caption) {
  if (image.source) return h("div.tile", picture(image));
  const element = h(
    "button.tile",
    { type: "button", title: image.path, onclick: () => correct(image) },
    picture(image),
    h("span.caption"),
  );
  tileImages.set(element, { image, caption: caption(image) });
  markTile(element);
  return element;
}

function markTile(element) {
  const { image, caption } = tileImages.get(element);
  const label = labelOf(image.path);
  element.classList.toggle("labelled", Boolean(label));
  element.lastChild.textContent = label ? `✎ ${label}` : caption;
}

function gallery(images, caption) {
  const tiles = images.map((image) => tile(image, caption));
  const stops = tiles.filter((each) => tileImages.has(each));
  const enterAt = (chosen) =>
    stops.forEach((each) => {
      each.tabIndex = each === chosen ? 0 : -1;
    });
  const onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    stops[stops.indexOf(event.target) + step]?.focus();
  };
  enterAt(stops[0]);
  return h("div.gallery", { onkeydown, onfocusin: (event) => enterAt(event.target) }, tiles);
}

const imagesAt = (indices) => indices.map((index) => data.images[index]);

function strip(title, images, caption) {
  return h("div", images.length > 0 && [h("h4", title), gallery(images, caption)]);
}

watch(() => document.querySelectorAll("button.tile").forEach(markTile));
