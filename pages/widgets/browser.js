// What only the browser knows or can do. See browser.py.
const PAUSE = 1200; // milliseconds without a key or a click

function watchUser() {
  const user = { last: 0, pressing: false, acted: false };
  const listen = (types, heard) => types.split(" ").forEach((type) => addEventListener(type, heard, true));
  listen("pointerdown keydown input", () => (user.last = Date.now()));
  listen("pointerdown", () => (user.pressing = true));
  listen("pointerup pointercancel pointermove", (event) => (user.pressing = event.buttons > 0));
  listen("pointerdown click keydown", (event) => {
    const typing = event.key && event.key !== "Enter" && event.target.matches("textarea, input:not([type=range])");
    user.acted ||= !typing;
  });
  listen("popstate", () => (user.acted = false));

  // One act, one step of Back. Streamlit adds a step whenever the address changes: twice for a change of page, and
  // for each letter of a search.
  const push = history.pushState.bind(history);
  history.pushState = (...step) => {
    user.acted ? push(...step) : history.replaceState(...step);
    user.acted = false;
  };
  return user;
}

export default function ({ data, setTriggerValue }) {
  const user = (window.explainerUser ??= watchUser());
  if (data.save) {
    const saved = (window.explainerSaved ??= new Set());
    if (!saved.has(data.token)) {
      saved.add(data.token);
      Object.assign(document.createElement("a"), { href: data.save, download: data.name }).click();
    }
    setTriggerValue("done", data.token);
  }
  if (data.idle) {
    const open = document.querySelector("[data-testid=stPopoverBody], [role=listbox]")?.checkVisibility();
    if (!open && !user.pressing && Date.now() - user.last > PAUSE) setTriggerValue("done", data.idle);
  }
}
