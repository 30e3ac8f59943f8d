// Keyboard shortcuts. Each presses a control that is on the page, which `data-key` may name.
(() => {
  const SETTING = "hitl.single-keys";
  const FIELDS = "textarea, select, input:not([type=hidden])";
  const all = (selector) => [...document.querySelectorAll(selector)];
  const one = (selector) => document.querySelector(selector);
  const isShown = (element) => element.getClientRects().length > 0;
  const isField = (element) => element.isContentEditable || element.matches("textarea, select, input:not([type=checkbox], [type=radio])");
  const [help, allowed] = [one("#keys"), one("#single-keys")];
  const { pane, selection, typing } = hitl;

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

  function tick() {
    const focused = document.activeElement.closest("[data-rows] > li");
    (focused ?? document.getElementById(`row-${current()}`))?.querySelector(".pick input")?.click();
  }

  function approveButton() {
    // A half-written rejection or edit says that the person has something else in mind.
    const buttons = one(".actions .choice[open]") ? [] : all(".actions button.btn-approve");
    return one(".standing [form=agree]") ?? (buttons.length === 1 ? buttons[0] : null);
  }

  // With a strip, "the last answer" is the one there, whatever the open item offers.
  const undoButton = () => all(one(".last") ? ".last [data-undoes]" : "#pane [data-undoes]").find(isShown);

  function undo() {
    if (undoButton()) press(undoButton());
    else typing.say("nothing");
  }

  // "Oops" comes quicker than the reply to the slip.
  function undoOnceAnswered() {
    if (!pane.isAnswering()) return undo();
    document.addEventListener("pane:answered", ({ detail }) => detail.taken && undo(), { once: true });
  }

  function send(target) {
    const form = target.form ?? one("#bulk-confirm") ?? one(".actions .choice[open] form");
    // A comment alone does not say which action is meant, even where only one takes no fields.
    if (!form || form.matches(".plain")) return;
    // Asking the requester and blocking a customer go beyond the form's own button, and need a click.
    const buttons = [...form.elements].filter((each) => each.type === "submit" && !each.matches(".sf-enter, [name=':reshape'], [name=ask], [name=block], noscript *"));
    if (buttons.length !== 1) return;
    if (form.matches("[data-answers]") && !pane.isReady()) typing.say("early");
    else press(buttons[0]);
  }

  function leave(target) {
    const fold = target.closest("#pane :is(.choice, .assign)[open], .sift details[open]") ?? (isField(target) ? null : one(".actions .choice[open]"));
    if (fold) fold.open = false;
    else if (!isField(target)) return one("#bulk-confirm") ? press(one("#bulk-confirm [data-back]")) : selection.clear();
    target.blur();
    one("#item-title")?.focus();
  }

  // These only move about the list and mark it, so they act at once, even before an item has come.
  const LIST_KEYS = { j: () => move(1), k: () => move(-1), x: tick, X: selection.toggleShown };
  const CONTROLS = {
    a: approveButton,
    r: () => one(".actions :is(summary, button).btn-reject"),
    e: () => one(".actions .choice.roomy > summary") ?? one(".actions .choice > summary:not(.btn-reject)"),
    d: () => one(".actions .choices :is(button:enabled, summary)"),
    z: undoButton,
  };
  // People write straight after these.
  const BEFORE_TEXT = "rRem/";
  const controlFor = (key) => (Object.hasOwn(CONTROLS, key) ? CONTROLS[key]() : all("[data-key]").findLast((each) => each.dataset.key === key && isShown(each)));

  // What is typed between R and its confirmation, for the reason's field.
  let ahead = null;

  document.addEventListener("htmx:afterRequest", ({ target }) => {
    if (target.id !== "bulk" || ahead === null) return;
    const field = one("#bulk-reason");
    if (field && ahead) {
      field.value += ahead;
      field.dispatchEvent(new Event("input", { bubbles: true }));
    }
    ahead = null;
  });

  function command(key, follows) {
    const control = controlFor(key);
    const ignore = (reason) => typing.ignore(reason, { expectsText: BEFORE_TEXT.includes(key) });
    if (Object.hasOwn(LIST_KEYS, key)) return pane.isAnswering() ? ignore("early") : LIST_KEYS[key]();
    // Its time is running out, and its answer is not the one in the pane.
    if (key === "z") return follows ? ignore("typing") : typing.ifAlone(control, undoOnceAnswered);
    // The selection is in the list, so it need not wait for an item either.
    const ofSelection = control?.form?.id === "bulk";
    if (ofSelection ? pane.isAnswering() : pane.isChanging()) return ignore("early");
    if (!control || control.disabled) return ignore("typing");
    if (key === "d") return control.focus();
    // Text that follows these lands in a field from which nothing can be approved.
    if (key === "R" || key === "m" || key === "/" || (key === "r" && control.matches("summary"))) {
      press(control);
      if (key === "R") ahead = "";
      return;
    }
    if (follows && !ofSelection) return ignore("typing");
    if (control.matches(":is(.actions, .standing) button") && !pane.isReady()) return ignore("early");
    // The control is the one that was on screen when its key went down, or there is none.
    typing.ifAlone(control, () => control === controlFor(key) && press(control));
  }

  function onText(event) {
    const { key, target, repeat } = event;
    const isOurs = !isField(target) && ahead === null && allowed.checked;
    // A held key acts once, unless it moves down the list.
    if (isOurs && repeat && !"jk ".includes(key)) return event.preventDefault();
    // Someone who has slipped hammers on the key.
    if (isOurs && key === "z" && typing.isWaiting(key)) return event.preventDefault();
    const { isText, isStray, follows, afterPause } = typing.hear(event);
    if (isField(target)) return key === "Enter" && !target.matches("textarea") ? typing.end() : typing.reachedField();
    if (ahead !== null) {
      event.preventDefault();
      ahead = key === "Backspace" ? [...ahead].slice(0, -1).join("") : ahead + (key === "Enter" ? "\n" : key);
      return typing.reachedField();
    }
    // Space and Enter press whatever has the focus, which is only right when they are no text.
    const presses = key === " " || key === "Enter";
    if (presses && !isText && !(key === " " && follows && !repeat)) return typing.end();
    if (!presses && !allowed.checked && key !== "?") return typing.reachedField();
    event.preventDefault();
    // Undoing is safe, and so is opening the form that the text was meant for. They wait less.
    const isCommand = !isText || (key === "z" && !follows) || (key === "r" && afterPause && one(".actions summary.btn-reject"));
    if (isCommand && !presses && !one("dialog[open], #bulk-confirm")) return command(key, follows);
    typing.ignore(isStray || !isText ? "typing" : "early");
    // Text that began with "d" has put the focus on a button, where a later Enter would press it.
    if (target.matches(":is(.actions, .standing) button")) one("#item-title").focus();
  }

  // Firefox presses a button when Space comes up, whatever became of its way down.
  let spaceRefused = false;
  document.addEventListener("keyup", (event) => event.key === " " && spaceRefused && event.preventDefault());

  document.addEventListener("keydown", (event) => {
    const { key, target, repeat } = event;
    if (event.isComposing || event.keyCode === 229) {
      if (!isField(target)) return;
      typing.hear(event);
      return typing.reachedField();
    }
    if (!key || event.defaultPrevented) return;
    const commanded = event.ctrlKey || event.metaKey;
    if (key === "Escape" || key === "Tab") {
      typing.end();
      if (key === "Tab" || commanded || event.altKey || one("dialog[open]")) return;
      // In a search box the browser would clear the text.
      event.preventDefault();
      leave(target);
    } else if (key === "Enter" && (commanded || (repeat && !target.matches("textarea")))) {
      event.preventDefault();
      if (repeat || event.altKey || one("dialog[open]")) return;
      // Text that went nowhere is not in the form that this would send.
      if (typing.hear(event).isStray) return typing.ignore("typing");
      typing.end();
      send(target);
    } else if (!commanded && !event.altKey && ([...key].length === 1 || key === "Enter" || key === "Backspace")) {
      onText(event);
      if (key === " ") spaceRefused = event.defaultPrevented;
    }
  });
})();
