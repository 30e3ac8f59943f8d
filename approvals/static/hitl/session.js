// A form outlives the session in which it was drawn. The admin's pages load this too.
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

  // If this cannot be found out, the form is sent, and the server has the last word.
  async function hasEnded() {
    const options = { headers: { "HX-Request": "true" }, signal: AbortSignal.timeout(5000) };
    return fetch(given.liveUrl, options).then((response) => response.json()).then((answer) => answer.signed_out, () => false);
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
    if (await hasEnded()) {
      form.before(notice);
      notice.focus();
    } else {
      notice.remove();
      stage = "sending";
      form.requestSubmit(submitter?.form === form ? submitter : null);
    }
    stage = "idle";
  });
})();
