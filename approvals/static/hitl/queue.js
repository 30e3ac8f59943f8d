// The filters of a list of items, which apply as you type.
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
})();
