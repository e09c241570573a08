"use strict";

const [search, sort, shown] = ["search", "sort", "shown"].map((id) => document.getElementById(id));
const bars = [...document.querySelectorAll("nav button")];
const sections = [...document.querySelectorAll("section")];
const issues = [...document.querySelectorAll("details")].map((row) => ({
  row,
  section: row.parentElement,
  position: Number(row.dataset.position),
  opened: Number(row.dataset.opened),
  name: row.querySelector(".name").textContent.trim(),
  title: row.querySelector(".title").textContent,
  text: row.textContent.toLowerCase(),
}));
const orders = {
  listed: (a, b) => a.position - b.position,
  oldest: (a, b) => a.opened - b.opened || a.position - b.position,
  newest: (a, b) => b.opened - a.opened || b.position - a.position,
  title: (a, b) => a.title.localeCompare(b.title),
};
let group = "";

function arrange() {
  for (const issue of issues.sort(orders[sort.value])) issue.section.append(issue.row);
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const { row, section, text } of issues) {
    row.hidden = (group !== "" && section.id !== group) || !words.every((word) => text.includes(word));
  }
  for (const section of sections) section.hidden = !section.querySelector("details:not([hidden])");
  for (const bar of bars) bar.setAttribute("aria-pressed", bar.value === group);
  shown.value = `${issues.filter(({ row }) => !row.hidden).length} of ${issues.length}`;
}

// The view is in the address, so that it can be handed to someone else.
function change() {
  filter();
  history.replaceState(null, "", `#${new URLSearchParams({ group, search: search.value, sort: sort.value })}`);
}

function restore() {
  const view = new URLSearchParams(location.hash.slice(1));
  group = sections.some(({ id }) => id === view.get("group")) ? view.get("group") : "";
  search.value = view.get("search") ?? "";
  sort.value = Object.hasOwn(orders, view.get("sort")) ? view.get("sort") : "listed";
  arrange();
  filter();
}

// A tick lapses when the issue moves to another group, since there is then something new to do.
function rememberTicks() {
  for (const { row, section, name, title } of issues) {
    const box = row.querySelector("input");
    const key = JSON.stringify([document.title, section.id, name, title]);
    box.checked = localStorage.getItem(key) !== null;
    box.onchange = () => (box.checked ? localStorage.setItem(key, "") : localStorage.removeItem(key));
  }
}

for (const bar of bars) {
  bar.onclick = () => {
    group = group === bar.value ? "" : bar.value;
    change();
  };
}
search.oninput = change;
sort.onchange = () => {
  arrange();
  change();
};
window.onhashchange = restore;
restore();
// Last, since a browser may refuse storage.
rememberTicks();
