// What every page does, served or not: keys, links into folds, tips and theme.
"use strict";

const root = document.documentElement;
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const fragment = () => new URLSearchParams(`id=${location.hash.slice(1)}`).get("id");

function toast(text) {
  Object.assign(byId("toast"), { textContent: text, hidden: false });
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => (byId("toast").hidden = true), 4000);
}

// A browser may forbid storage, for a file above all.
function stored(key, value) {
  try {
    if (value) localStorage.setItem(key, value);
    return localStorage.getItem(key);
  } catch {
    return null;
  }
}

function markCutText() {
  const cut = all(".clamp:not([data-cut])").filter(
    (each) => each.checkVisibility() && each.scrollHeight > each.clientHeight + 1,
  );
  for (const each of cut) each.dataset.cut = "";
}

function unfoldTo(element) {
  for (let up = element; up; up = up.parentElement) if (up.matches("details")) up.open = true;
}

// Unfolds and scrolls to an element, and says whether the page has it.
function reveal(id) {
  const target = byId(id);
  if (!target) return false;
  unfoldTo(target);
  (target.querySelector(":scope > summary") ?? target).focus({ preventScroll: true });
  if (target.matches("input")) return true;
  target.scrollIntoView();
  target.classList.add("found");
  setTimeout(() => target.classList.remove("found"), 2400);
  return true;
}

function move(step, selector = "[data-item]") {
  const items = all(selector).filter((each) => each.checkVisibility());
  const here = document.activeElement;
  const side = step > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const next = here.closest("main")
    ? items.filter((each) => here.compareDocumentPosition(each) & side).at(step > 0 ? 0 : -1)
    : items.find((each) => each.getBoundingClientRect().top > 0);
  next?.focus({ preventScroll: true, focusVisible: true });
  next?.scrollIntoView({ block: "nearest" });
}

const actions = {
  help: () => byId("keys").showModal(),
  theme() {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
    stored("theme", root.dataset.theme);
  },
  async copy() {
    const item = document.activeElement.closest("[data-item]");
    const link = item?.href ?? (item?.querySelector(".permalink") ?? item?.querySelector("a[href]"))?.href ?? location.href;
    await navigator.clipboard.writeText(link).then(
      () => toast("Link copied"),
      () => toast(link),
    );
  },
};

const keys = {
  j: () => move(1),
  k: () => move(-1),
  "]": () => move(1, ".chapter > summary"),
  "[": () => move(-1, ".chapter > summary"),
  c: actions.copy,
  t: actions.theme,
  "?": actions.help,
};

const FIELDS = "input, textarea, select";
const isShortcut = (event) =>
  !(event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) &&
  !event.target.matches(FIELDS);

addEventListener("keydown", (event) => {
  if (!isShortcut(event)) return;
  if (event.key === "Enter" && event.target.matches("[data-item]")) {
    event.target.querySelector(".clamp")?.toggleAttribute("data-whole");
    event.target.querySelector(".source")?.toggleAttribute("open");
  } else if (Object.hasOwn(keys, event.key)) {
    event.preventDefault();
    keys[event.key]();
  }
});

addEventListener("click", ({ target }) => {
  actions[target.closest("[data-do]")?.dataset.do]?.();
  target.closest(".clamp")?.setAttribute("data-whole", "");
  if (target === byId("keys")) target.close();
});

addEventListener("pointermove", (event) => {
  const text = event.target.closest?.("main svg :is(a, g)[aria-label]")?.ariaLabel;
  const tip = Object.assign(byId("tip"), { hidden: !text, textContent: text ?? "" });
  if (!text) return;
  tip.style.left = "0";
  tip.style.left = `${Math.max(8, Math.min(event.clientX - 20, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${event.clientY + 18}px`;
});
addEventListener("scroll", () => (byId("tip").hidden = true));

addEventListener("toggle", markCutText, true);
addEventListener("resize", markCutText);
addEventListener("hashchange", () => reveal(fragment()));
if (stored("theme")) root.dataset.theme = stored("theme");
markCutText();
reveal(fragment());
