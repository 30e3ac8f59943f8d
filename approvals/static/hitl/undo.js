// Counts down the time in which an answer can be undone.
(() => {
  // The server says how long is left, not until when, as this machine's clock may be wrong.
  function start(root) {
    for (const each of root.querySelectorAll("[data-seconds-left]:not([data-ends])")) each.dataset.ends = Date.now() + each.dataset.secondsLeft * 1000;
    count(root);
  }

  function count(root) {
    for (const each of root.querySelectorAll("[data-ends]")) {
      const seconds = Math.ceil((each.dataset.ends - Date.now()) / 1000);
      const label = each.querySelector("[data-countdown]");
      const text = label?.dataset.countdown.replace("{count}", seconds);
      if (label && label.textContent !== text) label.textContent = text;
      each.hidden = seconds <= 0;
    }
  }

  start(document);
  document.addEventListener("htmx:afterSettle", () => start(document));
  document.addEventListener("live:arriving", ({ detail }) => start(detail.content));
  setInterval(() => count(document), 250);
})();
