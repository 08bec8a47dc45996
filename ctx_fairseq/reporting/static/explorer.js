// The explorer's controls: its filters, its pages and its keys.

const form = byId("filters"), body = byId("units").tBodies[0];
const tabStop = () => body.querySelector("[tabindex='0']");
const fixedOptions = new Map([...form.querySelectorAll("select")].map((select) => [select, [...select.options]]));

/** The address of the explorer with those of `filters` that are set. */
const explorerAddress = (filters) =>
  `#explorer?${new URLSearchParams(Object.entries(filters).filter(([, value]) => value))}`;

/** Turn to the text of this name, or else the first. Offer the choices that it has data for, and hide the others. */
function chooseText(name) {
  texts ??= readTexts(byId("data").textContent);
  const text = texts.find((text) => text.name === name) ?? texts[0];
  if (text === data) return;
  data = text;
  const has = (key) => data.systems.some((system) => system[key]), several = data.systems.length > 1;
  const available = {
    source: data.sources,
    reference: data.references,
    text: several,
    pronoun: several && data.classes.length,
    items: data.items,
    answers: several && data.items,
    controls: has("controlOf"),
    address: data.systems[0].faults.address,
    terms: data.systems[0].faults.terms,
    wrong: data.systems.some((system) => system.wrongBreaks.length),
    attention: has("attention"),
    noAttention: !has("attention"),
    context: has("hasContext"),
    cxmi: has("referenceGains"),
  };
  const hasControl = (control) => data.systems.some((system) => gainsOf(system.referenceGains, 0)?.[control]);
  const otherControls = Object.keys(data.controls ?? {}).filter((control) => control !== "shuffled");
  const choices = (values, label = String) => (values.length > 1 ? values.map((v) => new Option(label(v), v)) : []);
  const ownOptions = {
    set: choices(texts.map((text) => text.name), (name) => name || "the documents"),
    doc: choices([...new Set(data.docs.map((doc) => doc + 1))]),
    group: [...data.groups.keys()].map((group) => new Option(groupName(group), group)),
    system: choices(data.systems.map((system) => system.name)),
    rules: choices(data.rules),
    pronoun: choices([...data.classes, "unclassed"], (label) => (label === "all" ? "any class" : label)),
    against: otherControls.filter(hasControl).map((control) => new Option(data.controls[control], control)),
  };
  const applies = (node) => !node.dataset.needs || available[node.dataset.needs];
  for (const [select, options] of fixedOptions) {
    select.replaceChildren(...options.filter(applies), ...(ownOptions[select.name] ?? []));
    select.parentNode.hidden = select.length < 2;
  }
  for (const node of document.querySelectorAll("span[data-needs]")) node.hidden = !applies(node);
  byId("clear").href = explorerAddress({ set: data.name });
}

/** Set the form from an address's query, and read it back: a choice that the form does not offer counts as not made. */
function readFilters(query) {
  const filters = { line: query.get("line") ?? "", from: Math.trunc(query.get("from")) || 0 };
  for (const field of form.elements) {
    field.value = query.get(field.name) ?? "";
    if (field.selectedIndex < 0) field.selectedIndex = 0;
    filters[field.name] = field.value.trim().normalize();
  }
  return filters;
}

function showUnits(query) {
  chooseText(query.get("set"));
  const filters = readFilters(query), units = selectUnits(filters), size = Number(filters.size) || 50;
  const marked = units.indexOf(unitOnLine(filters.line));
  const first = Math.max(0, Math.min(marked < 0 ? filters.from : marked - 4, units.length - 1));
  const page = units.slice(first, first + size), hadFocus = body.contains(document.activeElement);
  const rows = new DocumentFragment();
  page.forEach((unit, i) => rows.append(unitRow(unit, page[i - 1], page[i + 1], filters)));
  body.replaceChildren(rows);
  byId("units").tHead.replaceChildren(headingRow(filters));
  byId("units").style.setProperty("--columns", byId("units").rows[0].cells.length);
  byId("order").textContent = describeOrder(filters);
  byId("counts").textContent = describeCounts(units, filters);
  const [from, to, total] = [first + 1, first + page.length, units.length].map(number);
  byId("count").value = page.length ? `${from}–${to} of ${total}` : "";
  Object.assign(byId("previous"), { disabled: first === 0, onclick: () => applyFilters(Math.max(0, first - size)) });
  Object.assign(byId("next"), { disabled: first + size >= units.length, onclick: () => applyFilters(first + size) });

  // One element of the table is in the tab order. The arrow keys reach the others.
  for (const link of body.querySelectorAll("a")) link.tabIndex = -1;
  const entry = entryOf(body.querySelector(".marked") ?? body.rows[0]);
  if (entry) entry.tabIndex = 0;
  if (hadFocus) entry?.focus({ preventScroll: true });
}

/** Where the keyboard enters a row: at a word that opens a heatmap, if it can be one that was searched for. */
function entryOf(row) {
  const cells = [...(row?.querySelectorAll(".output") ?? [])].reverse(); // the baseline is the last choice
  const inOutput = (selector) => cells.map((cell) => cell.querySelector(selector)).find(Boolean);
  const word = inOutput(".word:is(.found, :has(mark))") ?? inOutput(".word") ?? row?.querySelector(".word");
  return word ?? row?.querySelector("a");
}

/** Show what the form asks for, starting at the match numbered `from`. */
function applyFilters(from = 0) {
  replaceAddress(explorerAddress({ ...Object.fromEntries(new FormData(form)), from }));
  scrollTo(0, 0);
}

/** Left and right go through the words; up and down keep to the column. */
function moveFocus(event) {
  const here = event.target, cell = here.closest("td"), stops = (node) => [...node.querySelectorAll("a, .word")];
  const along = (step) => stops(body)[stops(body).indexOf(here) + step];
  const across = (row) => row && (stops(row.cells[cell.cellIndex])[0] ?? stops(row)[0]);
  const action = {
    ArrowLeft: () => along(-1)?.focus(),
    ArrowRight: () => along(1)?.focus(),
    ArrowUp: () => across(cell.parentNode.previousSibling)?.focus(),
    ArrowDown: () => across(cell.parentNode.nextSibling)?.focus(),
    Enter: () => here.click(),
  }[event.key];
  if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action();
}

function moveTabStop({ target }) {
  tabStop().tabIndex = -1;
  target.tabIndex = 0;
}

function shortcut(event) {
  const busy = dialog.open || event.target.closest("input, select") || event.ctrlKey || event.metaKey || event.altKey;
  const action = {
    "/": () => form.elements.search.select(),
    n: () => byId("next").click(),
    p: () => byId("previous").click(),
  }[event.key];
  if (busy || !action || byId("explorer").hidden) return;
  event.preventDefault();
  action();
}

byId("explorer").oninput = () => applyFilters();
form.onkeydown = (event) => {
  if (event.key !== "Enter" || !event.target.matches("input")) return;
  event.preventDefault();
  tabStop()?.focus();
};
body.onkeydown = moveFocus;
body.addEventListener("focusin", moveTabStop);
document.onkeydown = shortcut;
