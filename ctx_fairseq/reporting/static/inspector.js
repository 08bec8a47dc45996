// The panel that shows what one word attends to, and what it gains from context, while the word is pointed at.

const inspector = byId("inspector");
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const signed = (nats) => `${nats < 0 ? "−" : "+"}${Math.abs(nats).toFixed(2)}`;
const fact = (label, value) => element("span", {}, `${label} `, element("b", {}, value));
const token = (text, value) => element("span", { className: "token" }, text, element("small", {}, value));
const box = (label, tokens) => element("div", { className: "segment" }, element("small", {}, label), ...tokens);

function panel(word, owner, facts, boxes) {
  return [
    element("div", { className: "facts" }, element("b", {}, word), element("span", {}, owner), ...facts),
    element("div", { className: "segments" }, ...boxes),
  ];
}

const gainFacts = (gains, index) =>
  Object.entries(data.controls)
    .filter(([control]) => gains[control])
    .map(([control, name], i) => fact(`${i ? "" : "P-CXMI "}against ${name}`, `${signed(gains[control][index])} nats`));

function segmentName(segment) {
  if (segment === null) return "markers";
  return segment ? `${counted(Math.abs(segment), "unit")} ${segment > 0 ? "earlier" : "later"}` : "current unit";
}

/** The source words of one segment, with the attention that the output word in `row` gave to each. */
function attentionBox(attention, row, segment) {
  const columns = [...attention.source.keys()].filter((column) => attention.sourceSegment[column] === segment);
  const weights = columns.map((column) => attention.weight(row, column));
  const tokens = columns.map((column, i) =>
    shaded(token(attention.source[column], weights[i].toFixed(3)), attention.kind(row, column), weights[i]),
  );
  const speaker = segment !== null && speakerBefore(attention.source, attention.sourceSegment, columns[0]);
  return box([segmentName(segment), speaker, sum(weights).toFixed(2)].filter(Boolean).join(" · "), tokens);
}

/** The panel for the word at `index` of a system's translation. */
function outputPanel(system, unit, index) {
  const attention = new Attention(system, unit), row = attention.rows[index];
  const gains = gainsOf(system.outputGains, unit);
  const facts = [fact("external attention", percent(attention.externalShare([row])))];
  if (gains) facts.push(...gainFacts(gains, index));
  const markersLast = (a, b) => (a === null) - (b === null);
  const boxes = [...new Set(attention.sourceSegment)].sort(markersLast).map((s) => attentionBox(attention, row, s));
  return panel(attention.target[row], `${system.name}, line ${data.lines[unit]}`, facts, boxes);
}

/** The panel for a word of the reference, with what each system gains on the whole line. */
function referencePanel(system, unit, index, filters) {
  const boxes = data.systems.filter((other) => other.referenceGains).map((other) => {
    const gains = gainsOf(other.referenceGains, unit), control = controlIn(gains, filters), nats = gains[control];
    const tokens = gains.words.map((word, i) => shadedByGain(token(word, signed(nats[i])), nats[i]));
    return box(`${other.name} · against ${data.controls[control]} · ${signed(sum(nats))}`, tokens);
  });
  const gains = gainsOf(system.referenceGains, unit);
  const owner = `reference, line ${data.lines[unit]}, scored by ${system.name}`;
  return panel(gains.words[index], owner, gainFacts(gains, index), boxes);
}

const inspectedWord = () => document.querySelector(".inspected");

/** Show the panel of a word from lines.js, or none. */
function inspect(word) {
  inspectedWord()?.classList.remove("inspected");
  word?.classList.add("inspected");
  inspector.replaceChildren(...(word?.panel() ?? []));
  placeInspector();
}

/** The panel lies at the window's bottom, or at its top if it would cover its word. It shrinks until all of it fits. */
function placeInspector() {
  const word = inspectedWord()?.getBoundingClientRect();
  inspector.hidden = !word || word.bottom < 0 || word.top > innerHeight;
  if (inspector.hidden) return;
  const above = word.top, below = document.querySelector("footer").getBoundingClientRect().top - word.bottom;
  let size = 14;
  do inspector.style.fontSize = `${size--}px`;
  while (size > 3 && inspector.offsetHeight > Math.max(above, below));
  inspector.classList.toggle("above", inspector.offsetHeight > below);
}

/** The panel stays while the pointer crosses the spaces of its line, and goes when the pointer leaves that. */
function followPointer({ target }) {
  const word = target.closest(".word");
  if (word || target.closest(".text") !== inspectedWord()?.closest(".text")) inspect(word);
}

document.addEventListener("mouseover", followPointer);
document.addEventListener("focusin", ({ target }) => {
  if (target.matches(":focus-visible")) inspect(target.closest(".word")); // reached with the keyboard
});
document.documentElement.addEventListener("mouseleave", () => inspect(null));
for (const event of ["scroll", "resize"]) window.addEventListener(event, placeInspector);
