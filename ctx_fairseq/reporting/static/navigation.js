// The address holds what is shown: the tab, the explorer's filters and an open heatmap, as in
// #explorer?word=them&heatmap=120&of=2%2B2&at=3. So Back, reloading and sharing a link all show the same.

const HEATMAP_KEYS = ["heatmap", "of", "at"]; // its line, its system, and the position of the chosen word
const explorerTab = document.querySelector("nav a[href='#explorer']");
const tableLinks = [...document.querySelectorAll(".card td a")];
let shownFilters = null;

function readAddress() {
  const [tab, query] = location.hash.slice(1).split(/\?(.*)/);
  const filters = new URLSearchParams(query), heatmap = HEATMAP_KEYS.map((key) => filters.get(key));
  for (const key of HEATMAP_KEYS) filters.delete(key);
  return { tab, filters, heatmap };
}

function heatmapAddress(system, unit, index) {
  const { filters } = readAddress();
  [data.lines[unit], system.name, index].forEach((value, i) => filters.set(HEATMAP_KEYS[i], value));
  return `#explorer?${filters}`;
}

/** Make the page show what the address says. */
function render() {
  const { tab, filters, heatmap } = readAddress();
  const sections = [...document.querySelectorAll("section")];
  const current = sections.find((section) => section.id === tab) ?? sections[0];
  for (const section of sections) section.hidden = section !== current;
  inspect(null);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash.split("?")[0] === `#${current.id}` ? "page" : null;
  }
  if (current.id === "explorer") renderExplorer(filters, heatmap);
  else dialog.close();
}

/** The lines are left alone while only the heatmap changes, so that their word keeps the focus. */
function renderExplorer(filters, [line, name, index]) {
  if (`${filters}` !== shownFilters) showUnits(filters);
  shownFilters = `${filters}`;
  explorerTab.hash = `explorer?${filters}`;
  const system = systemNamed(name), unit = unitOnLine(line);
  if (system?.attention?.[unit]) openHeatmap(system, unit, Number(index));
  else dialog.close();
}

/** After a link, Back or Forward. The browser restores the scroll position of an entry that was seen before. */
function navigate() {
  const isNew = history.state === null, fromTable = document.activeElement.closest(".card");
  render();
  if (!isNew) return;
  history.replaceState({ openedHeatmap: dialog.open }, "");
  if (dialog.open) return;
  scrollTo(0, 0);
  if (fromTable) tabStop()?.focus({ preventScroll: true });
}

/** Change the address without adding to the history. */
function replaceAddress(address) {
  history.replaceState({}, "", address);
  render();
}

/** Act as a link does, for a click on something that is not one. */
function follow(address, click) {
  if (click.ctrlKey || click.metaKey || click.shiftKey) window.open(address);
  else location.hash = address;
}

/** Closing a heatmap is the same as Back, unless the page was opened with it. */
function leaveHeatmap() {
  if (dialog.open || readAddress().heatmap[0] === null) return;
  if (history.state?.openedHeatmap) history.back();
  else replaceAddress(`#explorer?${readAddress().filters}`);
}

/** Note in the history which of the tables' links was followed, so that Back can give it the focus again. */
const rememberLink = (link) => history.replaceState({ leftBy: tableLinks.indexOf(link) }, "");

for (const link of tableLinks) {
  link.onclick = () => rememberLink(link);
  link.closest(link.closest(".summary") ? "td" : "tr").onclick = (click) => {
    if (click.target.closest("a") || !getSelection().isCollapsed) return;
    rememberLink(link);
    follow(link.hash, click);
  };
}

// A click beside the heatmap closes it. A drag does not, nor does the second half of the double click that opened it.
let pressed = null;
dialog.onmousedown = ({ target, detail }) => void (pressed = detail < 2 ? target : null);
dialog.onmouseup = ({ target }) => void (target === dialog && pressed === dialog && dialog.close());
dialog.onclick = (click) => void (click.detail > 1 && click.preventDefault());
dialog.onclose = leaveHeatmap;
window.onpopstate = navigate;
// This comes after popstate, and after the browser has moved the focus to the tab that the address names.
window.onhashchange = () => tableLinks[history.state?.leftBy]?.focus({ preventScroll: true });
replaceAddress(location.href);
