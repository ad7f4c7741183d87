// The one way in which a served page changes: it is made like a newer copy, in place.
// An element with an id stays the same element wherever the copy puts it. What the reader typed,
// opened, focused, selected or scrolled to is kept.

// What the reader did to an element, which the server knows nothing of.
const READERS_OWN = ["open", "data-whole", "data-cut"];
const isElement = (node) => node.nodeType === Node.ELEMENT_NODE;
// Not the `id` property, which a form's fields can shadow.
const idOf = (node) => (isElement(node) ? node.getAttribute("id") : null);
const kindOf = (node) => `${node.nodeName} ${node.classList?.[0]}`;

function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight && element.checkVisibility();
}

const isDraft = (field) =>
  field === document.activeElement || (field.value !== field.defaultValue && field.checkVisibility());
const holdsDraft = (node) => isElement(node) && all(".verdicts :is(input, textarea)", node).some(isDraft);

// The old node for each of `fresh`'s children: by id, or else the next of its kind, or a new one.
function counterparts(old, fresh, known) {
  const spare = Map.groupBy([...old.childNodes].filter((each) => !idOf(each)), kindOf);
  return [...fresh.childNodes].map((child) => {
    const found = idOf(child) ? known.get(idOf(child)) : spare.get(kindOf(child))?.shift();
    known.delete(idOf(child));
    return [found?.nodeName === child.nodeName ? found : document.importNode(child), child];
  });
}

function patchChildren(old, fresh, known) {
  const pairs = counterparts(old, fresh, known);
  const wanted = new Set(pairs.map(([node]) => node));
  for (const each of [...old.childNodes]) if (!wanted.has(each) && !holdsDraft(each)) each.remove();
  let next = old.firstChild;
  for (const [node] of pairs) {
    const isHere = node.parentNode === old && isElement(node);
    // Moving a field would interrupt typing, so what comes before it moves instead.
    if (isHere && node.contains(document.activeElement)) next = node;
    while (next && next !== node && (!wanted.has(next) || (isHere && !isElement(next)))) next = next.nextSibling;
    if (node === next) next = next.nextSibling;
    else old.insertBefore(node, next);
  }
  for (const [node, child] of pairs) patch(node, child, known);
}

function patch(old, fresh, known) {
  if (old.isEqualNode(fresh)) return;
  if (!isElement(old)) return void (old.nodeValue = fresh.nodeValue);
  // The copy lacks the inside of a fold that has been opened since it was asked for.
  if (fresh.hasAttribute("data-waiting") && old.parentElement.open) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (READERS_OWN.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  patchChildren(old, fresh, known);
}

// The elements that must stay in sight, even if their steps are grouped anew.
function inUse() {
  const selection = getSelection();
  const ends = selection.isCollapsed ? [] : [selection.anchorNode, selection.focusNode];
  const touched = [document.activeElement, ...ends.map((each) => each.parentElement)];
  return [
    ...touched.map((each) => each?.closest("main [id]")).filter(Boolean),
    ...all("main details[open][id]"),
    ...all(".group[open] .step").filter(isInView),
  ];
}

// For each open chapter, its first row in view. A chapter's id and bounds can change.
const rowsInView = () => all(".chapter[open] > .inside").flatMap((each) => [...each.children].find(isInView) ?? []);

// Each of these notes one part of the reader's place, and returns a function that restores it.
const keepers = [
  function folds() {
    const seen = inUse().filter((each) => each.checkVisibility());
    return () => seen.forEach((each) => unfoldTo(each.parentElement));
  },
  function chapters() {
    const rows = rowsInView();
    return () => rows.forEach((each) => unfoldTo(each.closest(".chapter")));
  },
  function focus() {
    const focused = document.activeElement;
    return () => document.activeElement === focused || focused.focus({ preventScroll: true });
  },
  function selection() {
    const { isCollapsed, anchorNode, anchorOffset, focusNode, focusOffset } = getSelection();
    const end = (node, offset) => [node, Math.min(offset, node.length ?? node.childNodes.length)];
    return () => {
      if (isCollapsed || !anchorNode.isConnected || !focusNode.isConnected) return;
      getSelection().setBaseAndExtent(...end(anchorNode, anchorOffset), ...end(focusNode, focusOffset));
    };
  },
  function innerScroll() {
    const scrolled = all("[open] > * > pre, .scroller").map((each) => [each, each.scrollLeft, each.scrollTop]);
    return () => scrolled.forEach(([each, left, top]) => (left || top) && each.scrollTo(left, top));
  },
  function scroll() {
    // With nothing in hand at the top of a list, new items are meant to push it down.
    const inHand = [document.activeElement.closest("main *"), ...all(".case:hover, .step[open] > .inside")];
    const others = scrollY ? all("main [id]").filter((each) => each.getBoundingClientRect().top >= 0) : [];
    const anchors = [...inHand, ...others].filter((each) => each && isInView(each));
    const tops = anchors.map((each) => each.getBoundingClientRect().top);
    return () => {
      const at = anchors.findIndex((each) => each.checkVisibility());
      if (at >= 0) scrollBy(0, anchors[at].getBoundingClientRect().top - tops[at]);
    };
  },
];

function update(old, fresh) {
  const restorers = keepers.map((keep) => keep());
  patch(old, fresh, new Map(all("[id]", old).map((each) => [idOf(each), each])));
  for (const restore of restorers) restore();
  markCutText();
}
