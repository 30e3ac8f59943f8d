// Keeps what is typed into an item, in this tab, for this person and this version of the item.
(() => {
  const ROOT = "hitl.draft:";
  const OWN = `${ROOT}${document.body.dataset.user}:`;
  const item = () => document.querySelector("[data-open-item]");
  const keyOf = ({ dataset }) => `${OWN}${dataset.openItem}:${dataset.version}`;
  const isBox = (field) => field.type === "checkbox" || field.type === "radio";
  let storage;
  try {
    storage = sessionStorage;
  } catch {
    return;
  }
  const keys = (prefix) => Object.keys(storage).filter((key) => key.startsWith(prefix));
  const forget = (prefix) => keys(prefix).forEach((key) => storage.removeItem(key));
  const read = (key) => JSON.parse(storage.getItem(key));

  function write(key, draft) {
    try {
      storage.setItem(key, JSON.stringify(draft));
    } catch {
      // Storage is full. An older draft would be worse than none.
      storage.removeItem(key);
    }
  }

  const holdsChanges = () => hitl.changedForms().length > 0 || Boolean(item().querySelector(".comment textarea")?.value.trim());
  hitl.hasDraft = (id) => keys(`${OWN}${id}:`).some((key) => read(key).changed);

  // What else a page keeps for this person, and that must go when they sign out.
  hitl.kept = {
    read: (name) => read(`${OWN}${name}`),
    write: (name, value) => (value.length ? write(`${OWN}${name}`, value) : storage.removeItem(`${OWN}${name}`)),
  };

  // A confirmation is given afresh each time, and a secret is never stored.
  const isKept = (field) =>
    field.name && !["confirmed", "to"].includes(field.name) && field.matches("textarea, select, input:not([type=hidden], [type=password], [type=file])");
  const nameOf = (field) => (field.name === "comment" ? "comment" : [field.form?.getAttribute("id"), field.name, isBox(field) ? field.value : ""].join(" "));
  const valueOf = (field) => (isBox(field) ? field.checked : field.multiple ? [...field.selectedOptions].map(({ value }) => value) : field.value);

  function setValue(field, value) {
    if (isBox(field)) field.checked = value;
    else if (field.multiple) for (const option of field.options) option.selected = value.includes(option.value);
    else field.value = value;
  }

  // Which rows and branches a form has. Only the server can draw them.
  const SHAPERS = "input[type=hidden][name$=':rows'], select[data-sf-branch]";
  const drawn = ({ form, name, value }) => [name, form.elements[`${name}:shown`]?.value ?? value];
  const shapeOf = (form) => Object.fromEntries([...form.querySelectorAll(SHAPERS)].map(drawn));

  function keepShape(form) {
    const [id, draft] = [form.getAttribute("id"), read(keyOf(item())) ?? { fields: {} }];
    // A new row may get the name of one that was removed, and must not get its text.
    const present = new Set([...form.elements].filter(isKept).map(nameOf));
    for (const name of Object.keys(draft.fields)) if (name.startsWith(`${id} `) && !present.has(name)) delete draft.fields[name];
    write(keyOf(item()), { ...draft, open: id, changed: holdsChanges(), shapes: { ...draft.shapes, [id]: shapeOf(form) } });
  }

  // One form at a time, since an item sends no second post while one is under way.
  function restoreShape({ shapes = {}, open }) {
    for (const [id, shape] of Object.entries(shapes)) {
      const form = document.getElementById(id);
      if (!form?.querySelector(SHAPERS) || JSON.stringify(shapeOf(form)) === JSON.stringify(shape)) continue;
      if (id === open) form.closest(".choice").open = true;
      const values = { ...shape, ":reshape": "restore" };
      // A failure has its own notice, and leaves the draft as it is.
      return htmx.ajax("post", form.getAttribute("hx-post"), { source: form, values }).catch(() => {});
    }
  }

  document.addEventListener("input", ({ target }) => {
    if (!item()?.contains(target) || !isKept(target)) return;
    const draft = read(keyOf(item())) ?? { fields: {} };
    const group = target.type === "radio" ? [...target.form.elements].filter(({ name }) => name === target.name) : [target];
    for (const field of group) draft.fields[nameOf(field)] = valueOf(field);
    if (target.closest(".choice")) draft.open = target.form.getAttribute("id");
    draft.changed = holdsChanges();
    write(keyOf(item()), draft);
  });

  function restore() {
    if (!item()) return;
    const key = keyOf(item());
    // Text follows an item to its next version only for someone who was told of the change.
    for (const earlier of keys(`${OWN}${item().dataset.openItem}:`).filter((each) => each !== key)) {
      if (read(earlier).told) write(key, { ...read(earlier), told: false });
      storage.removeItem(earlier);
    }
    const draft = read(key);
    if (!draft) return;
    const changed = [...item().querySelectorAll("[name]")].filter(
      (field) => isKept(field) && Object.hasOwn(draft.fields, nameOf(field)) && String(valueOf(field)) !== String(draft.fields[nameOf(field)]),
    );
    for (const field of changed) setValue(field, draft.fields[nameOf(field)]);
    for (const field of changed) field.dispatchEvent(new Event("input", { bubbles: true }));
    write(key, draft);
    const fold = draft.open && changed.some((field) => field.form?.getAttribute("id") === draft.open) && document.getElementById(draft.open).closest(".choice");
    if (fold) fold.open = true;
    // Once the post that brought this form has ended, which may be an undo.
    const reshape = () => queueMicrotask(() => restoreShape(draft));
    if (hitl.pane?.isAnswering()) document.addEventListener("pane:answered", reshape, { once: true });
    else reshape();
  }

  function amend(change) {
    const draft = item() && read(keyOf(item()));
    if (!draft) return;
    change(draft);
    write(keyOf(item()), draft);
  }

  document.addEventListener("live:updated", () => document.querySelector("[data-changed]") && amend((draft) => (draft.told = true)));
  document.addEventListener("htmx:afterSettle", ({ target }) => {
    const reshaped = target.matches(".choice > form") && target.querySelector(SHAPERS) && item();
    if (reshaped) keepShape(target);
    if (reshaped || target.id === "pane") restore();
    if (target.id === "discuss") {
      amend((draft) => {
        delete draft.fields["discuss text "];
        draft.changed = holdsChanges();
      });
    }
  });

  // An answer's draft leaves the storage, but comes back with an undo on this page.
  const sent = new Map();

  function putAside(id) {
    const [key] = keys(`${OWN}${id}:`);
    sent.set(id, key && read(key));
    forget(`${OWN}${id}:`);
  }

  document.addEventListener("item:answered", ({ detail }) => putAside(detail.id));
  document.addEventListener("bulk:answered", ({ detail }) => detail.ids.forEach(putAside));
  document.addEventListener("item:undone", ({ detail }) => {
    for (const id of detail.ids.filter((each) => sent.get(each))) write(`${OWN}${id}:undone`, { ...sent.get(id), told: true });
  });

  // Each tab has storage of its own, so the others must be told of a sign-out.
  const tabs = new BroadcastChannel("hitl.signed-out");
  tabs.onmessage = () => {
    document.body.classList.add("drafts-gone");
    forget(ROOT);
  };
  document.addEventListener("submit", ({ target }) => {
    if (!target.matches("[data-signs-out]")) return;
    forget(ROOT);
    tabs.postMessage("");
  });

  for (const key of keys(ROOT)) if (!key.startsWith(OWN)) storage.removeItem(key);
  // By then the other scripts listen, and mark the restored fields as changed.
  document.addEventListener("DOMContentLoaded", restore);
})();
