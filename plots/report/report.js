// Shows one view at a time, the one named in the address. Without this script all views show.
"use strict";

const views = [...document.querySelectorAll("section")];
const links = [...document.querySelectorAll("nav a")];
let current = 0;

function show(index) {
  current = Math.min(Math.max(index, 0), views.length - 1);
  views.forEach((view, i) => view.classList.toggle("current", i === current));
  links.forEach((link, i) => link.setAttribute("aria-current", i === current ? "page" : "false"));
  links[current].scrollIntoView({ block: "nearest" });
  window.scrollTo(0, 0);
}

function showAddressed() {
  show(views.findIndex((view) => `#${view.id}` === location.hash));
}

function turnTo(index) {
  show(index);
  location.replace(`#${views[current].id}`);
}

const actions = new Map([
  ["ArrowRight", () => turnTo(current + 1)],
  ["ArrowLeft", () => turnTo(current - 1)],
  ["Home", () => turnTo(0)],
  ["End", () => turnTo(views.length - 1)],
  ["m", () => document.body.classList.toggle("no-menu")],
  ["d", () => document.body.classList.toggle("wide-diff")],
]);

document.addEventListener("keydown", (event) => {
  const action = actions.get(event.key.length === 1 ? event.key.toLowerCase() : event.key);
  if (action && !event.altKey && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    action();
  }
});
window.addEventListener("hashchange", showAddressed);
document.body.classList.add("paged");
showAddressed();
