// Behaviour of the forms: search as you type, the preview of a schedule, and keyboard shortcuts.

const TYPING_MS = 200;
let timer;
let latest = 0; // the number of the newest request, so that a slow, older answer is dropped

function search(form) {
  history.replaceState(null, "", `?${new URLSearchParams(new FormData(form))}`);
  dispatchEvent(new Event("search-changed"));
}

async function preview(form) {
  const request = ++latest;
  const names = ["id", "schedule", "tz", "active_hours", "jitter"].flatMap((name) => [name, `was.${name}`]);
  const body = new URLSearchParams([...new FormData(form)].filter(([name]) => names.includes(name)));
  const box = document.getElementById("preview");
  const answer = await fetch(form.dataset.preview, { method: "POST", body }).catch(() => null);
  const html = answer?.ok ? await answer.text() : "<p class=muted>Wakeline does not answer, so there is no preview.</p>";
  if (request === latest) box.innerHTML = html;
}

addEventListener("input", ({ target }) => {
  const act = { q: search, schedule: preview, tz: preview, active_hours: preview, jitter: preview }[target.id];
  if (!act) return;
  clearTimeout(timer);
  timer = setTimeout(act, TYPING_MS, target.form);
});

// A double click must not make two jobs, or two runs.
const sentAt = new WeakMap();
addEventListener("submit", (event) => {
  const lastSent = sentAt.get(event.target) ?? -Infinity;
  if (event.timeStamp - lastSent < 3000) event.preventDefault();
  else if (event.target.method === "post") sentAt.set(event.target, event.timeStamp);
});

const profiles = document.querySelector(".profiles");
addEventListener("click", ({ target }) => {
  if (profiles && !profiles.contains(target)) profiles.removeAttribute("open");
});
addEventListener("keydown", (event) => {
  const field = document.getElementById("q");
  if (event.key === "Escape") profiles?.removeAttribute("open");
  if (event.key === "/" && field && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    field.focus();
  }
});
