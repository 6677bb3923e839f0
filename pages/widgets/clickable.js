// Shows HTML that markup.py has built and escaped, and reports clicks on elements with data-pick.
export default function ({ data, parentElement, setTriggerValue }) {
  let root = parentElement.querySelector(":scope > .ce");
  if (!root) {
    root = parentElement.appendChild(document.createElement("div"));
    root.className = "ce";
  }
  root.onclick = (event) => {
    const target = event.target.closest("[data-pick]");
    if (!target) return;
    if (target.hasAttribute("aria-pressed")) {
      for (const other of root.querySelectorAll("[aria-pressed]")) other.ariaPressed = other === target;
    }
    setTriggerValue("pick", target.dataset.pick);
  };
  const rows = () => [...root.querySelectorAll(".row")];
  root.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key], at = rows().indexOf(event.target);
    if (!step || at < 0) return;
    event.preventDefault();
    rows()[at + step]?.focus();
  };
  if (data.reveal && data.reveal !== root.revealed) {
    root.revealed = data.reveal;
    setTimeout(() => root.scrollIntoView({ block: "nearest", behavior: "smooth" }), 100);
  }
  if (root.shown === data.html) return;

  const selected = () => root.querySelector(".rows [aria-pressed=true]");
  const kept = () => [...root.querySelectorAll("[data-keep]")];
  const before = new Map(rows().map((row) => [row.dataset.pick, row.offsetTop]));
  const scrolled = new Map(kept().map((part) => [part.className + part.dataset.keep, part.scrollTop]));
  const old = root.querySelector(".rows"), oldTop = old?.scrollTop, oldPick = selected()?.dataset.pick;
  const focused = root.contains(document.activeElement) && document.activeElement.dataset.pick;
  const opened = root.querySelector("details")?.open;
  root.innerHTML = root.shown = data.html;
  if (opened) root.querySelector("details")?.setAttribute("open", "");
  for (const part of kept()) part.scrollTop = scrolled.get(part.className + part.dataset.keep) ?? 0;

  // A list keeps its place while the slider moves. After any other change, the selected row is in view.
  const list = root.querySelector(".rows"), row = selected();
  if (list) {
    list.scrollTop = oldTop ?? 0;
    const other = !old || old.dataset.which !== list.dataset.which || oldPick !== row?.dataset.pick;
    const top = row ? row.offsetTop - list.scrollTop : -1;
    const hidden = top < 0 || top + row.offsetHeight > list.clientHeight;
    if (hidden && (other || (list.dataset.default && !old.dataset.default))) {
      list.scrollTop = row ? row.offsetTop - list.clientHeight / 3 : 0;
    }
    // A long list is one stop of the Tab key, and the arrow keys move within it.
    for (const one of rows()) one.tabIndex = one === (row ?? rows()[0]) ? 0 : -1;
  }
  if (focused) root.querySelector(`[data-pick="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });

  // Rows glide to their new places, so that the eye can follow a re-ranking.
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const shifts = rows().slice(0, 30).map((row) => [row, before.get(row.dataset.pick) - row.offsetTop]);
  for (const [row, shift] of shifts.filter(([, shift]) => shift)) {
    const from = `translateY(${Math.max(-400, Math.min(400, shift))}px)`;
    row.animate({ transform: [from, "none"] }, { duration: 250, easing: "ease-out" });
  }
}
