// Draws a run's graph from the data in templates/hitl/live/picture.html. dagre lays out each graph by
// itself, and a subgraph then counts as one large node of its parent.
(() => {
  const figure = document.querySelector(".picture");
  if (!figure) return;
  const canvas = figure.querySelector(".picture-canvas");
  const words = figure.dataset;
  const HEIGHT = 30;
  const PADDING = 12;
  const LONGEST_NAME = 40;
  const ENDS = { __start__: words.start, __end__: words.end };
  const ICONS = {
    done: "circle-check",
    running: "loader-circle",
    waiting: "circle-pause",
    paused: "circle-pause",
    failed: "circle-x",
    stopped: "circle-slash",
  };
  const ruler = document.createElement("canvas").getContext("2d");
  let chosen = new URLSearchParams(location.search).get("node");
  let drawn = null;

  function element(name, attributes = {}, ...children) {
    const made = document.createElementNS("http://www.w3.org/2000/svg", name);
    for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
    made.append(...children);
    return made;
  }

  function caption(node) {
    const name = node.name.length > LONGEST_NAME ? `${node.name.slice(0, LONGEST_NAME)}…` : node.name;
    return node.runs > 1 ? `${name} ×${node.runs}` : name;
  }

  function layOut({ nodes, edges }) {
    const graph = new dagre.graphlib.Graph().setGraph({ nodesep: 16, ranksep: 26, edgesep: 12 });
    // The prefix keeps a node named "constructor" from meeting dagre's own objects.
    const id = (name) => `:${name}`;
    for (const node of nodes) {
      const inside = node.inside && layOut(node.inside);
      const width = Math.max(ruler.measureText(caption(node)).width + 42, inside ? inside.width + 2 * PADDING : 0);
      graph.setNode(id(node.name), { node, inside, width, height: inside ? inside.height + HEIGHT + PADDING : HEIGHT });
    }
    for (const edge of edges) {
      for (const name of [edge.from, edge.to]) {
        if (!graph.hasNode(id(name))) graph.setNode(id(name), { end: name, width: 10, height: 10 });
      }
      graph.setEdge(id(edge.from), id(edge.to), { edge });
    }
    if (!graph.nodeCount()) return { graph, width: 0, height: 0 };
    dagre.layout(graph);
    return { graph, width: graph.graph().width, height: graph.graph().height };
  }

  function curve([first, ...rest]) {
    const last = rest.pop();
    const bends = rest.map((point, at) => {
      const next = rest[at + 1];
      const to = next ? { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 } : last;
      return `Q${point.x},${point.y} ${to.x},${to.y}`;
    });
    return `M${first.x},${first.y} ${bends.join(" ") || `L${last.x},${last.y}`}`;
  }

  // dagre's own points for a loop depend on its version, so this one is drawn from the node.
  function loop({ x, y, width }) {
    const side = x + width / 2;
    return `M${side},${y - 7} C${side + 24},${y - 16} ${side + 24},${y + 16} ${side},${y + 7}`;
  }

  function drawEdge(graph, key) {
    const { edge, points } = graph.edge(key);
    const look = edge.taken ? "taken" : edge.conditional ? "choice" : "plain";
    return element("path", {
      class: `edge ${look}`,
      d: key.v === key.w ? loop(graph.node(key.v)) : curve(points),
      "marker-end": `url(#arrow-${edge.taken ? "taken" : "plain"})`,
      "data-edge": `${edge.from}>${edge.to}`,
    });
  }

  function drawNode({ node, inside, end, x, y, width, height }) {
    if (!node) return element("circle", { class: "end", cx: x, cy: y, r: 5 }, element("title", {}, ENDS[end] ?? end));
    const label = `${node.name}: ${words[node.status || "unvisited"]}`;
    const button = element(
      "g",
      { class: `node is-${node.status || "unvisited"}`, role: "button", tabindex: 0, "aria-label": label, "data-key": node.key },
      element("title", {}, label),
      element("rect", { width, height, rx: 7, class: inside ? "holds" : "" }),
      element("use", { href: `${words.icons}#${ICONS[node.status] ?? "circle-dashed"}`, x: 10, y: 8, width: 14, height: 14 }),
      element("text", { x: 30, y: HEIGHT / 2 }, caption(node)),
    );
    const parts = inside ? [button, drawGraph(inside, (width - inside.width) / 2, HEIGHT)] : [button];
    return element("g", { transform: `translate(${x - width / 2} ${y - height / 2})` }, ...parts);
  }

  function drawGraph({ graph }, x, y) {
    const edges = graph.edges().map((key) => drawEdge(graph, key));
    return element("g", { transform: `translate(${x} ${y})` }, ...edges, ...graph.nodes().map((id) => drawNode(graph.node(id))));
  }

  function arrow(look) {
    const options = { viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 7, markerHeight: 7, markerUnits: "userSpaceOnUse", orient: "auto" };
    return element("marker", { id: `arrow-${look}`, class: look, ...options }, element("path", { d: "M0,0 L8,4 L0,8 Z" }));
  }

  function draw() {
    const data = figure.querySelector("[data-picture]")?.dataset.picture;
    if (data && data !== drawn) {
      drawn = data;
      const focused = document.activeElement?.dataset?.key;
      ruler.font = `500 12px ${getComputedStyle(figure).fontFamily}`;
      const laid = layOut(JSON.parse(data));
      const [width, height] = [laid.width + 2 * PADDING, laid.height + 2 * PADDING];
      const options = { viewBox: `0 0 ${width} ${height}`, width, height, role: "group" };
      const svg = element("svg", options, element("defs", {}, arrow("plain"), arrow("taken")), drawGraph(laid, PADDING, PADDING));
      // It may shrink to fit, but not so far that its names cannot be read.
      svg.style.minWidth = `${width * 0.7}px`;
      canvas.replaceChildren(svg);
      [...canvas.querySelectorAll("[data-key]")].find((each) => each.dataset.key === focused)?.focus();
    }
    mark();
  }

  function mark() {
    for (const node of canvas.querySelectorAll("[data-key]")) node.setAttribute("aria-pressed", node.dataset.key === chosen);
    const steps = [...document.querySelectorAll("[data-node]")];
    for (const step of steps) step.classList.toggle("is-found", step.dataset.node === chosen);
    return steps.filter((step) => step.dataset.node === chosen);
  }

  function choose(target) {
    const key = target.closest("[data-key]")?.dataset.key;
    if (key === undefined) return;
    const url = figure.closest("[data-node-url]")?.dataset.nodeUrl;
    if (url) return location.assign(url + encodeURIComponent(key));
    chosen = key === chosen ? null : key;
    const [first] = mark();
    for (let fold = first?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
    first?.scrollIntoView({ block: "nearest" });
  }

  canvas.addEventListener("click", ({ target }) => choose(target));
  canvas.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    choose(event.target);
  });
  document.addEventListener("live:updated", draw);
  draw();
})();
