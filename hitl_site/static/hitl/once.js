// A code or a link works once, so a second click must not replace the answer to the first.
let sentAt = 0;
document.addEventListener("submit", (event) => {
  if (Date.now() - sentAt < 15000) event.preventDefault();
  else sentAt = Date.now();
});
addEventListener("pageshow", () => (sentAt = 0));
