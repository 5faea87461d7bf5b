// What the user has said, kept in the browser's storage, and its CSV files.

const STORAGE_KEY = `unida:${data.id}`;
const taught = new Map(data.taught);
const edits = {
  images: new Map(), // path to label; an empty one keeps the image out of the file
  groups: new Map(), // group to name
  spot: new Map(), // path to true label. Kept apart: corrections are not a random sample
};
let editsAreKept = true;

function loadEdits() {
  try {
    const saved = JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? {};
    for (const kind of Object.keys(edits)) edits[kind] = new Map(saved[kind]);
  } catch {
    editsAreKept = false;
  }
}

function saveEdits() {
  try {
    const saved = Object.entries(edits).map(([kind, entries]) => [kind, [...entries]]);
    localStorage.setItem(STORAGE_KEY, JSON.stringify(Object.fromEntries(saved)));
  } catch {
    editsAreKept = false;
  }
  dispatchEvent(new Event("edited"));
}

/** Record one edit; null takes it back. */
function edit(kind, key, value) {
  if (value === null) edits[kind].delete(key);
  else edits[kind].set(key, value);
  saveEdits();
}

/** Call `update` now and after every edit. */
function watch(update) {
  addEventListener("edited", update);
  update();
}

// A group's name goes only to the typical images that the user saw, never to the unseen rest.
const groupOf = new Map(
  data.unknown.groups.flatMap((group) => group.typical.map((index) => [data.images[index].path, group.name])),
);

const labelOf = (path) => edits.images.get(path) ?? taught.get(path) ?? edits.groups.get(groupOf.get(path)) ?? "";

function labelRows() {
  const paths = new Set([...taught.keys(), ...groupOf.keys(), ...edits.images.keys()]);
  return [...paths].map((path) => [path, labelOf(path)]).filter(([, label]) => label);
}

/** A typed name as unida will read it: one that differs from a class only in case or spacing is that class. */
function spelt(typed) {
  const loosely = (name) => name.toLowerCase().replace(/(.)[\s_-]+/g, "$1");
  const name = typed.normalize().trim();
  const names = [...classNames, UNKNOWN];
  return names.includes(name) ? name : (names.find((each) => loosely(each) === loosely(name)) ?? name);
}

function labelKind(label) {
  if (label === UNKNOWN) return "none of your classes";
  return classNames.includes(label) ? "one of your classes" : "new class";
}

function download(name, rows) {
  // The apostrophe stops a spreadsheet from running the cell; unida's readers take it off.
  const cell = (text) => `"${(/^'*[=+\-@\t\r]/.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
  const lines = ["path,label", ...rows.map((row) => row.map(cell).join(","))];
  const href = URL.createObjectURL(new Blob([lines.join("\r\n"), "\r\n"], { type: "text/csv" }));
  h("a", { href, download: name }).click();
}

loadEdits();
addEventListener("storage", () => {
  // another tab has this report open
  loadEdits();
  dispatchEvent(new Event("edited"));
});
