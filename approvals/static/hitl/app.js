// Adds to pages that work without it: local times, focus, and saying that a request is slow or why it failed.
// The scripts that follow put on `hitl` what they offer each other.
const hitl = {};

(() => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const FIELDS = "textarea, select, input:not([type=hidden])";
  const SLOW_MS = 1000;
  const language = document.documentElement.lang;
  const relative = new Intl.RelativeTimeFormat(language, { style: "narrow", numeric: "auto" });
  const day = new Intl.DateTimeFormat(language, { dateStyle: "medium" });
  const exact = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "long" });

  // Only a time that is expected ahead is called so: for any other, this clock is a little slow.
  function since(moment, expected) {
    const ahead = (moment - Date.now()) / 60000;
    const [minutes, sign] = [Math.floor(Math.abs(ahead)), Math.sign(ahead)];
    if (minutes < 1) return expected && ahead > 0 ? document.body.dataset.soon : document.body.dataset.justNow;
    if (minutes < 60) return relative.format(sign * minutes, "minute");
    if (minutes < 48 * 60) return relative.format(sign * Math.floor(minutes / 60), "hour");
    return minutes < 7 * 1440 ? relative.format(sign * Math.floor(minutes / 1440), "day") : day.format(moment);
  }

  function setText(element, text) {
    if (element.textContent !== text) element.textContent = text;
  }

  // Also given a region's new content before it goes in, so that equal parts stay untouched.
  function dress(root) {
    for (const time of all("time[datetime]", root)) {
      const moment = new Date(time.dateTime);
      setText(time, since(moment, time.closest("[data-ahead]")));
      time.title = exact.format(moment);
      // A minute that passes is no news, even in a region that is read out.
      time.ariaLive = "off";
    }
    const open = document.querySelector("[data-open-item]")?.dataset.openItem;
    for (const row of all("[data-item]", root)) row.ariaCurrent = row.dataset.item === open ? "true" : null;
  }

  // Forms stay outside live regions. A region says what is on offer, and the forms follow it.
  function followOffers() {
    for (const area of all("[data-needs]")) {
      const off = !document.querySelector(`[data-offers~="${area.dataset.needs}"]`);
      area.classList.toggle("is-off", off);
      const barred = document.querySelector("[data-bars]")?.dataset.bars;
      for (const button of all("button[type=submit]", area)) button.disabled = off || Boolean(barred && button.matches(barred));
    }
    const closed = document.querySelector("[data-closed]")?.dataset.closed ?? "";
    for (const note of all("[data-closed-text]")) setText(note, closed);
  }

  // Neither of these uses scrollIntoView, after which Tab would start there and miss the skip link.
  function showRow() {
    const row = document.querySelector(".row[aria-current]"), list = row?.closest(".queue-scroll");
    if (!list) return;
    const own = row.getBoundingClientRect(), shown = list.getBoundingClientRect();
    list.scrollTop += Math.min(own.top - shown.top, 0) + Math.max(own.bottom - shown.bottom, 0);
  }

  function showTab() {
    const tab = document.querySelector(".sidebar [aria-current]");
    if (tab) tab.closest("nav").scrollLeft = tab.offsetLeft - innerWidth / 3;
  }

  document.documentElement.classList.add("has-scripts");
  dress(document);
  followOffers();
  setInterval(() => dress(document), 30000);
  showRow();
  showTab();
  addEventListener("resize", showTab);
  document.addEventListener("live:arriving", ({ detail }) => dress(detail.content));
  document.addEventListener("live:updated", followOffers);

  document.addEventListener("htmx:afterSettle", ({ target, detail }) => {
    dress(document);
    followOffers();
    if (target.id === "pane") {
      // Never a button: a key that is still down must not press it. Nor is a search interrupted.
      const place = target.querySelector("[role=alert][tabindex]") ?? target.querySelector("[data-first]") ?? document.getElementById("item-title");
      if (!document.activeElement.matches("[type=search]")) place?.focus();
      showRow();
    } else if (detail.requestConfig?.elt.matches("form")) {
      target.querySelector("[aria-invalid=true], [role=alert]")?.focus();
    }
  });

  document.addEventListener("click", ({ target }) => {
    const fold = target.closest(".choice > summary, .comment > summary")?.parentElement;
    const focused = document.activeElement;
    // On a busy machine, the person may be in a field of their own choice by the next frame.
    if (fold && !fold.open) requestAnimationFrame(() => document.activeElement === focused && fold.querySelector(FIELDS)?.focus());
    if (target.closest("#failure button")) failure.hidden = true;
  });

  // Each form has a comment box of its own, but to the reviewer there is one comment.
  document.addEventListener("input", ({ target }) => {
    if (target.name !== "comment") return;
    for (const box of all(".comment textarea").filter((box) => box !== target)) {
      box.value = target.value;
      box.parentElement.open = Boolean(target.value);
    }
  });

  // The fragment brings the focus back to the same list on the next page.
  document.addEventListener("change", ({ target }) => {
    if (!target.matches("[data-filters] select")) return;
    target.form.action = `${location.pathname}#${target.id}`;
    target.form.requestSubmit();
  });

  // Another language is another page. Only an item's drafts would come back on it.
  document.addEventListener("submit", (event) => {
    if (!event.target.matches(".language")) return;
    const isChanged = (field) =>
      field.options ? [...field.options].some((each) => each.index && each.selected !== each.defaultSelected) : field.checked !== field.defaultChecked || (field.value !== field.defaultValue && field.value !== "on");
    const fields = all(`form[method=post]:not(#pane *) :is(${FIELDS})`).filter(({ name }) => name);
    const holdsText = fields.some((field) => isChanged(field) || field.ariaInvalid === "true");
    if (holdsText && !confirm(event.target.dataset.discards)) event.preventDefault();
  });

  const slow = document.getElementById("slow");
  const overdue = new Set();

  document.addEventListener("htmx:beforeSend", ({ detail: { elt, xhr } }) => {
    if (elt.matches("[data-quiet]")) return;
    const timer = setTimeout(() => (slow.hidden = !overdue.add(xhr).size), SLOW_MS);
    xhr.addEventListener("loadend", () => {
      clearTimeout(timer);
      overdue.delete(xhr);
      slow.hidden = !overdue.size;
    });
  });

  const failure = document.getElementById("failure");

  function fail({ target }, message) {
    if (target.matches("[data-quiet]")) return target.replaceChildren();
    failure.querySelector("span").textContent = message;
    failure.hidden = false;
  }

  // Of the folds that share a name only one may be open, so the one that leaves would shut its successor.
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (detail.shouldSwap) for (const fold of detail.target.querySelectorAll("details[name][open]")) fold.removeAttribute("name");
  });

  // Every item's forms have the same ids, so one that comes back late would land in the next item.
  document.addEventListener("htmx:beforeSend", ({ detail: { elt, xhr } }) => {
    const dropIfLate = (event) => !elt.isConnected && xhr.getResponseHeader("HX-Reselect") && event.preventDefault();
    elt.addEventListener("htmx:beforeOnLoad", dropIfLate);
    xhr.addEventListener("loadend", () => elt.removeEventListener("htmx:beforeOnLoad", dropIfLate));
  });

  document.addEventListener("notice", (event) => fail(event, event.detail.text));
  document.addEventListener("htmx:beforeRequest", () => (failure.hidden = true));
  for (const name of ["htmx:sendError", "htmx:timeout"]) {
    document.addEventListener(name, (event) => fail(event, failure.dataset.network));
  }
  document.addEventListener("htmx:responseError", (event) => {
    const { xhr } = event.detail;
    const worded = (xhr.status < 500 || xhr.status === 503) && xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
    const { tooLarge, server } = failure.dataset;
    fail(event, worded ? xhr.responseText : xhr.status === 413 ? tooLarge : server);
  });
})();
