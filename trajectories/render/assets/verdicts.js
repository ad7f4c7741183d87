// Giving verdicts: one at a time, each named afterwards, and each with a way back.

// A click this soon after another, in the same place, was meant for what was there before.
const DOUBLE_CLICK_MS = 500;
const DOUBLE_CLICK_PIXELS = 8;
// For each verdict given in this tab: where to send the verdicts that undo it, and those.
const given = [];
let judging = false;
let lastClick = null;

function verdictOf(form, action) {
  const { subject, seen, others } = form.dataset;
  const opened = (name) => form.querySelector(`[open] [name="${name}"]`)?.value;
  const into = action === "merge" ? opened("into") : undefined;
  const [text, kind, why] = [opened("text"), opened("kind"), form.elements.why?.value];
  return { action, subject, seen, others: (into ?? others).split(" "), text, kind, why };
}

// Returns the last one's receipt, or nothing if any was refused.
async function send(url, verdicts) {
  let receipt;
  for (const verdict of verdicts) {
    const headers = { "Content-Type": "application/json" };
    const response = await ask(url, { method: "POST", headers, body: JSON.stringify(verdict) });
    if (response.status === 401) throw new Error(response.statusText);
    receipt = await response.json();
    if (!response.ok) return toast(receipt.error);
  }
  return receipt;
}

async function alone(work) {
  if (judging || isBusy()) return;
  judging = true;
  await work().finally(() => (judging = false));
}

async function report(message) {
  const [text, undo] = byId("receipt").children;
  text.textContent = message;
  undo.hidden = !given.length;
  byId("receipt").hidden = false;
  if (!isBusy()) await go(shown, { how: "replaceState", stay: true });
}

async function judge(form, action) {
  const url = form.getAttribute("action");
  const position = all(".case").indexOf(form.closest(".case"));
  const receipt = await send(url, [verdictOf(form, action)]);
  if (!receipt) return;
  if (receipt.undo.length) given.push([url, receipt.undo]);
  form.reset();
  for (const each of all("details", form)) each.open = false;
  form.closest(".case, details")?.querySelector(":focus")?.blur();
  await report(receipt.message);
  // The reader may have gone on to type elsewhere meanwhile.
  if (position >= 0 && !document.activeElement.matches(FIELDS)) {
    (all(".case")[position] ?? all(".case").at(-1))?.focus();
  }
}

async function undo() {
  if (!given.length) return;
  const [url, verdicts] = given.at(-1);
  const receipt = await send(url, verdicts);
  given.pop();
  if (!receipt) return;
  await report(receipt.message);
  byId(verdicts[0].subject)?.focus();
}

actions.undo = () => alone(undo);
actions.dismiss = () => (byId("receipt").hidden = true);

function isSecondClick(click) {
  const first = lastClick;
  const distance = first && Math.hypot(click.x - first.x, click.y - first.y);
  const isSoon = first && click.timeStamp - first.timeStamp < DOUBLE_CLICK_MS;
  return click.detail > 1 || (isSoon && distance < DOUBLE_CLICK_PIXELS);
}

addEventListener(
  "click",
  (event) => {
    const isVerdict = event.target.closest(".verdicts button, #receipt button");
    // A click that a key caused has no `detail`.
    if (isVerdict && event.detail && isSecondClick(event)) {
      event.preventDefault();
      event.stopPropagation();
    } else if (isVerdict && event.detail) lastClick = event;
    const editor = event.target.closest(".editor:not([open]) > summary")?.parentElement;
    if (!editor) return;
    // At once and not on `toggle`, so that the very next key is typed into it.
    event.preventDefault();
    editor.open = true;
    const field = editor.querySelector("textarea");
    field.focus();
    field.setSelectionRange(field.value.length, field.value.length);
  },
  true,
);

addEventListener("submit", ({ target, submitter }) => {
  if (target.matches(".verdicts")) alone(() => judge(target, submitter.value));
});

addEventListener("keydown", (event) => {
  const { key, target } = event;
  const item = target.closest(".case, .decision, .step:not(.group)");
  const form = item?.querySelector(".verdicts");
  if (key === "Escape" && form && !event.isComposing) {
    for (const each of all("details", form)) each.open = false;
    return (item.querySelector("summary:not(.button)") ?? item).focus();
  }
  // While an editor is open, a stray letter was meant for it.
  if (!isShortcut(event) || event.repeat || all(".verdicts > [open]").some(isInView)) return;
  if (key === "u" && !byId("receipt").hidden) actions.undo();
  const pressed = form?.checkVisibility() && all("[data-key]", form).find((each) => each.dataset.key === key);
  if (!pressed) return;
  event.preventDefault();
  pressed.click();
});
