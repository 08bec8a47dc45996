// The rows of the explorer's table: a unit's source, its reference and each system's translation, side by side.

/**
 * A line of text with each word in an element, which `decorate(node, index)` may shade and bring to life.
 * The words get a line of their own if the text does not spell them. `found` is what findWord gave.
 */
function lineOfWords(text, words, found, decorate) {
  const wrap = (shown, i) => {
    const node = element("span", {}, shown);
    node.classList.toggle("found", found.flat().includes(i));
    decorate?.(node, i);
    return node;
  };
  const spans = locate(text, words);
  if (!spans) {
    const apart = line(...words.flatMap((word, i) => [wrap(word, i), " "]));
    return element("div", {}, line(text), element("small", { title: "The model's own words" }, apart));
  }
  const gapBefore = (i) => text.slice(spans[i - 1]?.[1], spans[i][0]);
  const nodes = spans.flatMap((span, i) => [gapBefore(i), wrap(text.slice(...span), i)]);
  return line(...nodes, text.slice(spans.at(-1)?.[1]));
}

const line = (...nodes) => element("div", { className: "text", dir: "auto" }, ...nodes);

/** Let a word take the focus, and have the inspector show `panel()` for it. */
function makeLive(node, panel) {
  node.classList.add("word");
  Object.assign(node, { tabIndex: -1, panel });
}

/** `label` names the column on a narrow screen, where the cells are stacked. */
function textCell(className, label, ...children) {
  const cell = element("td", { className }, ...children);
  cell.dataset.label = label;
  return cell;
}

const contextLine = (...nodes) => element("div", { className: "context", dir: "auto" }, ...nodes);
const remarks = (...nodes) => element("div", { className: "verdicts" }, ...nodes);
const judged = (isRight, text) =>
  element("span", { className: isRight ? "right" : "wrong" }, `${isRight ? "✓" : "✗"} ${text}`);

/** Set off a word wherever it stands in a node's text. */
function underlined(node, ...words) {
  const places = [...new Set(words.filter(Boolean))].flatMap((word) => placesOf(word, node.textContent));
  for (const place of places) wrapText(node, place, () => element("b", { className: "decides" }));
  return node;
}

/** The earlier lines that a row's faults point to, as one column has them. `words(unit)` are underlined in each. */
const earlierLines = (lines, row, words) =>
  row.earlier.map((unit) => {
    const node = underlined(contextLine(lines[unit]), ...words(unit));
    node.dataset.line = data.lines[unit];
    return node;
  });

/** A line of the "source" or the "reference" after its context: an item's own, or neighbours that have no row. */
function inContext(side, lines, text, row, words) {
  const item = data.items?.[row.unit];
  if (!item) {
    const [before, after] = [row.before, row.after].map((unit) => unit !== null && contextLine(lines[unit]));
    return [...earlierLines(lines, row, words), before, text, after];
  }
  const nodes = [...item[side].map((earlier) => contextLine(earlier)), text], { antecedent } = item;
  const holder = antecedent && nodes.at(-1 - antecedent.distance);
  if (holder) underlined(holder, side === "source" ? antecedent.source : antecedent.target);
  return [...nodes, ...(side === "source" ? item.following : []).map((later) => contextLine(later))];
}

/** The words of an owner's faults in a row that stand in `unit`: the row's own unit, or an earlier one. */
const faultWords = (owner, row, filters) => (unit) =>
  faultsIn(owner, filters.fault, row.unit).flatMap(({ word, earlier, earlierWord }) => [
    unit === row.unit && word,
    unit === earlier && earlierWord,
  ]);

const faultRemarks = (owner, unit, filters) =>
  faultsIn(owner, filters.fault, unit).map(({ word, earlier, earlierWord, term }) =>
    judged(false, `${term ? `${term}: ` : ""}${word}, after ${earlierWord} in line ${data.lines[earlier]}`),
  );

/** A unit's figure in one of the ORDERS. */
function orderRemark(label, format, figure, filters) {
  const of = figure?.isOfWord ? ` of “${filters.word}”` : "";
  return figure && element("span", { className: "figure" }, `${label}${of} ${format(figure.value)}`);
}

function sourceCell(row, filters) {
  const { unit } = row, text = data.sources[unit];
  const node = lineOfWords(text, splitWords(text), foundInSource(unit, filters));
  const offset = (codePoints) => [...text].slice(0, codePoints).join("").length; // Python counts code points
  for (const { span, label } of data.pronouns[unit]) {
    wrapText(node, span.map(offset), () => element("span", { className: "pronoun", title: label ?? "unclassed" }));
  }
  const terms = row.faults.map(({ term }) => term);
  const nodes = inContext("source", data.sources, underlined(node, ...terms), row, () => terms);
  const groups = [...data.groups].filter(([, units]) => units.has(unit)).map(([name]) => groupName(name));
  return textCell("source", "source", ...nodes, groups.length && remarks(groups.join(" · ")));
}

const groupName = (group) => group.replace("=", ": ");

function referenceCell(row, filters) {
  const { unit } = row, system = referenceScorer(filters), gains = gainsOf(system.referenceGains, unit);
  const isShaded = filters.shade === "cxmi" || filters.sort === "cxmi", expected = data.items?.[unit].expected;
  const decorate = (node, i) => {
    makeLive(node, () => referencePanel(system, unit, i, filters));
    if (system.attention) opensHeatmap(node, system, unit, -1);
    if (isShaded) shadedByGain(node, gains[controlIn(gains, filters)][i]);
  };
  const found = foundInReference(system, unit, filters), words = faultWords(theReference(), row, filters);
  const text = lineOfWords(data.references[unit], referenceWords(system, unit), found, gains && decorate);
  const notes = [
    expected && element("span", { className: "expected" }, "expected: ", element("b", {}, expected)),
    isShaded && orderRemark("P-CXMI", (nats) => `${signed(nats)} nats`, ORDERS.cxmi(filters).figure(unit), filters),
    ...faultRemarks(theReference(), unit, filters),
  ];
  const nodes = inContext("reference", data.references, underlined(text, expected, ...words(unit)), row, words);
  return textCell("reference", "reference", ...nodes, notes.some(Boolean) && remarks(...notes));
}

/** The second click of a double click may have been meant for what was there before. */
function opensHeatmap(node, system, unit, index) {
  node.onclick = (click) => void (click.detail < 2 && follow(heatmapAddress(system, unit, index), click));
}

function outputCell(system, row, filters) {
  const { unit } = row, attention = system.attention && new Attention(system, unit), rows = attention?.rows;
  const gains = gainsOf(system.outputGains, unit);
  const decorate = (node, i) => {
    makeLive(node, () => outputPanel(system, unit, i));
    opensHeatmap(node, system, unit, i);
    if (filters.shade !== "cxmi") shaded(node, "external", attention.externalShare([rows[i]]) ** 2);
    else if (gains?.[filters.against || "shuffled"]) shadedByGain(node, gains[filters.against || "shuffled"][i]);
  };
  const found = foundInOutput(system, unit, filters), words = faultWords(system, row, filters);
  const text = lineOfWords(system.lines[unit], outputWords(system, unit), found, rows?.length ? decorate : null);
  underlined(text, system.right?.[unit] && data.items[unit].expected, ...words(unit));
  const order = filters.sort === "attention" && ORDERS.attention(filters);
  const notes = remarks(
    ...verdicts(system, unit, filters),
    ...faultRemarks(system, unit, filters),
    order?.system === system && orderRemark("external attention", percent, order.figure(unit), filters),
  );
  const antecedent = system.antecedentLines?.[unit] && contextLine(system.antecedentLines[unit]);
  return textCell("output", system.name, ...earlierLines(system.lines, row, words), antecedent, text, notes);
}

/** Whether the system got an item or each pronoun right, and whether its breaks were wrong. */
function verdicts(system, unit, filters) {
  if (data.items) {
    const [isRight, published] = [system.right[unit], system.published[unit]];
    const own = judged(isRight, system.byOwnNoun[unit] ? "right for its own noun" : isRight ? "right" : "wrong");
    const other = element("span", {}, `${published ? "right" : "wrong"} by the published rule`);
    return isRight === published ? [own] : [own, other];
  }
  const at = data.systems.indexOf(system);
  const isWanted = (rules) => (filters.rules ? rules === filters.rules : !filters.fault);
  const nodes = data.pronouns[unit]
    .filter(({ rules, label }) => label !== null && isWanted(rules))
    .map(({ rules, label, right }) => judged(right[at], data.rules.length > 1 ? `${rules}: ${label}` : label));
  if (!hasWrongBreaks(system, unit)) return nodes;
  const href = heatmapAddress(system, unit, 0);
  return [...nodes, element("a", { href, title: "Open the heatmap" }, "wrong breaks")];
}

function highlight(text, pattern) {
  for (const match of text.textContent.matchAll(pattern)) {
    wrapText(text, [match.index, match.index + match[0].length], () => element("mark"));
  }
}

/** `above` and `below` are the units of the neighbouring rows. */
function unitRow(unit, above, below, filters) {
  const unlessShown = (other, shown) => (data.docs[other] === data.docs[unit] && other !== shown ? other : null);
  const looksAhead = data.systems.some((system) => system.looksAhead);
  const faults = faultOwners(filters).flatMap((owner) => faultsIn(owner, filters.fault, unit));
  const earlier = [...new Set(faults.map((fault) => fault.earlier))].filter((other) => other < unit);
  const row = {
    unit,
    faults,
    earlier: earlier.sort((a, b) => a - b),
    before: filters.fault ? null : unlessShown(unit - 1, above),
    after: looksAhead ? unlessShown(unit + 1, below) : null,
  };
  const href = explorerAddress({ set: filters.set, system: filters.system, line: data.lines[unit] });
  const node = element(
    "tr",
    {},
    textCell("number", "line", element("a", { href, title: "Show among its neighbours" }, data.lines[unit])),
    data.sources && sourceCell(row, filters),
    data.references && referenceCell(row, filters),
    ...shownSystems(filters).map((system) => outputCell(system, row, filters)),
  );
  node.classList.toggle("first", above === unit - 1 && data.docs[above] !== data.docs[unit]);
  node.classList.toggle("marked", [filters.line, filters.search].map(Number).includes(data.lines[unit]));
  const searched = filters.search ? node.querySelectorAll(".text, .context") : [];
  for (const text of searched) highlight(text, searchPattern(filters.search));
  return node;
}

function headingRow(filters) {
  const heading = (text, properties) => element("th", { scope: "col", ...properties }, text);
  const systems = shownSystems(filters).map((system) =>
    heading(nameOfRun(system), system.colour && { style: `--colour: ${system.colour}` }),
  );
  const sides = [data.sources && heading("source"), data.references && heading("reference")];
  return element("tr", {}, heading(data.items ? "item" : "line", { className: "number" }), ...sides, ...systems);
}
