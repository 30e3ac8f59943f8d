// Adds to questions that work without it.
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
})();
