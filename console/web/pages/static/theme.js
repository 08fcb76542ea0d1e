// Switches between the light and the dark theme. This is no module, because it must run before the first paint.
{
  const root = document.documentElement;
  const systemIsDark = () => matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = localStorage.getItem("theme") ?? "";

  addEventListener("click", (event) => {
    if (!event.target.closest("#theme")) return;
    const toDark = root.dataset.theme ? root.dataset.theme === "light" : !systemIsDark();
    // When the user switches to the theme that the system has, the page follows the system again.
    if (toDark === systemIsDark()) root.dataset.theme = "";
    else root.dataset.theme = toDark ? "dark" : "light";
    localStorage.setItem("theme", root.dataset.theme);
  });
}
