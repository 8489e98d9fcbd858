// Zooms, pans and searches a deployment's graph, and lights a node's neighbours.
(() => {
  "use strict";

  const canvas = document.getElementById("canvas");
  if (!canvas) return;
  const drawing = canvas.firstElementChild, search = document.getElementById("find"), found = document.getElementById("found");
  const nodes = () => [...canvas.querySelectorAll(".node")];
  const edges = () => [...canvas.querySelectorAll(".edge")];
  const size = () => drawing.viewBox.baseVal;
  const readable = 0.75;
  let scale = 1, chosen = null, matches = [], turn = -1;

  function mark(element, text) {
    if (!text) element.removeAttribute("data-ui");
    else if (element.dataset.ui !== text) element.dataset.ui = text;
  }

  function paint() {
    const sought = search.value.trim().toLowerCase(), near = new Set(chosen?.isConnected ? [chosen.id] : []);
    matches = sought ? nodes().filter((node) => node.dataset.words.toLowerCase().includes(sought)) : [];
    for (const edge of edges()) {
      const { from, to } = edge.dataset, touches = from === chosen?.id || to === chosen?.id;
      if (touches) near.add(from).add(to);
      mark(edge, touches && "near");
    }
    const matching = new Set(matches);
    for (const node of nodes()) mark(node, matching.has(node) ? "match" : near.has(node.id) && "near");
    mark(canvas, [(sought || near.size) && "dim", scale < 0.6 && "far"].filter(Boolean).join(" "));
    found.textContent = sought ? `${matches.length} found` : "";
    drawing.style.width = `${size().width * scale}px`;
    drawing.style.height = `${size().height * scale}px`;
  }

  const fitting = () => Math.min(1, (canvas.offsetWidth - 2) / size().width, (parseFloat(getComputedStyle(canvas).maxHeight) - 2) / size().height);

  // zoom keeps the point under x and y, or else the middle, where it is.
  function zoom(to, x, y) {
    const frame = canvas.getBoundingClientRect(), before = drawing.getBoundingClientRect(), was = scale;
    x ??= frame.left + frame.width / 2;
    y ??= frame.top + frame.height / 2;
    scale = Math.max(Math.min(fitting(), 0.5), Math.min(2, to));
    paint();
    const after = drawing.getBoundingClientRect();
    canvas.scrollBy(after.left + ((x - before.left) * scale) / was - x, after.top + ((y - before.top) * scale) / was - y);
  }

  function centre(node) {
    const box = node.getBoundingClientRect(), frame = canvas.getBoundingClientRect();
    canvas.scrollBy(box.left + box.width / 2 - frame.left - frame.width / 2, box.top + box.height / 2 - frame.top - frame.height / 2);
  }

  function show(node) {
    if (scale < readable) zoom(readable);
    centre(node);
  }

  function choose(node) {
    if (node === chosen) return;
    chosen = node;
    paint();
  }

  const zooms = { in: () => zoom(scale * 1.3), out: () => zoom(scale / 1.3), fit: () => zoom(fitting()) };
  for (const [name, change] of Object.entries(zooms)) document.getElementById(`zoom-${name}`).addEventListener("click", change);
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(scale * Math.exp(-Math.max(-50, Math.min(50, event.deltaY)) / 200), event.clientX, event.clientY);
  }, { passive: false });

  let dragged = 0;
  canvas.addEventListener("dragstart", (event) => event.preventDefault());
  canvas.addEventListener("pointerdown", () => (dragged = 0));
  canvas.addEventListener("pointermove", (event) => {
    if (event.buttons !== 1 || event.pointerType !== "mouse") return;
    dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
    canvas.scrollBy(-event.movementX, -event.movementY);
  });
  canvas.addEventListener("click", (event) => event.detail && dragged > 4 && event.preventDefault());
  canvas.addEventListener("pointerover", (event) => choose(event.target.closest(".node")));
  canvas.addEventListener("pointerleave", () => choose(null));
  canvas.addEventListener("focusin", (event) => choose(event.target.closest(".node")));
  canvas.addEventListener("focusout", () => choose(null));

  // The graph is one stop for the Tab key. Within it, an arrow goes to the nearest node that way, by an edge if it can.
  const directions = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  function step(from, [dx, dy]) {
    const origin = from.getBoundingClientRect();
    const cost = (node) => {
      const box = node.getBoundingClientRect(), x = box.left - origin.left, y = box.top - origin.top;
      const along = x * dx + y * dy, across = Math.abs(x * dy + y * dx);
      return along < 1 ? Infinity : along + 3 * across + (dx && !node.dataset.ui ? 1e6 : 0);
    };
    return nodes().reduce((best, node) => (cost(node) < (best ? cost(best) : Infinity) ? node : best), null);
  }
  canvas.addEventListener("keydown", (event) => {
    const from = event.target.closest(".node"), change = { "+": zooms.in, "=": zooms.in, "-": zooms.out, 0: zooms.fit }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || (!change && !directions[event.key])) return;
    event.preventDefault();
    if (change) return change();
    const to = from ? step(from, directions[event.key]) : (matches[Math.max(turn, 0)] ?? nodes()[0]);
    to?.focus({ preventScroll: true });
    if (to) show(to);
  });

  search.addEventListener("input", () => {
    turn = -1;
    paint();
    if (matches.length === 1) show(matches[0]);
  });
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !matches.length) return;
    turn = (turn + 1) % matches.length;
    choose(matches[turn]);
    show(matches[turn]);
  });

  document.addEventListener("refreshed", paint);
  // A drawing that cannot be read when whole opens on what needs attention.
  const whole = fitting() >= readable;
  scale = whole ? fitting() : Math.max(readable, Math.min(1, canvas.clientWidth / size().width));
  paint();
  if (!whole) centre(canvas.querySelector(".node:is(.bad, .warn, .busy, .moved)") ?? nodes()[0]);
})();
