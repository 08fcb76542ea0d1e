// Not a module: it must run before the first paint.
{
  const root = document.documentElement;
  const systemIsDark = () => matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = localStorage.getItem("theme") ?? "";

  addEventListener("click", (event) => {
    if (!event.target.closest("#theme")) return;
    const toDark = root.dataset.theme ? root.dataset.theme === "light" : !systemIsDark();
    // A switch back to what the system has follows the system again.
    root.dataset.theme = toDark === systemIsDark() ? "" : toDark ? "dark" : "light";
    localStorage.setItem("theme", root.dataset.theme);
  });
}
