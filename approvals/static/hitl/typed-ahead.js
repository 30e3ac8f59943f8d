// A form is replaced by the answer to its post. What was typed in the meantime moves to the new one.
(() => {
  const isBox = (field) => field.type === "checkbox" || field.type === "radio";
  const fieldsOf = (form) => [...form.querySelectorAll("textarea, select, input:not([type=hidden], [type=file])")];
  const nameOf = (field) => (isBox(field) ? `${field.name} ${field.value}` : field.name);
  const valueOf = (field) => (isBox(field) ? field.checked : field.value);
  const posted = new WeakMap();
  let leaving = null;

  document.addEventListener("htmx:beforeRequest", ({ target }) => {
    if (target.matches("form[id]")) posted.set(target, new Map(fieldsOf(target).map((field) => [field, valueOf(field)])));
  });

  document.addEventListener("htmx:beforeSwap", ({ detail: { target, shouldSwap } }) => {
    if (!shouldSwap || !posted.has(target)) return;
    const typed = [...posted.get(target)].filter(([field, sent]) => valueOf(field) !== sent);
    leaving = { form: target, typed, focused: document.activeElement, caret: document.activeElement.selectionStart };
  });

  // On the window, this follows the scripts that move the focus to a fault.
  addEventListener("htmx:afterSettle", ({ target }) => {
    if (!leaving || leaving.form.isConnected || target.getAttribute("id") !== leaving.form.getAttribute("id")) return;
    const { typed, focused, caret } = leaving;
    leaving = null;
    for (const [old, sent] of typed) {
      const field = fieldsOf(target).find((each) => nameOf(each) === nameOf(old));
      if (!field) continue;
      // A box that comes back empty has had its message taken, which must not be sent twice.
      const taken = !isBox(old) && !field.value && old.value.startsWith(sent) ? sent.length : 0;
      if (isBox(old)) field.checked = old.checked;
      else field.value = old.value.slice(taken);
      field.dispatchEvent(new Event("input", { bubbles: true }));
      if (old !== focused) continue;
      field.focus();
      if (caret >= taken && field.selectionStart !== null) field.setSelectionRange(caret - taken, caret - taken);
    }
    if (target.matches(".composer") && !target.querySelector("[role=alert]")) target.querySelector("textarea").focus();
  });
})();
