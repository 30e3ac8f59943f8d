// Tells a screen reader of the changes that happen outside the regions that speak for themselves.
(() => {
  const PAUSE_MS = 30000;
  const speaker = document.getElementById("announcer");
  const waiting = () => Number(document.querySelector("[data-waiting-count]")?.textContent.replace(/\D/g, "") ?? 0);
  const listed = () => document.querySelector("[data-rows]")?.dataset.rows;
  const say = (text, count) => speaker.replaceChildren(text.replace("{count}", count));
  let [count, query] = [waiting(), listed()];
  let grew = false;
  let pause = null;

  // An import may bring hundreds of items, so arrivals are summed up after each pause.
  function sayArrivals() {
    pause = grew ? setTimeout(sayArrivals, PAUSE_MS) : null;
    if (grew && count) say(speaker.dataset.arrived, count);
    grew = false;
  }

  document.addEventListener("live:updated", () => {
    grew ||= waiting() > count;
    count = waiting();
    if (!pause) sayArrivals();
    if (listed() === undefined || listed() === query) return;
    query = listed();
    say(speaker.dataset.found, document.querySelectorAll(".row").length);
  });
})();
