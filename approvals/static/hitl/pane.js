// The open item: no answer by accident, and nothing left on screen once access has gone.
(() => {
  const pane = document.getElementById("pane");
  const DECIDING = ".actions, .standing";
  // The requests that will replace the pane. An answer is one, as the next item follows it.
  const [opening, answering] = [new Set(), new Set()];
  const isArming = () => pane.querySelector(".arming .actions")?.getAnimations().length > 0;

  // So is a new page. If this one is still here after that long, the person has stopped it.
  const LEAVING_MS = 10000;
  let leftAt = -Infinity;
  addEventListener("beforeunload", () => (leftAt = Date.now()));
  addEventListener("pageshow", () => (leftAt = -Infinity));

  hitl.pane = {
    isAnswering: () => answering.size > 0,
    isChanging: () => opening.size + answering.size > 0 || Date.now() - leftAt < LEAVING_MS,
    // Whether what it shows is staying, and has been there long enough to be seen.
    isReady: () => !hitl.pane.isChanging() && !document.hidden && !isArming(),
  };

  // Time in a tab that was out of sight does not count.
  document.addEventListener("visibilitychange", () => {
    const item = pane.querySelector(".arming");
    if (document.hidden || !item) return;
    item.classList.remove("arming");
    // Measuring makes the browser notice, so that the animation starts again.
    item.getBoundingClientRect();
    item.classList.add("arming");
  });

  // What was asked for while an answer was on its way, and whether that answer was then taken.
  let postponed = null;
  let taken = false;
  let undoing = false;

  document.addEventListener("htmx:beforeSend", ({ detail: { elt, target, xhr, requestConfig } }) => {
    const answers = elt.matches("[data-answers]") && !requestConfig.parameters[":reshape"];
    if (!answers && target !== pane) return;
    const requests = answers ? answering : opening;
    requests.add(xhr);
    // An item that comes late must not replace the one that follows an answer.
    if (answers) for (const each of opening) each.abort();
    [taken, undoing] = [false, answers && !pane.contains(elt)];
    xhr.addEventListener("loadend", () => {
      requests.delete(xhr);
      if (!answers) return;
      const next = postponed;
      postponed = null;
      // A refusal stays in sight, but an undo cannot wait.
      if (taken || next?.undoes) next?.go();
      document.dispatchEvent(new CustomEvent("pane:answered", { detail: { taken } }));
    });
  });
  for (const name of ["item:answered", "bulk:answered", "item:undone"]) document.addEventListener(name, () => (taken = true));

  // The answer's reply needs its form, so the pane stays until that has come.
  document.addEventListener("htmx:confirm", (event) => {
    const { elt, target, path, verb, issueRequest, triggeringEvent } = event.detail;
    if (!answering.size || (target !== pane && !elt.matches("[data-answers]"))) return;
    event.preventDefault();
    if (elt.matches("#pane [data-answers]") || postponed?.undoes) return;
    // By then the row or the strip that was pressed may be gone.
    const ask = (options) => () => htmx.ajax(verb, path, { target: pane, ...options }).catch(() => {});
    if (elt.matches("[data-answers]")) {
      const values = { vote: new FormData(elt, triggeringEvent.submitter).getAll("vote") };
      if (!undoing) postponed = { undoes: true, go: ask({ source: document.getElementById("undo"), values }) };
    } else postponed = { go: verb === "get" ? ask({ source: pane }) : () => issueRequest(true) };
  });

  // Keys press buttons too, and Enter in a field clicks one, so this one guard covers them all.
  document.addEventListener(
    "click",
    (event) => {
      const button = event.target.closest("button");
      const early = button?.closest(DECIDING) && !hitl.pane.isReady();
      // The second half of a double click would land on whatever the first half brought.
      const twice = button?.closest(`${DECIDING}, .undo, dialog`) && event.detail > 1;
      if (!early && !twice) return;
      event.preventDefault();
      event.stopPropagation();
    },
    true,
  );

  // With no item to move on to, an answer has no strip yet. It gets one when its item is left.
  let answered = null;
  document.addEventListener("item:answered", ({ detail }) => (answered = detail.id));
  for (const name of ["bulk:answered", "item:undone"]) document.addEventListener(name, () => (answered = null));
  document.addEventListener("htmx:configRequest", ({ detail: { verb, target, path, parameters } }) => {
    if (answered && verb === "get" && target === pane && !path.includes(answered) && !document.querySelector(".last")) parameters.last = answered;
  });
  document.addEventListener("click", ({ target }) => {
    if (!target.closest("[data-dismiss]")) return;
    answered = null;
    target.closest(".last").remove();
  });

  document.addEventListener("htmx:configRequest", ({ detail }) => {
    if (detail.elt.id === "agree") detail.parameters.comment = pane.querySelector(".comment textarea")?.value ?? "";
  });

  document.addEventListener("htmx:afterRequest", ({ detail }) => {
    const menu = detail.successful && detail.elt.closest(".assign");
    if (!menu) return;
    menu.open = false;
    menu.querySelector("summary").focus();
  });

  // A new comment pushes the form below it, and the focus with it, under the actions.
  document.addEventListener("live:arriving", ({ detail }) => {
    if (!detail.region.dataset.live.startsWith("comments:")) return;
    queueMicrotask(() => pane.querySelector("#discuss:focus-within")?.scrollIntoView({ block: "nearest" }));
  });

  document.addEventListener("live:updated", () => {
    const lost = pane.querySelector("[data-item-region]") && !pane.querySelector("[data-readable]");
    const signedOut = document.body.dataset.connection === "signed-out" && !document.querySelector("[data-rows]");
    if (!lost && !(signedOut && pane.querySelector(".item"))) return;
    const notice = document.getElementById("no-access");
    pane.replaceChildren(notice.content.cloneNode(true));
    document.title = notice.dataset.title;
  });
})();
