// Adds to forms that work without it. Forms arrive by htmx swaps, so the document does the listening.
(() => {
  const isBox = (control) => control.type === "checkbox" || control.type === "radio";

  function markChange(control) {
    const field = control.closest("[data-sf-editing] .sf-field");
    if (!field) return;
    const controls = [...field.querySelectorAll("input:not([type=hidden]), select, textarea")];
    const now = controls.filter((each) => !isBox(each) || each.checked).map((each) => each.value);
    const { sfOriginal } = field.dataset;
    const before = sfOriginal ? JSON.parse(sfOriginal) : [control.defaultValue];
    const key = (values) => JSON.stringify(values.filter(Boolean));
    const changed = key(now) !== key(before);
    field.classList.toggle("sf-changed", changed);
    field.querySelector(".sf-was")?.toggleAttribute("hidden", !changed);
  }

  document.addEventListener("input", (event) => markChange(event.target));

  document.addEventListener("change", ({ target }) => {
    if (target.matches("[data-sf-branch]")) target.parentElement.querySelector("button").click();
  });

  // Until a zone is chosen, a new time gets the offset that this browser has on that day.
  document.addEventListener("input", ({ target }) => target.removeAttribute("data-sf-follows"));
  document.addEventListener("change", ({ target }) => {
    const zone = target.matches(".sf-moment > input") && target.value && target.parentElement.querySelector("[data-sf-follows]");
    if (!zone) return;
    const ahead = -new Date(target.value).getTimezoneOffset();
    const two = (number) => String(Math.floor(number)).padStart(2, "0");
    const offset = `${ahead < 0 ? "-" : "+"}${two(Math.abs(ahead) / 60)}:${two(Math.abs(ahead) % 60)}`;
    if (![...zone.options].some(({ value }) => value === offset)) return;
    zone.value = offset;
    zone.dispatchEvent(new Event("input", { bubbles: true }));
    zone.toggleAttribute("data-sf-follows", true);
  });

  // A swap takes away the button that was pressed, so the keyboard needs a new place to stand.
  let pressed = null;

  document.addEventListener(
    "submit",
    ({ submitter }) => {
      pressed = submitter?.name === ":reshape" ? submitter : null;
    },
    true,
  );

  document.addEventListener("htmx:afterSettle", () => {
    if (!pressed || pressed.isConnected) return;
    const group = document.getElementById(pressed.dataset.sfGroup);
    const added = pressed.value.startsWith("add ");
    pressed = null;
    const row = group && [...group.querySelectorAll(":scope > .sf-row")].pop();
    const input = added && row?.querySelector("input:not([type=hidden]), select, textarea");
    (input || group?.querySelector(":scope > .sf-add") || group)?.focus();
  });
})();
