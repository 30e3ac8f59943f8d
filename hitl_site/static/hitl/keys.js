// Keyboard shortcuts. Each presses a control that is on the page, which `data-key` may name.
(() => {
  const SETTING = "hitl.single-keys";
  const all = (selector) => [...document.querySelectorAll(selector)];
  const one = (selector) => document.querySelector(selector);
  const [help, allowed] = [one("#keys"), one("#single-keys")];
  const isTyping = (element) => element.isContentEditable || element.matches("textarea, select, input:not([type=checkbox], [type=radio])");
  const FIELDS = "textarea, select, input:not([type=hidden])";
  const select = (on) => document.dispatchEvent(new CustomEvent("queue:select", { detail: { on } }));

  try {
    allowed.checked = localStorage.getItem(SETTING) !== "off";
    allowed.addEventListener("change", () => localStorage.setItem(SETTING, allowed.checked ? "on" : "off"));
  } catch {
    // Storage is blocked, so the choice lasts as long as the page.
  }
  one("[data-opens-help]").addEventListener("click", () => help.showModal());

  function press(control) {
    if (!control || control.disabled) return;
    if (control.matches(FIELDS)) return control.focus();
    if (!control.matches("summary")) return control.click();
    control.parentElement.open = true;
    (control.parentElement.querySelector(FIELDS) ?? control).focus();
  }

  // The row that was asked for last, which may not be open yet, and its place in case it leaves.
  let wanted = null;
  let place = 0;
  const current = () => wanted ?? one("[data-open-item]")?.dataset.openItem;

  function remember() {
    const index = all(".row").findIndex((row) => row.dataset.item === current());
    if (index >= 0) place = index;
  }

  document.addEventListener("live:arriving", remember);
  document.addEventListener("htmx:afterSettle", ({ target }) => {
    if (target.id === "pane") wanted = null;
  });

  function move(step) {
    const rows = all(".row");
    const index = rows.findIndex((row) => row.dataset.item === current());
    const near = current() ? Math.min(Math.max(place + Math.min(step, 0), 0), rows.length - 1) : 0;
    const row = rows[index < 0 ? near : index + step];
    if (!row) return press(one(`.queue .pager [rel=${step > 0 ? "next" : "prev"}]`));
    wanted = row.dataset.item;
    row.click();
  }

  function approve() {
    // A half-written rejection or edit says that the person has something else in mind.
    const writing = all(".actions .choice[open]").length;
    const buttons = all(".actions button.btn-approve");
    press(one(".standing [form=agree]") ?? (writing || buttons.length > 1 ? null : buttons[0]));
  }

  function tick() {
    const focused = document.activeElement.closest("[data-rows] > li");
    (focused ?? document.getElementById(`row-${current()}`))?.querySelector(".pick input")?.click();
  }

  function send(target) {
    const form = target.form ?? one("#bulk-confirm") ?? one(".actions .choice[open] form");
    // A comment alone does not say which action is meant, even where only one takes no fields.
    if (!form || form.matches(".plain")) return;
    const buttons = [...form.elements].filter((each) => each.type === "submit" && !each.matches(".sf-enter, [name=':reshape'], noscript *"));
    if (buttons.length === 1) press(buttons[0]);
  }

  function leave(target) {
    const fold = target.closest("#pane :is(.choice, .assign)[open], .sift details[open]") ?? (isTyping(target) ? null : one(".actions .choice[open]"));
    if (fold) fold.open = false;
    else if (!isTyping(target)) return one("#bulk-confirm") ? press(one("[data-back]")) : select(false);
    target.blur();
    one("#item-title")?.focus();
  }

  const ACTIONS = {
    j: () => move(1),
    k: () => move(-1),
    a: approve,
    r: () => press(one(".actions :is(summary, button).btn-reject")),
    e: () => press(one(".actions .choice.roomy > summary") ?? one(".actions .choice > summary:not(.btn-reject)")),
    d: () => one(".actions .choices :is(button:enabled, summary)")?.focus(),
    x: tick,
    X: () => select(!one("#select-all").checked),
  };

  document.addEventListener("keydown", (event) => {
    const { key, target, repeat } = event;
    if (event.isComposing || event.keyCode === 229 || event.altKey || event.defaultPrevented || help.open) return;
    const command = event.ctrlKey || event.metaKey;
    if (key === "Enter" && (command || (repeat && !target.matches("textarea")))) {
      event.preventDefault();
      if (!repeat) send(target);
    } else if (key === "Escape" && !command) {
      // In a search box the browser would clear the text.
      event.preventDefault();
      leave(target);
    } else if (!command && !isTyping(target) && (allowed.checked || key === "?")) {
      const control = all("[data-key]").findLast((each) => each.dataset.key === key && each.getClientRects().length);
      if (!Object.hasOwn(ACTIONS, key) && !control) return;
      event.preventDefault();
      if (repeat && key !== "j" && key !== "k") return;
      if (control) press(control);
      else ACTIONS[key]();
    }
  });
})();
