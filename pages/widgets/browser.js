// Times the polls, saves files, and keeps clicks and history in step with the server. See browser.py.
const PAUSE = 1200; // milliseconds without a key or a click, before a poll
const LONGEST_WAIT = 20000; // for the server to acknowledge a click, should it never do so
const BUTTONS = ":is(.stButton, .stFormSubmitButton) button";

function watchTab() {
  const tab = { lastInput: 0, pressing: false, acted: false, clicked: 0, polls: new Map(), saved: new Set() };
  const listen = (types, heard) => types.split(" ").forEach((type) => addEventListener(type, heard, true));
  listen("pointerdown keydown input", () => (tab.lastInput = Date.now()));
  listen("pointerdown", () => (tab.pressing = true));
  listen("pointerup pointercancel pointermove", (event) => (tab.pressing = event.buttons > 0));
  listen("pointerdown click keydown", (event) => {
    const typing = event.key && event.key !== "Enter" && event.target.matches("textarea, input:not([type=range])");
    tab.acted ||= !typing;
  });
  listen("popstate", () => Object.assign(tab, { acted: false, clicked: Date.now() }));
  listen("click", (event) => {
    // The second half of a double click would land on the button that has taken the place of the first.
    if (event.detail > 1 && event.target.closest(BUTTONS)) event.stopPropagation();
    else if (event.target.closest(`${BUTTONS}, [data-pick], [data-testid=stPageLink] a`)) tab.clicked = Date.now();
  });

  // One act, one step of Back. Streamlit adds a step whenever it writes the URL: twice for a change of page, and
  // for each letter of a search.
  const push = history.pushState.bind(history);
  history.pushState = (state, title, url) => {
    if (new URL(url, location.href).href === location.href) return;
    tab.acted ? push(state, title, url) : history.replaceState(state, title, url);
    tab.acted = false;
  };

  setInterval(() => {
    const now = Date.now();
    if (now - tab.clicked < LONGEST_WAIT || !document.querySelector("[data-test-script-state=notRunning]")) return;
    if (document.body.hasAttribute("data-switching")) {
      document.body.removeAttribute("data-switching"); // clickable.js has set it
      dispatchEvent(new Event("explainer:drawn"));
    }
    if (tab.pressing || now - tab.lastInput < PAUSE) return;
    for (const element of tab.polls.keys()) if (!element.isConnected) tab.polls.delete(element);
    const [poll] = [...tab.polls.values()].sort((a, b) => a.due - b.due);
    if (poll?.due <= now) {
      poll.due = now + poll.seconds * 1000;
      poll.send();
    }
  }, 100);
  return tab;
}

export default function ({ data, parentElement, setTriggerValue }) {
  const tab = (window.explainerTab ??= watchTab());
  if (data.render && data.render !== tab.render) Object.assign(tab, { render: data.render, clicked: 0 });
  if (data.save && !tab.saved.has(data.token)) {
    tab.saved.add(data.token);
    Object.assign(document.createElement("a"), { href: data.save, download: data.name }).click();
  }

  const seconds = data.save ? 1 : data.seconds;
  const menuIsOpen = () => document.querySelector("[data-testid=stPopoverBody], [role=listbox]")?.checkVisibility();
  const send = () => setTriggerValue("reply", data.token ?? (menuIsOpen() ? "busy" : "idle"));
  if (seconds) tab.polls.set(parentElement, { seconds, send, due: Date.now() + seconds * 1000 });
  else tab.polls.delete(parentElement);
}
