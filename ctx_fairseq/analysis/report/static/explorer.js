// The table of units, its filters and its keys. The address holds the state: #explorer?word=them&at=120.

const PAGE = 50;
const form = byId("filters"), body = byId("units").tBodies[0];
const tabStop = () => body.querySelector("[tabindex='0']");
let units = [], first = 0;

/** Where each word stands in the finished text; null if the text does not spell them. */
function locate(text, words) {
  const plain = (piece) => piece.toLowerCase().replace(/[‘’´`]/g, "'").replace(/[“”„«»]/g, '"').replace(/[–—]/g, "-");
  const spans = [];
  let end = 0;
  for (const word of words) {
    const start = end + text.slice(end).search(/\S|$/);
    const spelled = word === "..." && text[start] === "…" ? "…" : word;
    end = start + spelled.length;
    if (plain(text.slice(start, end)) !== plain(spelled)) return null;
    spans.push([start, end]);
  }
  return spans;
}

/** The text, with wrap(piece, index) in the place of each span. */
function withSpans(text, spans, wrap) {
  const nodes = spans.flatMap(([start, end], i) => [
    text.slice(spans[i - 1]?.[1] ?? 0, start),
    wrap(text.slice(start, end), i),
  ]);
  return [...nodes, text.slice(spans.at(-1)?.[1] ?? 0)];
}

/** The text with its words made live, or the words themselves where they cannot be found in it. */
function liveWords(text, words, filters, { shade, inspect, open }) {
  const wrap = (shown, i) => {
    const node = element("span", { className: "word", tabIndex: -1, inspect: () => inspect(i) }, shown);
    node.onclick = () => open?.(i);
    node.classList.toggle("found", words[i].toLowerCase() === filters.word);
    shade(node, i);
    return node;
  };
  const spans = locate(text, words);
  return spans ? withSpans(text, spans, wrap) : words.flatMap((word, i) => [wrap(word, i), " "]);
}

function sourceCell(unit, withContext) {
  const text = data.sources[unit], occurrences = data.pronouns[unit];
  const offset = (codePoints) => [...text].slice(0, codePoints).join("").length;
  const spans = occurrences.map(({ span }) => span.map(offset));
  const wrap = (word, i) => element("span", { className: "pronoun", title: occurrences[i].label ?? "unclassed" }, word);
  const context = withContext && element("div", { className: "context" }, data.sources[unit - 1]);
  return element("td", { className: "source" }, context, ...withSpans(text, spans, wrap));
}

function referenceCell(unit, withContext, filters) {
  const system = lookedAt(filters).findLast((candidate) => candidate.referenceGains);
  const gains = gainsOf(system?.referenceGains, unit), text = data.references[unit];
  const byGain = filters.shade === "cxmi" || filters.sort === "cxmi";
  const nodes = !gains ? [text] : liveWords(text, gains.words, filters, {
    shade: (node, i) => byGain && shadedByGain(node, gains.shuffled[i]),
    inspect: (i) => inspectReference(system, unit, i),
  });
  const context = withContext && element("div", { className: "context" }, data.references[unit - 1]);
  return element("td", { className: "reference" }, context, ...nodes);
}

function outputCell(system, number, unit, filters) {
  const attention = system.attention && new Attention(system, unit), gains = gainsOf(system.outputGains, unit);
  const rows = attention?.rows, text = system.lines[unit];
  const nodes = !rows?.length ? [text] : liveWords(text, wordsOf(system, unit), filters, {
    shade: (node, i) =>
      filters.shade === "cxmi"
        ? gains && shadedByGain(node, gains.shuffled[i])
        : shaded(node, "external", attention.externalShare([rows[i]]) ** 2),
    inspect: (i) => inspectOutput(system, unit, i),
    open: (i) => openHeatmap(system, unit, i),
  });
  const verdicts = data.pronouns[unit].filter(({ label }) => label !== null).map(({ label, right }) =>
    element("span", { className: right[number] ? "right" : "wrong" }, `${right[number] ? "✓" : "✗"} ${label}`),
  );
  return element("td", {}, ...nodes, element("div", { className: "verdicts" }, ...verdicts));
}

function unitRow(unit, above, filters) {
  const startsDocument = data.docs[unit] !== data.docs[unit - 1];
  const withContext = !startsDocument && above !== unit - 1;
  const link = element("a", { href: `#explorer?line=${data.lines[unit]}`, title: "Show in its document" });
  link.append(data.lines[unit]);
  const row = element(
    "tr",
    {},
    element("td", { className: "number" }, link),
    data.sources && sourceCell(unit, withContext),
    data.references && referenceCell(unit, withContext, filters),
    ...data.systems.map((system, number) => outputCell(system, number, unit, filters)),
  );
  row.classList.toggle("first", startsDocument && above === unit - 1);
  row.classList.toggle("marked", data.lines[unit] === Number(filters.line));
  return row;
}

function showUnits(query) {
  const filters = Object.fromEntries(query);
  for (const field of form.querySelectorAll("[name]")) field.value = filters[field.name] ?? "";
  for (const name of ["search", "word"]) filters[name] = filters[name]?.trim().toLowerCase();
  units = selectUnits(filters);
  const marked = units.findIndex((unit) => data.lines[unit] === Number(filters.line));
  first = Math.max(0, Math.min(marked < 0 ? Math.trunc(filters.from) || 0 : marked - 4, units.length - 1));
  const page = units.slice(first, first + PAGE), hadFocus = body.contains(document.activeElement);
  body.replaceChildren(...page.map((unit, i) => unitRow(unit, page[i - 1], filters)));
  for (const link of body.querySelectorAll("a")) link.tabIndex = -1;
  const [from, to, total] = [first + 1, first + page.length, units.length].map((n) => n.toLocaleString("en"));
  byId("count").value = units.length ? `${from}–${to} of ${total}` : "No line matches";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE >= units.length;
  byId("scroller").scrollTop = 0;
  const row = body.querySelector(".marked") ?? body, entry = row.querySelector(".word") ?? row.querySelector("a");
  if (entry) entry.tabIndex = 0;
  if (hadFocus) entry?.focus();
}

function route() {
  const [name, query] = location.hash.slice(1).split(/\?(.*)/);
  const sections = [...document.querySelectorAll("section")];
  const current = sections.find((section) => section.id === name) ?? sections[0];
  const fromTable = document.activeElement.closest(".card");
  for (const section of sections) section.hidden = section !== current;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${current.id}` ? "page" : null;
  document.querySelector("main").scrollTop = 0;
  if (current.id !== "explorer") return;
  showUnits(new URLSearchParams(query));
  if (fromTable) tabStop()?.focus();
}

function applyFilters(from = 0) {
  const query = new URLSearchParams([...new FormData(form), ["from", from]].filter(([, value]) => value));
  history.replaceState(null, "", `#explorer?${query}`);
  showUnits(query);
}

function inspectWord({ target }) {
  if (!target.inspect) return;
  body.querySelector(".inspected")?.classList.remove("inspected");
  target.classList.add("inspected");
  target.inspect();
}

/** Left and right go through a line's words; up and down keep to the column. One stop is in the tab order. */
function moveFocus(event) {
  const here = event.target, cell = here.closest("td"), stops = (node) => [...node.querySelectorAll("a, .word")];
  const along = (step) => stops(body)[stops(body).indexOf(here) + step];
  const across = (row) => row && (stops(row.cells[cell.cellIndex])[0] ?? stops(row)[0]);
  const target = {
    ArrowLeft: () => along(-1),
    ArrowRight: () => along(1),
    ArrowUp: () => across(cell.parentNode.previousSibling),
    ArrowDown: () => across(cell.parentNode.nextSibling),
    Enter: () => here.click(),
  }[event.key];
  if (!target || event.altKey) return;
  event.preventDefault();
  const next = target();
  if (!next) return;
  tabStop().tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
}

function shortcut(event) {
  const busy = event.target.closest("input, select, dialog") || event.ctrlKey || event.metaKey || event.altKey;
  const action = {
    "/": () => form.elements.search.select(),
    n: () => byId("next").click(),
    p: () => byId("previous").click(),
  }[event.key];
  if (busy || !action || byId("explorer").hidden) return;
  event.preventDefault();
  action();
}

/** Fill in the choices, and take away those that this report has no data for. */
function buildControls() {
  const fields = form.elements, has = (key) => data.systems.some((system) => system[key]);
  const documents = new Set(data.docs.map((doc) => doc + 1));
  for (const doc of documents.size > 1 ? documents : []) fields.doc.add(new Option(doc));
  for (const label of data.classes.length ? [...data.classes, "unclassed"] : []) {
    fields.pronoun.add(new Option(label === "all" ? "any class" : label, label));
  }
  for (const { name } of data.systems.length > 1 ? data.systems : []) fields.system.add(new Option(name, name));
  const available = {
    text: data.systems.length > 1,
    pronoun: data.systems.length > 1 && data.classes.length,
    attention: has("attention"),
    cxmi: has("referenceGains"),
  };
  for (const select of [fields.differ, fields.sort, fields.shade]) {
    for (const option of [...select.options]) if (option.value && !available[option.value]) option.remove();
  }
  for (const select of form.querySelectorAll("select")) select.parentNode.hidden = select.length < 2;
  for (const key of document.querySelectorAll(".key.gain, .key.loss")) key.hidden = !available.cxmi;
  byId("inspector").hidden = !available.attention && !available.cxmi;

  const heading = (text, properties) => element("th", { scope: "col", ...properties }, text);
  const headings = data.systems.map(({ name }, i) => heading(name, { style: `--colour: ${data.colours[i]}` }));
  const sides = [data.sources && heading("source"), data.references && heading("reference")];
  byId("units").tHead.append(element("tr", {}, heading("line", { className: "number" }), ...sides, ...headings));
}

buildControls();
form.oninput = () => applyFilters();
form.onsubmit = (event) => event.preventDefault();
form.onkeydown = (event) => {
  if (event.key !== "Enter" || !event.target.matches("input")) return;
  event.preventDefault();
  tabStop()?.focus();
};
byId("previous").onclick = () => applyFilters(Math.max(0, first - PAGE));
byId("next").onclick = () => applyFilters(first + PAGE);
byId("heatmap").onclick = ({ target }) => target.matches("dialog") && target.close();
body.addEventListener("mouseover", inspectWord);
body.addEventListener("focusin", inspectWord);
body.onkeydown = moveFocus;
document.onkeydown = shortcut;
for (const link of document.querySelectorAll(".card a")) link.closest("tr").onclick = () => (location.hash = link.hash);
window.onhashchange = route;
route();
