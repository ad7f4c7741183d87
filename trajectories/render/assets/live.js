// What a served page adds. Every request needs the token as a header, so this script makes them
// all: it follows links, unfolds, searches and keeps the page up to date.

const POLL_MS = 1500;
const TYPING_MS = 120;
// Headers have a limit. Any further folds keep what they show.
const MOST_UNFOLDED = 1500;
const page = () => byId("page");
const isBusy = () => root.classList.contains("busy");
const withoutHash = (url) => url.pathname + url.search;
const eventIn = (id) => id.replace(/^(row|chapter|decision|source)-/, "");
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const filling = new WeakSet();
let shown = "";
let visit = new AbortController();
let ownToken = null;
// What is typed between `/` and the arrival of the page that has the search box.
let typedAhead = null;

const authorization = () => ({ Authorization: `Bearer ${stored("token") ?? ownToken}` });
const ask = (url, { headers, ...options } = {}) => fetch(url, { ...options, headers: { ...authorization(), ...headers } });

function unfolded(ids = [...inUse(), ...rowsInView()].map(idOf).filter(Boolean)) {
  const events = [...new Set(ids.map(eventIn))].slice(0, MOST_UNFOLDED);
  return { Unfolded: events.map(encodeURIComponent).join(" ") };
}

function complain(error) {
  if (error.name !== "AbortError") byId("offline").hidden = false;
}

async function fill(inside) {
  if (filling.has(inside)) return;
  filling.add(inside);
  try {
    const response = await ask(inside.parentElement.dataset.src);
    if (!response.ok) throw new Error(response.statusText);
    const fresh = inside.cloneNode();
    fresh.append(...parse(await response.text()).body.childNodes);
    delete fresh.dataset.waiting;
    if (inside.isConnected && "waiting" in inside.dataset) update(inside, fresh);
    if (inside.parentElement?.matches(".merger:focus-within")) inside.querySelector("select")?.focus();
  } finally {
    filling.delete(inside);
  }
}

const fillOpenFolds = () => all("[open] > [data-waiting]").forEach(fill);

function show(html, replace) {
  const fresh = parse(html);
  document.title = fresh.title;
  if (replace) page().replaceWith(fresh.getElementById("page"));
  else update(page(), fresh.getElementById("page"));
  markCutText();
}

// Updates the page from the server's copy of `url`, or with `replace` puts that in its place.
// With `stay`, the page is left as it is while the server is down, busy or has another token.
async function load(url, { replace = false, stay = false, headers = unfolded() } = {}) {
  const response = await ask(url, { headers, signal: visit.signal });
  if (stay && (response.status === 401 || response.status >= 500)) throw new Error(response.statusText);
  byId("offline").hidden = true;
  if (response.status !== 304) show(await response.text(), replace);
  fillOpenFolds();
  return response;
}

// Puts an address in the bar without the token. An event to show becomes its fragment.
function settle(address, how = "replaceState") {
  const url = new URL(address);
  url.hash = url.searchParams.get("at") ?? url.hash;
  for (const name of ["token", "at"]) url.searchParams.delete(name);
  history[how](how === "pushState" ? null : history.state, "", url);
  shown = withoutHash(url);
}

// Shows what a fragment names. The server knows where its event is, in any trajectory.
async function find(id) {
  if (!id || reveal(id)) return;
  const url = new URL(location);
  url.searchParams.set("at", eventIn(id));
  const response = await load(url);
  if (response.redirected) settle(response.url);
  if (!(reveal(id) || reveal(eventIn(fragment())))) toast("What this link led to is no longer in the record.");
}

function notePlace() {
  if ("locked" in page().dataset) return;
  history.replaceState({ top: scrollY, open: all("main details[open][id]").map(idOf) }, "");
}

function returnTo({ top, open = [] }) {
  for (const id of open) byId(id)?.setAttribute("open", "");
  scrollTo(0, top);
}

// `place`: what `notePlace` kept of an earlier visit.
async function go(address, { how = "pushState", stay = false, place = null } = {}) {
  visit.abort();
  const own = (visit = new AbortController());
  const url = new URL(address, location);
  if (how === "pushState") notePlace();
  root.classList.add("busy");
  try {
    const headers = stay ? unfolded() : unfolded(place?.open ?? []);
    const response = await load(url, { replace: !stay, stay, headers });
    settle(response.url + url.hash, how);
    if (!stay) returnTo(place ?? { top: 0 });
    if (!stay && !place?.top) await find(fragment());
  } catch (error) {
    complain(error);
  } finally {
    if (own === visit) root.classList.remove("busy", "unlocking");
  }
}

async function poll() {
  const began = performance.now();
  const { version } = page().dataset;
  if (version && !document.hidden && !isBusy()) {
    await load(location, { stay: true, headers: { ...unfolded(), "If-None-Match": version } }).catch(complain);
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

async function search() {
  const link = all(".tool[href]")[0];
  if (reveal("search") || !link) return;
  typedAhead = "";
  await go(link.href);
  const [box, typed] = [byId("search"), typedAhead];
  typedAhead = null;
  if (!box || !typed) return;
  box.value = typed;
  await filter(box.form);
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
  if (!event.target.matches(".filters")) return;
  clearTimeout(filter.timer);
  await filter(event.target);
  move(1);
});

// Before the other keys, since the key after `g` or `/` means something else.
let lastKey = "";
addEventListener(
  "keydown",
  (event) => {
    const { key, target } = event;
    const link = lastKey === "g" && all("[data-go]").find((each) => each.dataset.go === key);
    lastKey = isShortcut(event) ? key : "";
    if (key === "ArrowDown" && target === byId("search")) move(1);
    else if (key === "Escape" && target.closest(".filters")) return target.blur();
    else if (!lastKey) return;
    else if (typedAhead !== null && key === "Backspace") typedAhead = typedAhead.slice(0, -1);
    else if (typedAhead !== null && key.length === 1) typedAhead += key;
    else if (key === "/") search();
    else if (link) link.click();
    else return;
    event.preventDefault();
  },
  true,
);

// Printing does not wait for a promise, so this request blocks.
addEventListener("beforeprint", () => {
  if (!all(":is(.chapter, .words, .has-words) > [data-waiting]").length) return;
  const request = new XMLHttpRequest();
  request.open("GET", location, false);
  const headers = { ...authorization(), ...unfolded(), Printing: "1" };
  for (const header of Object.entries(headers)) request.setRequestHeader(...header);
  request.send();
  if (request.status === 200) show(request.responseText);
});

addEventListener("toggle", fillOpenFolds, true);
addEventListener("hashchange", () => byId(fragment()) || find(fragment()));
addEventListener("popstate", ({ state }) => {
  if (withoutHash(location) !== shown) go(location, { how: "replaceState", place: state });
});
addEventListener("unhandledrejection", ({ reason }) => complain(reason));
addEventListener("beforeunload", notePlace);
addEventListener("storage", ({ key }) => {
  if (key === "token" && "locked" in page().dataset) go(location, { how: "replaceState", place: history.state });
});

// A token that did not open this page is not kept, or any link could lock the reader out.
if (!("locked" in page().dataset)) {
  ownToken = new URLSearchParams(location.search).get("token");
  stored("token", ownToken);
  settle(location);
  find(fragment());
} else if (stored("token")) {
  root.classList.add("unlocking");
  go(location, { how: "replaceState", place: history.state });
}
setTimeout(poll, POLL_MS);
