// Marks the current page in the menu, lists its sections there, and opens the menu on a narrow screen.
(() => {
  const menu = document.getElementById("menu");
  const button = document.getElementById("menu-button");
  const show = (open) => button.setAttribute("aria-expanded", document.body.classList.toggle("menu-open", open));
  button.addEventListener("click", () => show());
  menu.addEventListener("click", (event) => event.target.closest("a") && show(false));
  document.getElementById("page").addEventListener("click", () => show(false));

  const here = location.pathname.split("/").pop() || "index.html";
  const current = [...menu.querySelectorAll("a")].find((link) => link.getAttribute("href") === here);
  if (!current) return;
  current.setAttribute("aria-current", "page");
  const sections = document.createElement("ul");
  for (const heading of document.querySelectorAll(".textbook h2[id]")) {
    const link = Object.assign(document.createElement("a"), {href: `#${heading.id}`, textContent: heading.textContent});
    sections.appendChild(document.createElement("li")).append(link);
  }
  current.after(sections);
  const item = current.parentElement;
  menu.scrollTop = Math.max(0, item.offsetTop + item.offsetHeight + 60 - menu.clientHeight);
})();
