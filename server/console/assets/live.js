// Keeps a page current. The server says when the store has changed; the page is then
// fetched again and laid over itself, so that focus, scroll and typed text stay.
(() => {
  "use strict";

  // These belong to the person at the page, whatever the server sends.
  const own = new Set(["style", "open", "data-ui"]);

  function morph(old, fresh, forced) {
    if (old.nodeType !== Node.ELEMENT_NODE) {
      if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
      return;
    }
    const follows = old.hasAttribute("data-follow");
    if (follows && !forced && isBeingRead(old)) return;
    for (const name of old.getAttributeNames()) {
      if (!own.has(name) && !fresh.hasAttribute(name)) old.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) {
      if (!own.has(name) && old.getAttribute(name) !== value) old.setAttribute(name, value);
    }
    morphChildren(old, fresh, forced);
    if (follows) old.scrollTop = old.scrollHeight;
  }

  function morphChildren(old, fresh, forced) {
    const kept = new Map([...old.children].filter((child) => child.id).map((child) => [child.id, child]));
    const wanted = new Set([...fresh.children].map((child) => child.id));
    for (const [id, child] of kept) {
      if (!wanted.has(id)) child.remove();
    }
    let next = old.firstChild;
    for (const child of [...fresh.childNodes]) {
      let match = child.id ? kept.get(child.id) : next;
      if (match?.nodeName !== child.nodeName || (!child.id && match.id)) match = null;
      // What stands between is dropped, not stepped over: moving an element would reset its scroll.
      while (match && next && next !== match && !next.id) {
        next = next.nextSibling;
        (next?.previousSibling ?? old.lastChild).remove();
      }
      if (match && match === next) next = next.nextSibling;
      else old.insertBefore(match ?? child, next);
      if (match) morph(match, child, forced);
      else if (child.querySelectorAll) toEnd(child);
    }
    while (next) {
      const gone = next;
      next = next.nextSibling;
      gone.remove();
    }
  }

  function isBeingRead(log) {
    const selection = getSelection();
    return log.scrollHeight - log.scrollTop - log.clientHeight > 24 || (!selection.isCollapsed && log.contains(selection.anchorNode));
  }

  function toEnd(within) {
    for (const log of within.querySelectorAll("[data-follow]")) log.scrollTop = log.scrollHeight;
  }

  const offline = (is) => (document.getElementById("offline").hidden = !is);
  const main = document.querySelector("main");
  let fetching = false, again = false, force = false;

  // refresh never overlaps itself, and rests as long as the last one took.
  async function refresh(forced) {
    force ||= forced;
    again = true;
    if (fetching) return;
    fetching = true;
    while (again) {
      const began = performance.now(), forcing = force;
      again = force = false;
      await load(forcing).then(() => offline(false), () => offline(true));
      await new Promise((done) => setTimeout(done, performance.now() - began));
    }
    fetching = false;
  }

  async function load(forced) {
    const address = location.href;
    const response = await fetch(address, { headers: { Accept: "text/html" } });
    if (response.status === 401 || response.status === 404) return location.reload();
    if (!response.ok) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (address !== location.href) return;
    const focused = document.activeElement;
    for (const id of ["sections", "main"]) morph(document.getElementById(id), page.getElementById(id), forced);
    if (focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
    document.title = page.title;
    document.dispatchEvent(new Event("refreshed"));
  }

  // A browser has few connections to one server, so a page that is not seen holds none.
  let stream;
  function listen() {
    stream?.close();
    if (document.hidden || !main.dataset.stream) return;
    stream = new EventSource(main.dataset.stream);
    stream.onmessage = (event) => (event.data === main.dataset.pulse ? offline(false) : refresh(false));
    stream.onerror = () => {
      refresh(false);
      if (stream.readyState === EventSource.CLOSED) setTimeout(listen, 5000);
    };
  }
  document.addEventListener("visibilitychange", listen);
  listen();
  toEnd(document);

  // Times on the page move even when the store does not: quickly while a run is shown.
  let ticks = 0;
  setInterval(() => {
    const due = ++ticks % 10 === 0 || main.querySelector("[data-ticking]");
    if (due && main.dataset.stream && !document.hidden) refresh(false);
  }, 3000);

  // A log that was left alone while it was being read catches up at its end.
  let resting;
  document.addEventListener("scrollend", ({ target }) => {
    if (!target.hasAttribute?.("data-follow")) return;
    if (resting && !isBeingRead(target)) refresh(false);
    resting = isBeingRead(target);
  }, true);

  let typing;
  function filter(form) {
    const query = new URLSearchParams([...new FormData(form)].filter(([, text]) => text)).toString();
    history.replaceState(null, "", location.pathname + (query && "?" + query));
    refresh(true);
  }
  document.addEventListener("input", ({ target: { form } }) => {
    if (!form?.hasAttribute("data-filter")) return;
    clearTimeout(typing);
    typing = setTimeout(filter, 120, form);
  });
  document.addEventListener("submit", (event) => {
    if (!event.target.hasAttribute("data-filter")) return;
    event.preventDefault();
    filter(event.target);
  });

  document.addEventListener("keydown", (event) => {
    const search = document.querySelector("input[type=search]");
    if (event.key !== "/" || !search || event.target.matches("input, textarea, select")) return;
    event.preventDefault();
    search.focus();
  });

  document.getElementById("theme").addEventListener("click", () => {
    const root = document.documentElement, system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    // Switching back to what the system has follows the system again.
    root.dataset.theme = theme === system ? "" : theme;
    document.cookie = `terrace_theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=strict`;
  });
})();
