// A page outlives the session and the rights with which it was drawn. The admin's pages load this too.
(() => {
  const given = document.currentScript.dataset;

  // Signing in again, in another tab, changes the token that this page was drawn with.
  function currentToken() {
    const prefix = `${given.csrfCookie}=`;
    return document.cookie.split("; ").find((cookie) => cookie.startsWith(prefix))?.slice(prefix.length);
  }

  document.addEventListener(
    "submit",
    ({ target }) => {
      const [field, token] = [target.elements.csrfmiddlewaretoken, currentToken()];
      if (field && token) field.value = token;
    },
    true,
  );

  document.addEventListener("htmx:configRequest", ({ detail }) => {
    if (detail.verb === "post" && currentToken()) detail.parameters.csrfmiddlewaretoken = currentToken();
  });

  // With no answer, nothing changes here: a form is sent, and the server has the last word.
  async function standing() {
    const options = { headers: { "HX-Request": "true" }, signal: AbortSignal.timeout(5000) };
    return fetch(given.liveUrl, options).then((response) => response.json()).catch(() => ({}));
  }

  const make = (name, properties) => Object.assign(document.createElement(name), properties);
  const notice = make("p", { className: "session-ended", role: "alert", tabIndex: -1 });
  notice.append(given.ended, " ", make("a", { href: given.loginUrl, target: "_blank", textContent: given.signIn }));
  let stage = "idle";

  // A form that htmx does not send takes its page with it, so it first asks whether it would be heard.
  document.addEventListener("submit", async (event) => {
    const { target: form, submitter } = event;
    if (stage === "sending" || event.defaultPrevented || !form.matches("main form[method=post]:not([data-holds-no-text])")) return;
    event.preventDefault();
    if (stage === "asking") return;
    stage = "asking";
    if ((await standing()).signed_out) {
      form.before(notice);
      notice.focus();
    } else {
      notice.remove();
      stage = "sending";
      form.requestSubmit(submitter?.form === form ? submitter : null);
    }
    stage = "idle";
  });

  const WATCH_MS = 5000;
  const TYPED = "form[method=post] :is(textarea, input:not([type=hidden], [type=checkbox], [type=submit], [readonly]))";
  const main = () => document.querySelector("main");
  const isLive = () => main().querySelector("[data-live]");
  const isSignedOut = () => document.body.dataset.connection === "signed-out";
  let rights = given.rights;

  // A page that holds typing stays, for as long as its reader could still send it.
  async function mustGo() {
    const answer = await standing();
    const holdsTyping = main().querySelector(TYPED);
    if (isLive()) return answer.revoked;
    if (answer.signed_out) return answer.revoked || !holdsTyping;
    if (!answer.rights || answer.rights === rights) return false;
    if (!holdsTyping) return true;
    const again = await fetch(location.href).catch(() => null);
    if (again) rights = answer.rights;
    return again?.status === 403;
  }

  // Live regions and the inbox's pane empty themselves. The rest of their pages goes with the account.
  async function watch() {
    if (document.hidden || main().querySelector("#pane, .withdrawn") || (isLive() && !isSignedOut())) return;
    if (!(await mustGo())) return;
    const note = make("p", { className: "session-ended withdrawn", role: "alert" });
    note.append(given.withdrawn, " ", make("a", { href: location.pathname + location.search, textContent: given.reload }));
    main().replaceChildren(note);
    document.querySelector("nav:has(> .breadcrumbs)")?.remove();
    document.title = "HITL Desk";
  }

  setInterval(watch, WATCH_MS);
  document.addEventListener("visibilitychange", watch);
  document.addEventListener("live:updated", () => isSignedOut() && watch());
})();
