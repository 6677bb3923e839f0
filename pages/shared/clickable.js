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
  if (root.shown === data.html) return;

  const rows = () => [...root.querySelectorAll(".row")];
  const before = new Map(rows().map((row) => [row.dataset.pick, row.offsetTop]));
  const scrolled = root.querySelector(".rows")?.scrollTop;
  const focused = root.contains(document.activeElement) && document.activeElement.dataset.pick;
  root.innerHTML = root.shown = data.html;

  // A list keeps its place and its focus, and opens at the selected row.
  const list = root.querySelector(".rows");
  if (list) list.scrollTop = scrolled ?? (list.querySelector("[aria-pressed=true]")?.offsetTop ?? 0) - 160;
  if (focused) root.querySelector(`[data-pick="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });

  // Rows glide to their new places, so that the eye can follow a re-ranking.
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const shifts = rows().slice(0, 30).map((row) => [row, before.get(row.dataset.pick) - row.offsetTop]);
  for (const [row, shift] of shifts.filter(([, shift]) => shift)) {
    const from = `translateY(${Math.max(-400, Math.min(400, shift))}px)`;
    row.animate({ transform: [from, "none"] }, { duration: 250, easing: "ease-out" });
  }
}
