// Each class: source examples beside its most and least confident target images.

function classesSection() {
  const orders = {
    "Largest first": () => 0,
    "Smallest first": (a, b) => (a.count || Infinity) - (b.count || Infinity) || 0,
    "Least confident first": (a, b) => (a.confidence ?? 2) - (b.confidence ?? 2),
    "By name": (a, b) => alphabetical(a.name, b.name),
  };
  const list = h("div");
  const search = h("input", {
    type: "search",
    placeholder: "Find a class",
    "aria-label": "Find a class",
    oninput: update,
  });
  const order = h(
    "select",
    { id: "order", "aria-label": "Order of classes", onchange: update },
    Object.keys(orders).map((name) => h("option", name)),
  );
  function update() {
    const found = data.classes.filter((each) => each.name.toLowerCase().includes(search.value.trim().toLowerCase()));
    show(
      list,
      found.length ? paged(found.sort(orders[order.value]), 8, classCard, "classes") : note("No class has that name."),
    );
  }
  update();
  return [h("div.row.lead", search, order), list];
}

/** A link to the classes that first puts them in one of the orders above. */
function classesLink(order, text) {
  const onclick = () =>
    Object.assign(document.getElementById("order"), { value: order }).dispatchEvent(new Event("change"));
  return h("a", { href: "#classes", onclick }, text);
}

function classCard(each) {
  const confidence = (image) => percent(image.confidence);
  const facts = [
    count(each.count, "target image"),
    each.count > 0 && `${percent(each.confidence)} mean confidence`,
    each.sourceCount ? `${number(each.sourceCount)} in the source` : "learnt from your labels",
  ];
  return card(
    h("div.row", h("h3", each.name), each.absent && h("span.badge", "seems absent"), note(present(facts).join(" · "))),
    each.examples.length + each.sure.length > 0
      ? h(
          "div.strips",
          data.pictures && strip(each.sourceCount ? "Source examples" : "Your examples", imagesAt(each.examples)),
          strip("Target: most confident", imagesAt(each.sure), confidence),
          strip("Target: least confident", imagesAt(each.unsure), confidence),
        )
      : each.count > 0 && note("Only the largest classes have pictures, to keep this file small."),
  );
}
