// Adds to questions and chats that work without it.
(() => {
  document.addEventListener("input", ({ target }) => {
    if (!target.matches("[data-find-option]")) return;
    const wanted = target.value.trim().toLowerCase();
    for (const option of target.closest(".actions").querySelectorAll(".plain-choice")) {
      option.hidden = !option.querySelector("button").value.toLowerCase().includes(wanted);
    }
  });

  // A long form opens below the question, where it could be out of sight.
  document.addEventListener("click", ({ target }) => {
    const fold = target.closest(".roomy > summary")?.parentElement;
    if (fold && !fold.open) requestAnimationFrame(() => fold.scrollIntoView({ block: "start" }));
  });

  // The box is replaced once its message is sent. What was typed since then moves to the new one.
  const box = () => document.getElementById("next-message-text");
  let sent = null;

  document.addEventListener("htmx:beforeRequest", ({ target }) => {
    if (target.id === "next-message") sent = { box: box(), text: box().value };
  });

  document.addEventListener("htmx:afterSettle", () => {
    if (!sent || sent.box.isConnected) return;
    const now = sent.box.value;
    const refused = document.querySelector("#next-message [role=alert]");
    box().value = !refused && now.startsWith(sent.text) ? now.slice(sent.text.length) : now;
    if (!refused) box().focus();
    sent = null;
  });
})();
