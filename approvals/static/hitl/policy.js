// The policy form: more rows for conditions, and only the chosen workflow's nodes as suggestions.
(() => {
  const form = document.getElementById("policy");
  const add = document.getElementById("add-condition");
  if (!add) return;

  add.hidden = false;
  add.addEventListener("click", () => {
    const total = form.elements["when-TOTAL_FORMS"];
    const rows = document.getElementById("conditions");
    const row = document.getElementById("new-condition").innerHTML;
    rows.insertAdjacentHTML("beforeend", row.replaceAll("__prefix__", total.value++));
    rows.lastElementChild.querySelector("input").focus();
  });

  const nodes = document.getElementById("nodes");
  const all = [...nodes.options];
  const workflow = form.elements.workflow;
  const suggest = () => nodes.replaceChildren(...all.filter((each) => each.dataset.workflow === workflow.value));
  workflow.addEventListener("input", suggest);
  suggest();
})();
