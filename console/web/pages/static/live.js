// Keeps an open page up to date. It fetches the page again and changes only what differs,
// so that focus, selection and scrolling stay.

const main = document.querySelector("main[data-refresh]");
const TIMEOUT_MS = 20000;
let timer;
let latest = 0; // the number of the newest request, so that a slow, older answer is dropped
let pressed = false;

// Old and new nodes with the same key are paired. A form's key is its action, so that a button
// that has the focus never turns into another button.
const keyOf = (node) => `${node.nodeName} ${node.getAttribute?.("id") ?? node.getAttribute?.("action") ?? ""}`;
const isAtEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 24;

// Changes the node `old`, in cursor, until it equals `fresh`.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.isEqualNode(fresh) || old.matches("input[type=search]")) return;
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }

  const unused = Map.groupBy(old.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((child) => [unused.get(keyOf(child))?.shift(), child]);
  for (const nodes of unused.values()) nodes.forEach((node) => node.remove());
  let cursor = old.firstChild;
  for (const [kept, child] of pairs) {
    if (kept && kept === cursor) cursor = cursor.nextSibling;
    else old.insertBefore(kept ?? child, cursor);
    if (kept) morph(kept, child);
  }
}

function show(page) {
  const scrolledBack = new Set([...main.querySelectorAll("[data-follow]")].filter((box) => !isAtEnd(box)));
  morph(main, page.querySelector("main"));
  document.title = page.title;
  follow(scrolledBack);
}

// Scrolls each box of live output to its end.
function follow(except = new Set()) {
  for (const box of main.querySelectorAll("[data-follow]")) {
    if (!except.has(box)) box.scrollTop = box.scrollHeight;
  }
}

// Whether the user is clicking or selecting text. An update would then move it away.
function isBusy() {
  const selection = getSelection();
  return pressed || (!selection.isCollapsed && main.contains(selection.anchorNode));
}

async function refresh({ asked = false } = {}) {
  clearTimeout(timer);
  const request = ++latest;
  const start = performance.now();
  if (asked || !document.hidden) {
    let stale = false;
    try {
      const answer = await fetch(location.href, {
        headers: { Accept: "text/html", "X-Refresh": "1" },
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      if (answer.redirected) return location.reload(); // the session has ended
      const page = new DOMParser().parseFromString(await answer.text(), "text/html");
      if (request !== latest) return;
      stale = !page.querySelector("main[data-refresh]"); // a proxy's error
      if (!stale && (asked || !isBusy())) show(page);
    } catch {
      stale = true;
    }
    document.getElementById("stale").hidden = !stale;
  }
  if (request === latest) schedule(performance.now() - start);
}

// A page that is slow to make is asked for less often, so an open tab never keeps the machine busy.
function schedule(tookMs) {
  const seconds = Number(main.dataset.refresh);
  if (seconds) timer = setTimeout(refresh, Math.max(seconds * 1000, Math.min(tookMs * 10, 30000)));
}

if (main) {
  addEventListener("pointerdown", (event) => (pressed = event.button === 0));
  for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => (pressed = false));
  document.addEventListener("visibilitychange", () => {
    if (Number(main.dataset.refresh)) refresh();
  });
  addEventListener("search-changed", () => refresh({ asked: true }));
  follow();
  schedule(0);
}
