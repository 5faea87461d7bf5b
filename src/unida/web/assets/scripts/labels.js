// The user's labels: what they come to, their file, and the command that learns from it.

function labelsSection() {
  const save = () => button("Download labels.csv", () => download("labels.csv", labelRows()), ".primary");
  const clear = button("Clear my edits", () => {
    if (!confirm("Forget the group names and corrections made on this page?")) return;
    edits.images.clear();
    edits.groups.clear();
    saveEdits();
  });
  const [overview, saveHere, tally] = [h("div"), save(), link("labels")];
  const tray = h("aside.tray.row", { "aria-label": "Your labels" }, tally, save());
  document.body.append(tray);
  watch(() => {
    const rows = labelRows();
    const edited = edits.images.size + edits.groups.size > 0;
    saveHere.disabled = !rows.length;
    clear.disabled = !edited;
    tray.hidden = !edited || !rows.length;
    tally.textContent = count(rows.length, "label");
    show(
      overview,
      rows.length ? labelsTable(rows) : h("p", "Nothing yet. Click any target image on this page to label it."),
      !editsAreKept &&
        h("p.unknown", "This browser does not let the page keep your edits. Download them before you leave."),
    );
  });
  return card(
    overview,
    data.taughtCount > 0 &&
      note(
        taught.size
          ? `The file includes the ${count(taught.size, "label")} that this run was taught, and replaces the last.`
          : `This run was taught ${count(data.taughtCount, "label")}, too many to hold here: add these to that file.`,
      ),
    h("div.row", saveHere, clear),
    note("Then repeat your ", h("code", "unida adapt"), " command with this added:"),
    command("--labels labels.csv --overwrite"),
  );
}

function labelsTable(rows) {
  const sizes = new Map();
  for (const [, label] of rows) sizes.set(label, (sizes.get(label) ?? 0) + 1);
  return table([...sizes].map(([label, size]) => [label, count(size, "image"), h("span.badge", labelKind(label))]));
}
