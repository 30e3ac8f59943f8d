// A browser will not send a file that was saved again after it was chosen, and calls that a network error.
document.addEventListener("htmx:confirm", async (event) => {
  const form = event.target;
  const input = form.matches("[data-file-changed]") && form.querySelector("[type=file]");
  if (!input?.files?.length) return;
  event.preventDefault();
  try {
    await input.files[0].slice(0, 1).arrayBuffer();
  } catch {
    input.value = "";
    input.focus();
    return htmx.trigger(form, "notice", { text: form.dataset.fileChanged });
  }
  event.detail.issueRequest(true);
});
