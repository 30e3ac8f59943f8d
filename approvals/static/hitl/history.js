// The timeline: exact local times, and bringing a sought step into view.
(() => {
  const options = { year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23", timeZoneName: "short" };
  const format = new Intl.DateTimeFormat(document.documentElement.lang, options);

  function dress(root) {
    // "2m ago" is no use in a record, and app.js writes that into every <time>.
    for (const time of root.querySelectorAll("time[datetime]")) {
      const exact = document.createElement("span");
      exact.dataset.exact = time.dateTime;
      time.replaceWith(exact);
    }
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
