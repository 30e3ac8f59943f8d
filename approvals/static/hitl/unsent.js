// Knows which of an item's forms hold changes, and asks before an answer would leave them behind.
(() => {
  const dialog = document.getElementById("discard");
  const forms = () => [...document.querySelectorAll("#pane form[data-unsent]")];
  // To the reviewer there is one comment, and it goes with whichever answer is sent.
  const SHARED = ["csrfmiddlewaretoken", "comment", "confirmed"];
  const contentOf = (form) => JSON.stringify([...new FormData(form)].filter(([name, value]) => !SHARED.includes(name) && (value.size ?? value.trim())));
  // By id, as a form is replaced when it gains a row or shows a fault.
  let drawn = new Map();
  const remember = () => (drawn = new Map(forms().map((form) => [form.getAttribute("id"), contentOf(form)])));

  // A refused edit is drawn with its changes already in it.
  hitl.changedForms = () => forms().filter((form) => contentOf(form) !== drawn.get(form.getAttribute("id")) || form.querySelector(".sf-changed"));

  // Drafts are put back after this, and so count as changes.
  remember();
  document.addEventListener("htmx:afterSettle", ({ target }) => target.id === "pane" && remember());
  if (!dialog) return;

  // An edit that comes back, from a draft or a refusal, must be in sight of the button that sends it.
  const showChange = () => document.querySelector("#pane .choice[open] .sf-changed")?.scrollIntoView({ block: "center" });
  addEventListener("load", showChange);
  addEventListener("htmx:afterSettle", ({ target }) => target.id === "pane" && showChange());

  // Each has a name, and the form that shows it if that is on the page.
  function leftBehind(form) {
    if (form.id === "bulk-confirm") {
      const items = [...form.querySelectorAll("[name=item]")].filter(({ value }) => hitl.hasDraft?.(value.split(":")[0]));
      return items.map(({ dataset }) => ({ name: dataset.title }));
    }
    const others = hitl.changedForms().filter((each) => each !== form);
    const left = others.map((each) => ({ name: each.dataset.unsent, form: each }));
    const comment = document.querySelector("#pane .comment textarea");
    if (form.getAttribute("id") === "cancel-run" && comment?.value.trim()) left.push({ name: comment.previousElementSibling.textContent });
    return left;
  }

  let asked = null;
  let allowed = false;

  document.addEventListener(
    "submit",
    (event) => {
      const { target: form, submitter } = event;
      if (allowed || !form.matches("#pane [data-answers]") || submitter?.name === ":reshape") return;
      const left = leftBehind(form);
      if (!left.length) return;
      event.preventDefault();
      event.stopPropagation();
      asked = { form, submitter, left };
      const action = (submitter?.textContent.trim() ? submitter : form.querySelector(".form-end [type=submit]")).textContent.trim();
      const sentence = dialog.querySelector("[data-text]");
      sentence.textContent = sentence.dataset.text.replace("{action}", () => action);
      dialog.querySelector("ul").replaceChildren(...left.map(({ name }) => Object.assign(document.createElement("li"), { textContent: name })));
      dialog.showModal();
    },
    true,
  );

  dialog.addEventListener("submit", (event) => {
    event.preventDefault();
    const { form, submitter, left } = asked;
    dialog.close();
    if (event.submitter.value === "discard") {
      // The item may have closed or changed while the question was open.
      if (!form.isConnected || submitter?.disabled || submitter?.isConnected === false) return;
      allowed = true;
      form.requestSubmit(submitter);
      allowed = false;
    } else if (left[0].form?.isConnected) {
      left[0].form.closest("details")?.setAttribute("open", "");
      left[0].form.querySelector("textarea, select, input:not([type=hidden])")?.focus();
    }
  });
})();
