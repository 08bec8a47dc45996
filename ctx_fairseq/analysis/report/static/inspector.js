// What one word attends to and gains, and the heatmap of its unit. Users' text enters the page as text nodes only.

const byId = (id) => document.getElementById(id);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const signed = (nats) => `${nats < 0 ? "−" : "+"}${Math.abs(nats).toFixed(2)}`;

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

/** Shades follow the square root, so that a few percent can be seen. */
function shaded(node, kind, amount) {
  node.classList.add(kind);
  node.style.setProperty("--level", Math.sqrt(Math.min(amount, 1)));
  return node;
}

const shadedByGain = (node, nats) => shaded(node, nats < 0 ? "loss" : "gain", Math.abs(nats) / 3);
const fact = (label, value) => element("span", {}, `${label} `, element("b", {}, value));
const token = (text, value) => element("span", { className: "token" }, text, element("small", {}, value));
const segmentBox = (label, tokens) => element("div", { className: "segment" }, element("small", {}, label), ...tokens);

function showInspector(word, owner, facts, boxes) {
  byId("inspector").replaceChildren(
    element("div", { className: "facts" }, element("b", {}, word), element("span", {}, owner), ...facts),
    element("div", { className: "segments" }, ...boxes),
  );
}

/** The word at `index` of a system's current unit. */
function inspectOutput(system, unit, index) {
  const attention = new Attention(system, unit), row = attention.rows[index];
  const facts = [fact("external attention", percent(attention.externalShare([row])))];
  const gains = gainsOf(system.outputGains, unit);
  if (gains) {
    facts.push(fact("P-CXMI against shuffled context", signed(gains.shuffled[index])));
    facts.push(fact("against none", signed(gains.none[index])));
  }
  const segments = [...new Set(attention.sourceSegment)].sort((a, b) => (b ?? -1) - (a ?? -1));
  const boxes = segments.map((segment) => {
    const columns = [...attention.source.keys()].filter((column) => attention.sourceSegment[column] === segment);
    const weights = columns.map((column) => attention.weight(row, column));
    const tokens = columns.map((column, i) =>
      shaded(token(attention.source[column], weights[i].toFixed(3)), attention.kind(row, column), weights[i]),
    );
    const label = segment === null ? "markers" : segment ? `context −${segment}` : "current unit";
    return segmentBox(`${label} · ${sum(weights).toFixed(2)}`, tokens);
  });
  showInspector(attention.target[row], `${system.name}, line ${data.lines[unit]}`, facts, boxes);
}

/** A word of the reference, beside what each system gains on the whole of it. */
function inspectReference(system, unit, index) {
  const { words, shuffled, none } = gainsOf(system.referenceGains, unit);
  const facts = [
    fact(`P-CXMI of ${system.name} against shuffled context`, signed(shuffled[index])),
    fact("against none", signed(none[index])),
  ];
  const boxes = data.systems.filter((other) => other.referenceGains).map((other) => {
    const gains = gainsOf(other.referenceGains, unit);
    const tokens = gains.words.map((word, i) => shadedByGain(token(word, signed(gains.shuffled[i])), gains.shuffled[i]));
    return segmentBox(other.name, tokens);
  });
  showInspector(words[index], `reference, line ${data.lines[unit]}`, facts, boxes);
}

function openHeatmap(system, unit, index) {
  const attention = new Attention(system, unit), dialog = byId("heatmap");
  const starts = (segments, i) =>
    i > 0 && (segments[i - 1] === null || (segments[i] !== null && segments[i] !== segments[i - 1]));
  const label = (scope, text, segment) =>
    element("th", { scope, className: segment === null ? "symbol" : segment ? "earlier" : "" }, element("span", {}, text));
  const cell = (row, column) => {
    const weight = attention.weight(row, column);
    const title = `${attention.target[row]} → ${attention.source[column]}: ${weight.toFixed(3)}`;
    const node = element("td", { title }, weight >= 0.095 && weight.toFixed(2).replace(/^0|\.00$/, ""));
    node.classList.toggle("starts", starts(attention.sourceSegment, column));
    return shaded(node, attention.kind(row, column), weight);
  };
  const head = attention.source.map((text, column) => label("col", text, attention.sourceSegment[column]));
  const rows = attention.target.map((text, row) => {
    const cells = attention.source.map((_, column) => cell(row, column));
    const node = element("tr", {}, label("row", text, attention.targetSegment[row]), ...cells);
    node.classList.toggle("starts", starts(attention.targetSegment, row));
    node.classList.toggle("chosen", row === attention.rows[index]);
    return node;
  });
  dialog.querySelector("h3").textContent = `${system.name}, line ${data.lines[unit]} (id ${attention.id})`;
  dialog.querySelector("table").replaceChildren(element("tr", {}, element("th"), ...head), ...rows);
  dialog.showModal();
}
