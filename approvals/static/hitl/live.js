// Keeps the page's [data-live] regions current: over one socket, or by polling when that fails.
// approvals/live/consumer.py describes the messages.
(() => {
  const POLL_MS = 2000;
  // The server speaks at least every 15 seconds.
  const SILENCE_MS = 40000;
  const url = document.body.dataset.liveUrl;
  const regions = () => [...document.querySelectorAll("[data-live]")];
  const shown = () => Object.fromEntries(regions().map(({ dataset }) => [dataset.live, dataset.digest]));
  const setState = (state) => (document.body.dataset.connection = state);
  const emit = (name, detail) => document.dispatchEvent(new CustomEvent(name, { detail, bubbles: true }));

  let socket = null;
  let live = false;
  let turn = 0;
  let failures = 0;
  let connectAt = 0;
  let heardAt = 0;
  let polling = false;
  let leftAt = 0;
  // If the page is still here this long after signing out, the navigation was stopped.
  const leaving = () => Date.now() - leftAt < SILENCE_MS;

  // The true content of regions whose rows are being held still under the pointer.
  const held = new Map();
  // Each region's HTML as the socket last gave it in this turn.
  const pushed = new Map();

  function draw(region, html, hold = true) {
    const template = document.createElement("template");
    template.innerHTML = html;
    const content = document.importNode(template.content, true);
    const rows = hold && matchMedia("(hover: hover)").matches && region.querySelector("[data-rows]:hover");
    held.delete(region);
    if (rows && holdRows(rows, content.querySelector("[data-rows]"))) held.set(region, html);
    emit("live:arriving", { content, region });
    Idiomorph.morph(region, [...content.childNodes], {
      morphStyle: "innerHTML",
      callbacks: { beforeAttributeUpdated: (name, node) => name !== "open" && !(name === "tabindex" && node === document.activeElement) },
    });
    htmx.process(region);
  }

  // Each row keeps its place: one that has gone leaves a gap, and new ones join at the end.
  function holdRows(rows, incoming) {
    // Another search is another list.
    if (incoming?.dataset.rows !== rows.dataset.rows) return false;
    const fresh = new Map([...incoming.children].map((row) => [row.id, row]));
    const gap = (id) => Object.assign(document.createElement("li"), { id, className: "gone", textContent: rows.dataset.gone });
    incoming.prepend(...[...rows.children].map(({ id }) => fresh.get(id) ?? gap(id)));
    return true;
  }

  document.addEventListener(
    "pointerleave",
    ({ target }) => {
      const region = target.matches?.("[data-rows]") && target.closest("[data-live]");
      if (!held.has(region)) return;
      draw(region, held.get(region), false);
      emit("live:updated");
    },
    true,
  );

  function apply(changed) {
    for (const region of regions()) {
      const update = changed[region.dataset.live];
      if (!update || update.digest === region.dataset.digest) continue;
      region.dataset.digest = update.digest;
      draw(region, update.html);
    }
    emit("live:updated");
  }

  function tell() {
    turn += 1;
    pushed.clear();
    if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ turn, regions: shown(), patches: true }));
  }

  // approvals/live/patches.py describes a patch.
  function fillIn(name, update) {
    const old = pushed.get(name)?.split("\n");
    update.html ??= update.patch.flatMap((part) => (Array.isArray(part) ? old.slice(part[0], part[0] + part[1]) : part)).join("\n");
    pushed.set(name, update.html);
  }

  function connect() {
    heardAt = Date.now();
    socket = new WebSocket(new URL(`${url}?${document.body.dataset.liveLocale}`, location.href).href.replace(/^http/, "ws"));
    socket.onopen = tell;
    socket.onclose = drop;
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      heardAt = Date.now();
      if (message.turn !== turn) return;
      failures = 0;
      live = message.live;
      setState(live ? "live" : "polling");
      for (const [name, update] of Object.entries(message.regions)) fillIn(name, update);
      apply(message.regions);
    };
  }

  function hangUp() {
    if (socket) {
      socket.onclose = socket.onmessage = socket.onopen = null;
      socket.close();
    }
    socket = null;
    live = false;
  }

  function drop() {
    hangUp();
    connectAt = Date.now() + Math.min(500 * 2 ** failures++, 15000);
    poll();
  }

  // What the page showed is no longer this person's to see. It returns if they sign in again.
  function signOut() {
    setState("signed-out");
    held.clear();
    for (const region of document.querySelectorAll("#main [data-live]")) {
      region.replaceChildren();
      region.dataset.digest = "";
    }
    emit("live:updated");
  }

  async function poll() {
    if (polling || leaving()) return;
    polling = true;
    const asked = turn;
    try {
      const options = { headers: { "HX-Request": "true" }, signal: AbortSignal.timeout(10000) };
      const response = await fetch(`${url}?${new URLSearchParams(shown())}`, options);
      const answer = await response.json();
      if (leaving()) return;
      if (answer.signed_out) return signOut();
      if (live) return;
      setState("polling");
      if (asked === turn && Object.keys(answer.regions).length) {
        apply(answer.regions);
        tell();
      }
      if (!socket && Date.now() >= connectAt) connect();
    } catch {
      if (!live && !leaving()) setState("offline");
    } finally {
      polling = false;
    }
  }

  setInterval(() => {
    if (socket && Date.now() - heardAt > SILENCE_MS) drop();
    else if (!live && Date.now() - heardAt > POLL_MS / 2) poll();
  }, POLL_MS);

  document.addEventListener("htmx:afterSettle", ({ target }) => {
    if (target.querySelector("[data-live]")) tell();
  });
  document.addEventListener("live:refresh", () => {
    tell();
    if (!live) poll();
  });
  // The session ends before the next page arrives, and the server would refuse a new socket.
  document.addEventListener("submit", ({ target }) => {
    if (!target.matches("[data-signs-out]")) return;
    leftAt = Date.now();
    hangUp();
  });
  document.addEventListener("htmx:beforeRequest", (event) => leaving() && event.target.matches("[data-quiet]") && event.preventDefault());
  // A socket outlives its cookie, and its next message would call the page live again.
  document.addEventListener("htmx:responseError", ({ detail }) => {
    if (detail.xhr.status !== 401) return;
    setState("signed-out");
    drop();
  });
  addEventListener("pageshow", () => (leftAt = 0));
  addEventListener("offline", drop);
  connect();
})();
