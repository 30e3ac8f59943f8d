// The list beside the item: filters that apply as you type, and the rows that are selected.
(() => {
  const TYPING_MS = 200;
  const filters = document.querySelector("[data-listing]");
  const list = document.querySelector("[data-listed]");
  let timer = null;

  function applyFilters() {
    clearTimeout(timer);
    const query = new URLSearchParams([...new FormData(filters)].filter(([, value]) => value.trim())).toString();
    history.replaceState(history.state, "", location.pathname + (query && `?${query}`));
    for (const link of document.querySelectorAll("[data-back]")) link.search = query;
    list.dataset.live = list.dataset.listed + (query && `:${query}`);
    document.dispatchEvent(new CustomEvent("live:refresh"));
  }

  for (const name of ["input", "compositionend"]) {
    filters.addEventListener(name, ({ isComposing, target }) => {
      clearTimeout(timer);
      if (!isComposing) timer = setTimeout(applyFilters, target.type === "search" ? TYPING_MS : 0);
    });
  }

  filters.addEventListener("submit", (event) => {
    event.preventDefault();
    applyFilters();
    document.activeElement.blur();
  });

  const everything = document.getElementById("select-all");
  if (!everything) return;
  const boxes = (root = list) => [...root.querySelectorAll(".pick input")];
  const chosen = () => boxes().filter((box) => box.checked);

  function count() {
    const [label, number] = [document.querySelector("[data-selected]"), chosen().length];
    const text = label.dataset.selected.replace("{count}", number);
    if (label.textContent !== text) label.textContent = text;
    everything.checked = number > 0 && number === boxes().length;
    everything.indeterminate = number > 0 && !everything.checked;
  }

  function selectAll(on) {
    for (const box of boxes()) box.checked = on;
    count();
  }

  // A value names an item and its version. So a new row, or one that was edited, arrives unticked.
  document.addEventListener("live:arriving", ({ detail }) => {
    if (detail.region !== list) return;
    const values = new Set(chosen().map((box) => box.value));
    for (const box of boxes(detail.content)) box.toggleAttribute("checked", values.has(box.value));
  });
  everything.addEventListener("change", () => selectAll(everything.checked));
  list.addEventListener("change", count);
  document.addEventListener("live:updated", count);
  document.addEventListener("bulk:answered", () => selectAll(false));
  document.addEventListener("queue:select", ({ detail }) => selectAll(detail.on));
  count();
})();
