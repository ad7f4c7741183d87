// What a served page adds. Every request needs the token as a header, so this script makes them
// all: it follows links, unfolds, searches, gives verdicts and keeps the page up to date.

const POLL_MS = 1500;
const TYPING_MS = 120;
// What the reader did to an element, which a newer copy from the server must not undo.
const READERS_OWN = ["open", "data-whole", "data-cut"];
const page = () => byId("page");
const withoutHash = (url) => url.pathname + url.search;
let shown = "";
let visit = new AbortController();
let ownToken = null;

function ask(url, { headers, ...options } = {}) {
  const token = stored("token") ?? ownToken;
  return fetch(url, { ...options, headers: { Authorization: `Bearer ${token}`, ...headers } });
}

function complain(error) {
  if (error.name !== "AbortError") toast("The viewer does not answer. Run trajectory ui again.");
}

const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

function patchChildren(old, fresh) {
  const known = new Map([...old.children].filter((each) => each.id).map((each) => [each.id, each]));
  const wanted = new Set([...fresh.children].map((each) => each.id));
  for (const [id, each] of known) if (!wanted.has(id)) each.remove();
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const sameKind = next && !next.id && next.nodeName === child.nodeName;
    const match = child.id ? known.get(child.id) : sameKind && next;
    // Moving an element would take its focus away, so the elements before it are removed instead.
    while (match && next && next !== match && !next.id) {
      next = next.nextSibling;
      (next?.previousSibling ?? old.lastChild).remove();
    }
    if (match && match === next) next = next.nextSibling;
    else old.insertBefore(match || child, next);
    if (match) patch(match, child);
  }
  while (next) {
    const gone = next;
    next = next.nextSibling;
    gone.remove();
  }
}

// Makes an element like its newer copy in place, which keeps scroll, focus and open folds.
function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (fresh.hasAttribute("data-waiting")) return;
  const grew = old.dataset.size !== fresh.dataset.size;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (READERS_OWN.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const waits = grew && fresh.querySelector(":scope > [data-waiting]");
  patchChildren(old, fresh);
  if (waits && old.open) fill(old);
  else if (waits) old.lastElementChild.dataset.waiting = "";
}

async function fill(fold) {
  const response = await ask(fold.dataset.src);
  const fresh = await parse(response);
  patchChildren(fold.lastElementChild, fresh.querySelector(response.ok ? "body" : "main"));
  delete fold.lastElementChild.dataset.waiting;
  markCutText();
}

// Patches the page from the server's copy of `url`, or with `replace` puts that in its place.
// With a `version`, the page stays if it is up to date, or if the store is busy for the moment.
async function load(url, { replace = false, version = "" } = {}) {
  const headers = version ? { "If-None-Match": version } : {};
  const response = await ask(url, { headers, signal: visit.signal });
  if (version && (response.status === 304 || response.status >= 500)) return response;
  const fresh = await parse(response);
  document.title = fresh.title;
  if (replace) page().replaceWith(fresh.getElementById("page"));
  else patch(page(), fresh.getElementById("page"));
  markCutText();
  return response;
}

async function find(id) {
  if (!id || reveal(id)) return;
  const url = new URL(location);
  url.searchParams.set("at", id.replace(/^row-/, ""));
  await load(url);
  // A row stands for its first event, whether or not more have joined it since.
  reveal(id) || reveal(url.searchParams.get("at"));
}

// Puts an address in the bar without the token. An event to show becomes its fragment.
function settle(address, how = "replaceState") {
  const url = new URL(address);
  url.hash = url.searchParams.get("at") ?? url.hash;
  for (const name of ["token", "at"]) url.searchParams.delete(name);
  history[how](how === "pushState" ? null : history.state, "", url);
  shown = withoutHash(url);
}

async function go(address, { how = "pushState", stay = false, top = null } = {}) {
  visit.abort();
  const own = (visit = new AbortController());
  const url = new URL(address, location);
  if (how === "pushState") history.replaceState({ top: scrollY }, "");
  root.classList.add("busy");
  try {
    const response = await load(url, { replace: !stay });
    settle(response.url + url.hash, how);
    if (!stay) scrollTo(0, top ?? 0);
    if (!stay && !top) await find(fragment());
  } catch (error) {
    complain(error);
  } finally {
    if (own === visit) root.classList.remove("busy", "unlocking");
  }
}

async function poll() {
  const began = performance.now();
  const { version } = page().dataset;
  if (version && !document.hidden && !root.classList.contains("busy")) {
    await load(location, { version }).catch(complain);
  }
  // A long trajectory is asked for less often, so that watching it stays cheap.
  setTimeout(poll, Math.max(POLL_MS, (performance.now() - began) * 4));
}

function filter(form) {
  const url = new URL(location);
  for (const [name, value] of [...new FormData(form), ["offset", ""]]) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  return go(withoutHash(url), { how: "replaceState", stay: true });
}

async function judge(form, button) {
  const position = all(".case").indexOf(form.closest(".case"));
  const response = await ask(form.getAttribute("action"), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(Object.fromEntries(new FormData(form, button))),
  });
  if (!response.ok) return toast((await response.json()).error);
  toast(`Done: ${button.firstChild.textContent}`);
  for (const editor of all(".editor", form)) editor.open = false;
  await go(shown, { how: "replaceState", stay: true });
  (all(".case")[position] ?? all(".case").at(-1))?.focus();
}

async function save(link) {
  const response = await ask(link.href);
  if (!response.ok) return go(link.href);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: link.download }).click();
}

addEventListener("click", (event) => {
  if (!event.target.closest(".menu")) byId("projects")?.removeAttribute("open");
  const link = event.target.closest("a[href]");
  const href = link?.getAttribute("href");
  if (!href?.startsWith("/") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.download) save(link);
  else go(href, { stay: "stay" in link.dataset });
});

addEventListener("input", ({ target }) => {
  if (!target.closest(".filters")) return;
  clearTimeout(filter.timer);
  filter.timer = setTimeout(() => target.isConnected && filter(target.form), TYPING_MS);
});

addEventListener("submit", async (event) => {
  event.preventDefault();
  if (event.submitter?.name) return judge(event.target, event.submitter);
  clearTimeout(filter.timer);
  await filter(event.target);
  move(1);
});

// Before the other keys, since the key after `g` means something else.
let lastKey = "";
addEventListener(
  "keydown",
  (event) => {
    const { key, target } = event;
    const before = lastKey;
    lastKey = isShortcut(event) ? key : "";
    const named = (name, within) => all(`[data-${name}]`, within).find((each) => each.dataset[name] === key);
    const own = target.closest(".case");
    const pressed = lastKey && (before === "g" ? named("go") : own && named("key", own));
    if (key === "Escape") (own ?? target)[own ? "focus" : "blur"]();
    else if (key === "ArrowDown" && target.id === "search") move(1);
    else if (lastKey === "/") reveal("search") || all(".tool[href]")[0]?.click();
    else if (pressed && !event.repeat) pressed.click();
    else return;
    if (key !== "Escape") event.preventDefault();
  },
  true,
);

addEventListener(
  "toggle",
  ({ target }) => {
    if (target.open && target.querySelector(":scope > [data-waiting]")) fill(target);
    if (target.open && target.matches(".editor")) target.querySelector("textarea").focus();
  },
  true,
);

addEventListener("hashchange", () => byId(fragment()) || find(fragment()));
addEventListener("popstate", ({ state }) => {
  if (withoutHash(location) !== shown) go(location, { how: "replaceState", top: state?.top });
});
addEventListener("unhandledrejection", ({ reason }) => complain(reason));
addEventListener("pagehide", () => history.replaceState({ top: scrollY }, ""));
addEventListener("storage", ({ key }) => {
  if (key === "token" && "locked" in page().dataset) go(location, { how: "replaceState" });
});

// A token that did not open this page is not kept, or any link could lock the reader out.
if (!("locked" in page().dataset)) {
  ownToken = new URLSearchParams(location.search).get("token");
  stored("token", ownToken);
  settle(location);
  find(fragment());
} else if (stored("token")) {
  root.classList.add("unlocking");
  go(location, { how: "replaceState", top: history.state?.top });
}
setTimeout(poll, POLL_MS);
