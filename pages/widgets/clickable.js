// Shows HTML that markup.py has built and escaped, and reports clicks on elements with data-pick.
const CARD_HEAD = 160; // pixels of a card or list that must be on the screen for the user to notice it

const rowsOf = (root) => [...root.querySelectorAll(".row")];
const selectedRow = (root) => root.querySelector(".rows [aria-pressed=true]");

// Where each row would be if the selected one did not stick to the edge of its list.
function naturalTops(root) {
  selectedRow(root)?.style.setProperty("position", "static");
  const tops = new Map(rowsOf(root).map((row) => [row.dataset.pick, row.offsetTop]));
  selectedRow(root)?.style.removeProperty("position");
  return tops;
}

// A list may end below the window. The selected row then sticks to the window's edge instead.
function measureOverhang() {
  for (const list of document.querySelectorAll(".ce .rows")) {
    const { top, bottom } = list.getBoundingClientRect();
    const below = top < innerHeight - CARD_HEAD ? Math.max(0, bottom - innerHeight) : 0;
    list.style.setProperty("--below-window", `${below}px`);
  }
}

function draw(root) {
  if (root.shown === root.latest.html) return;
  const kept = () => [...root.querySelectorAll("[data-keep]")];
  const before = naturalTops(root);
  const scrolled = new Map(kept().map((part) => [part.className + part.dataset.keep, part.scrollTop]));
  const old = root.querySelector(".rows"), oldTop = old?.scrollTop, oldPick = selectedRow(root)?.dataset.pick;
  const focused = root.contains(document.activeElement) && document.activeElement.dataset.pick;
  const opened = root.querySelector("details")?.open;
  root.innerHTML = root.shown = root.latest.html;
  if (opened) root.querySelector("details")?.setAttribute("open", "");
  for (const part of kept()) part.scrollTop = scrolled.get(part.className + part.dataset.keep) ?? 0;

  // A list keeps its place while the threshold changes. After any other change, it scrolls to the selected row.
  const list = root.querySelector(".rows"), selected = selectedRow(root), after = naturalTops(root);
  if (list) {
    list.scrollTop = oldTop ?? 0;
    const changed = !old || old.dataset.which !== list.dataset.which || oldPick !== selected?.dataset.pick;
    const top = selected ? after.get(selected.dataset.pick) : 0;
    const hidden = top < list.scrollTop || top + selected?.offsetHeight > list.scrollTop + list.clientHeight;
    if (changed && hidden) list.scrollTop = top - list.clientHeight / 3;
    measureOverhang();
    // A long list is one stop of the Tab key, and the arrow keys move within it.
    const rows = rowsOf(root);
    for (const row of rows) row.tabIndex = row === (selected ?? rows[0]) ? 0 : -1;
  }
  if (focused) root.querySelector(`[data-pick="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });

  // Rows glide to their new places, so that the eye can follow a re-ranking.
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  for (const row of rowsOf(root).slice(0, 30)) {
    const shift = Math.max(-400, Math.min(400, before.get(row.dataset.pick) - after.get(row.dataset.pick)));
    if (shift) row.animate({ transform: [`translateY(${shift}px)`, "none"] }, { duration: 250, easing: "ease-out" });
  }
}

export default function ({ data, parentElement, setTriggerValue }) {
  let root = parentElement.querySelector(":scope > .ce");
  if (!root) {
    root = parentElement.appendChild(document.createElement("div"));
    root.className = "ce";
  }
  if (!window.explainerOverhang) addEventListener("scroll", (window.explainerOverhang = measureOverhang), true);
  root.latest = data;
  root.onclick = (event) => {
    const target = event.target.closest("[data-pick]");
    if (!target) return;
    if (target.hasAttribute("aria-pressed")) {
      // The choice shows at once. The page's buttons still belong to the old one, so they rest until it is redrawn.
      for (const other of root.querySelectorAll("[aria-pressed]")) other.ariaPressed = other === target;
      document.body.setAttribute("data-switching", "");
      root.shown = null;
      addEventListener("explainer:drawn", () => draw(root), { once: true });
    }
    setTriggerValue("pick", [data.handler, target.dataset.pick]);
  };
  root.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key], place = rowsOf(root).indexOf(event.target);
    if (!step || place < 0) return;
    event.preventDefault();
    rowsOf(root)[place + step]?.focus();
  };
  draw(root);
  if (data.reveal && data.reveal !== window.explainerRevealed) {
    window.explainerRevealed = data.reveal;
    setTimeout(() => {
      const column = root.closest("[data-testid=stColumn]") ?? root;
      const { top, bottom } = column.getBoundingClientRect();
      if (top > innerHeight - CARD_HEAD || bottom < CARD_HEAD) column.scrollIntoView({ behavior: "smooth" });
    }, 300);
  }
}
