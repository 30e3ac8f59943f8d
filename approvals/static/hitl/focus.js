// Gives the keyboard a place to stand, whatever a swap or a push takes away.
(() => {
  const BOXES = ".scroll, .queue-scroll, .actions, .grid, .wide-table, .picture-canvas, .diff.text, .preview code, .md table, pre";
  const CONTROLS = "a[href], button:enabled, summary, textarea, select, input:not([type=hidden]), [tabindex='0']";
  const isShown = (element) => element?.isConnected && element.getClientRects().length > 0;

  // The element is focusable only for as long as it has the focus, so a click on it changes nothing.
  function land(element) {
    if (!element.matches("a[href], [tabindex]")) {
      element.tabIndex = -1;
      element.addEventListener("blur", () => element.removeAttribute("tabindex"), { once: true });
    }
    element.focus({ preventScroll: true });
  }

  let before = null;

  function note() {
    const element = document.activeElement;
    if (before || element === document.body) return;
    const around = [];
    for (let each = element.parentElement; each !== document.body; each = each.parentElement) around.push(each);
    const row = element.closest("[data-rows] > li")?.querySelector(".row");
    before = { element, around, place: [...document.querySelectorAll(".row")].indexOf(row) };
  }

  // Never another button: a key that is still down must not press it.
  function recover() {
    if (!before) return;
    const { element, around, place } = before;
    before = null;
    if (document.activeElement !== document.body && !document.activeElement.disabled) return;
    if (isShown(element) && !element.disabled) return element.focus({ preventScroll: true });
    const rows = document.querySelectorAll(".row");
    const title = around.some(({ id }) => id === "pane") && document.getElementById("item-title");
    const near = around.map((each) => document.getElementById(each.id) ?? each).find(isShown);
    const next = rows[Math.min(place, rows.length - 1)] || title || near;
    if (next) land(next);
  }

  // Not every browser lets the keyboard into a box that scrolls and holds no control.
  function openBoxes() {
    for (const box of document.querySelectorAll(BOXES)) {
      const scrolls = box.scrollHeight > box.clientHeight || box.scrollWidth > box.clientWidth;
      if (scrolls && !box.querySelector(CONTROLS)) box.tabIndex = 0;
    }
  }

  for (const name of ["live:arriving", "htmx:beforeSwap"]) document.addEventListener(name, note);
  // On the window, these follow the scripts that know of a better place.
  for (const name of ["live:updated", "htmx:afterSettle"]) addEventListener(name, recover);
  document.addEventListener("htmx:afterRequest", recover);
  for (const name of ["load", "resize", "live:updated", "htmx:afterSettle"]) addEventListener(name, openBoxes);
  document.addEventListener("toggle", openBoxes, true);

  document.addEventListener("click", (event) => {
    if (!event.target.matches(".skip")) return;
    event.preventDefault();
    land(document.querySelector(event.target.hash));
  });

  document.querySelector("[aria-invalid=true]")?.focus();
})();
