// The timeline: exact local times, and bringing a sought step into view.
(() => {
  const options = { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", second: "2-digit" };
  const format = new Intl.DateTimeFormat(document.documentElement.lang, options);

  function dress(root) {
    for (const time of root.querySelectorAll("[data-exact]")) time.textContent = format.format(new Date(time.dataset.exact));
  }

  dress(document);
  document.addEventListener("live:arriving", ({ detail }) => dress(detail.content));

  const target = document.getElementById(location.hash.slice(1));
  const sought = target ? [target] : [...document.querySelectorAll(".is-sought")];
  for (const step of sought) {
    for (let fold = step.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  }
  sought[0]?.scrollIntoView({ block: target ? "start" : "center" });
})();
