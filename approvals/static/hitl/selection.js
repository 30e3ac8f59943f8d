// The rows that are selected, through searches and changes of page, and their confirmation.
(() => {
  const [bar, everything] = [document.getElementById("bulk"), document.getElementById("select-all")];
  const list = document.querySelector("[data-listed]");
  const boxes = (root = list) => [...root.querySelectorAll(".pick input")];
  const listed = (root) => root.querySelector("[data-rows]")?.dataset.rows;
  const confirmation = () => document.getElementById("bulk-confirm");
  const reason = () => document.getElementById("bulk-reason");

  // A value names an item and its version. So a new row, or one that was edited, arrives unticked.
  const chosen = new Set(hitl.kept?.read("selection"));
  const idOf = (value) => value.split(":")[0];
  const drop = (test) => chosen.forEach((value) => test(value) && chosen.delete(value));

  function dropOutdated(shown) {
    const versions = new Map(shown.map(({ value }) => [idOf(value), value]));
    drop((value) => (versions.get(idOf(value)) ?? value) !== value);
  }

  function show() {
    dropOutdated(boxes());
    for (const box of boxes()) box.checked = chosen.has(box.value);
    const ticked = boxes().filter((box) => box.checked).length;
    const label = bar.querySelector("[data-selected]");
    const words = chosen.size > ticked ? label.dataset.unseen : label.dataset.selected;
    const text = words.replace("{count}", chosen.size).replace("{unseen}", chosen.size - ticked);
    if (label.textContent !== text) label.textContent = text;
    everything.checked = ticked > 0 && ticked === boxes().length;
    everything.indeterminate = ticked > 0 && !everything.checked;
    bar.classList.toggle("has-selection", chosen.size > 0);
    hitl.kept?.write("selection", [...chosen]);
  }

  function clear() {
    chosen.clear();
    for (const action of ["approve", "reject"]) hitl.kept?.write(`bulk:${action}`, "");
  }

  // The button that was pressed last, and whether its confirmation is still on its way.
  let pressed = null;
  let asking = false;

  // A confirmation that no longer matches the ticks takes no answer, and is asked for again.
  function changed() {
    show();
    const form = confirmation();
    if (!form && !asking) return;
    for (const each of form?.querySelectorAll("[type=submit]") ?? []) each.disabled = true;
    if (chosen.size) bar.requestSubmit(pressed ?? bar.querySelector(`[value="${form.elements.action.value}-selected"]`));
    else if (form) form.querySelector("[data-back]").click();
    else htmx.trigger("#pane", "htmx:abort");
  }

  function tick(some, on) {
    for (const { value } of some) chosen[on ? "add" : "delete"](value);
    changed();
  }

  hitl.selection = {
    toggleShown: () => tick(boxes(), !everything.checked),
    clear() {
      clear();
      changed();
    },
  };
  everything.addEventListener("change", () => tick(boxes(), everything.checked));
  list.addEventListener("change", ({ target }) => tick([target], target.checked));
  bar.querySelector("[data-unselects]").addEventListener("click", hitl.selection.clear);

  bar.addEventListener("submit", ({ submitter }) => (pressed = submitter), true);
  bar.addEventListener("htmx:configRequest", ({ detail }) => Object.assign(detail.parameters, { item: [...chosen], action: pressed.value }));
  bar.addEventListener("htmx:beforeSend", () => (asking = true));
  bar.addEventListener("htmx:afterRequest", () => (asking = false));

  document.addEventListener("live:arriving", ({ detail: { region, content } }) => {
    if (region !== list) return;
    const staying = new Set(boxes(content).map(({ value }) => value));
    // Under another search a row is only out of sight. Under the same one it has gone.
    if (listed(content) === listed(list)) for (const { value } of boxes()) if (!staying.has(value)) chosen.delete(value);
    for (const box of boxes(content)) box.toggleAttribute("checked", chosen.has(box.value));
  });
  document.addEventListener("live:updated", () => {
    // A selection does not outlive its session, though its reason does.
    if (document.body.dataset.connection === "signed-out") chosen.clear();
    show();
  });
  document.addEventListener("item:answered", ({ detail }) => {
    drop((value) => idOf(value) === detail.id);
    show();
  });
  // The reason of the last answer, which an undo brings back.
  let sent = null;
  document.addEventListener("bulk:answered", () => {
    sent = reason() && [reasonName(), reason().value];
    clear();
    show();
  });
  document.addEventListener("item:undone", ({ detail }) => {
    for (const value of detail.select ?? []) chosen.add(value);
    if (detail.select && sent) hitl.kept?.write(...sent);
    show();
  });

  // The reason lasts as long as the selection, whichever way its confirmation is left.
  const reasonName = () => `bulk:${confirmation().elements.action.value}`;
  document.addEventListener("input", ({ target }) => target === reason() && hitl.kept?.write(reasonName(), target.value));
  document.addEventListener("htmx:afterSettle", ({ target }) => {
    if (target.id === "pane" && reason()) reason().value = hitl.kept?.read(reasonName()) ?? reason().value;
  });
  addEventListener("pageshow", show);
  show();
})();
