// The server redraws a form to add a row or show another branch. This keeps what is done meanwhile.
// An item's forms are left to drafts.js.
(() => {
  const isBox = (field) => field.type === "checkbox" || field.type === "radio";
  const isOurs = (elt) => elt.matches("form:not([data-open-item] *)");
  // The fields of the branches that were left, which the server shows again on the way back.
  const left = new Map();
  // While a redraw is under way: its form, the fields typed into since, and a press that has to wait.
  let waiting = null;

  document.addEventListener("htmx:configRequest", ({ detail: { elt, formData } }) => {
    if (!isOurs(elt) || !formData.has(":reshape")) return;
    for (const select of elt.querySelectorAll("[data-sf-branch]")) {
      const shown = formData.get(`${select.name}:shown`);
      if (shown === select.value) continue;
      const branch = `${select.name}:${shown}`;
      left.set(branch, [...formData].filter(([name]) => name.startsWith(`${branch}.`) || name.startsWith(`${branch}:`)));
      for (const [name, value] of left.get(`${select.name}:${select.value}`) ?? []) formData.append(name, value);
    }
  });

  document.addEventListener("htmx:beforeSend", ({ detail: { elt, xhr, requestConfig } }) => {
    // A rehearsal redraws the form too, and Save is often pressed before it is back.
    if (!isOurs(elt) || ![":reshape", "rehearse"].some((name) => requestConfig.formData.has(name))) return;
    const own = (waiting = { form: elt, typed: new Set(), press: null });
    xhr.addEventListener("loadend", () => {
      waiting = null;
      const form = document.getElementById(elt.getAttribute("id"));
      if (form && form !== elt) carryOver(own, form);
    });
  });

  document.addEventListener("input", ({ target }) => waiting && target.form === waiting.form && waiting.typed.add(target));
  document.addEventListener("htmx:beforeSwap", () => waiting && (waiting.focused = document.activeElement));
  document.addEventListener("submit", ({ target, submitter }) => target === waiting?.form && (waiting.press = submitter), true);

  function carryOver({ typed, press, focused }, form) {
    const goesByValue = (old) => isBox(old) || old.type === "submit";
    const successor = (old) => [...form.elements].find((each) => each.name === old.name && each.type === old.type && (!goesByValue(old) || each.value === old.value));
    for (const old of typed) {
      const field = successor(old);
      if (!field) continue;
      Object.assign(field, isBox(old) ? { checked: old.checked } : { value: old.value });
      field.dispatchEvent(new Event("input", { bubbles: true }));
      if (old !== focused) continue;
      field.focus();
      if (old.selectionStart != null) field.setSelectionRange(old.selectionStart, old.selectionEnd);
    }
    if (press) successor(press)?.click();
  }
})();
