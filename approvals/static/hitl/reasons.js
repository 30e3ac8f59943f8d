// A rejection gives one of the listed reasons by beginning with it. Free text follows a colon.
document.addEventListener("click", ({ target }) => {
  const chosen = target.closest("[data-reason]")?.dataset.reason;
  const box = chosen && target.closest("form").querySelector("textarea:not([name=comment])");
  if (!box) return;
  const listed = [...target.closest(".reasons").children].map((each) => each.dataset.reason);
  const earlier = listed.find((each) => `${box.value}:`.startsWith(`${each}:`));
  const rest = earlier ? box.value.slice(earlier.length + 1).trimStart() : box.value;
  box.value = `${chosen}: ${rest}`;
  box.dispatchEvent(new Event("input", { bubbles: true }));
  box.focus();
});
