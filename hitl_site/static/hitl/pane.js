// The open item: no answer by accident, and nothing left on screen once access has gone.
(() => {
  const pane = document.getElementById("pane");
  const DECIDING = ".actions, .standing";
  const coming = new Set();

  // An item that opened by itself takes no answer until its "arming" animation has ended.
  const arming = () => [...pane.querySelectorAll(".arming :is(.actions, .standing)")].some((part) => part.getAnimations().length);

  document.addEventListener("htmx:beforeSend", ({ detail }) => {
    if (detail.target !== pane) return;
    coming.add(detail.xhr);
    detail.xhr.addEventListener("loadend", () => coming.delete(detail.xhr));
  });

  // Keys press buttons too, so this one guard covers them. While another item is on its way,
  // the person already means that one.
  document.addEventListener(
    "click",
    (event) => {
      if (!event.target.closest("button")?.closest(DECIDING)) return;
      if (event.detail > 1 || coming.size || arming()) {
        event.preventDefault();
        event.stopPropagation();
      }
    },
    true,
  );

  document.addEventListener("click", ({ target }) => target.closest("[data-dismiss]")?.closest(".last").remove());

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
