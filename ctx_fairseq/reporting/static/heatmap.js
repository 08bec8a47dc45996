// One unit's attention as a heatmap: a table in a dialog, and the same as an SVG picture to save and print.

const dialog = byId("heatmap");
const LABELLED = 0.095; // the least weight that is written in its cell
const shortWeight = (weight) => weight.toFixed(2).replace(/^0|\.00$/, "");
const labelKind = (segment) => (segment === null ? "symbol" : segment ? "other-unit" : "current-unit");

/** Open at the word at `index` of the system's translation. */
function openHeatmap(system, unit, index) {
  const attention = new Attention(system, unit), title = `${system.name}, line ${data.lines[unit]}`;
  const picture = `data:image/svg+xml,${encodeURIComponent(heatmapPicture(attention, title))}`;
  dialog.querySelector("h3").textContent = `${title} (id ${attention.id})`;
  dialog.querySelector("table").replaceChildren(...heatmapRows(attention, attention.rows[index]));
  dialog.querySelector("img").src = picture;
  Object.assign(dialog.querySelector("a"), { href: picture, download: `heatmap ${title}.svg` });
  if (!dialog.open) dialog.showModal();
  dialog.querySelector(".scroller").focus(); // for the arrow keys
  scrollToWord(attention, attention.rows[index]);
}

/** Centre the word's row, at the source word that it attends to most. */
function scrollToWord(attention, row) {
  if (row === undefined) return;
  const weights = attention.source.map((_, column) =>
    attention.kind(row, column) === "marker" ? 0 : attention.weight(row, column),
  );
  const cell = dialog.querySelectorAll(".chosen td")[weights.indexOf(Math.max(...weights))];
  cell.scrollIntoView({ block: "center", inline: "center" });
}

/** Every cell holds text, the corner and the faint weights too, so that a copy keeps its columns. */
function heatmapRows(attention, chosenRow) {
  const { source, sourceSegment, target, targetSegment } = attention;
  const columnStarts = unitStarts(source, sourceSegment), rowStarts = unitStarts(target, targetSegment);
  const label = (scope, text, segment) =>
    element("th", { scope, className: labelKind(segment), title: segmentName(segment) }, element("span", {}, text));
  const cell = (row, column) => {
    const weight = attention.weight(row, column);
    const title = `${target[row]} → ${source[column]}: ${weight.toFixed(3)}`;
    const node = element("td", { title }, shortWeight(weight));
    node.classList.toggle("faint", weight < LABELLED);
    node.classList.toggle("starts", columnStarts.includes(column));
    return shaded(node, attention.kind(row, column), weight);
  };
  const rows = target.map((text, row) => {
    const cells = source.map((_, column) => cell(row, column));
    const node = element("tr", {}, label("row", text, targetSegment[row]), ...cells);
    node.classList.toggle("starts", rowStarts.includes(row));
    node.classList.toggle("chosen", row === chosenRow);
    return node;
  });
  const corner = element("th", { className: "corner symbol" }, "output ↓ source →");
  const head = element("tr", {}, corner, ...source.map((text, column) => label("col", text, sourceSegment[column])));
  return [element("thead", {}, head), element("tbody", {}, ...rows)];
}

// The picture. Lengths are in pixels, from the top left corner of the cells.

const CELL = 28, FONT = 12, MARGIN = 12, LEGEND_LINE = 18;
const STEPS = [0, 0.1, 0.25, 0.5, 1], SCALE = CELL * STEPS.length + 6; // the scale's weights, and its width
const ruler = Object.assign(element("canvas").getContext("2d"), { font: `${FONT}px sans-serif` });
const widest = (texts) => Math.ceil(Math.max(...texts.map((text) => ruler.measureText(text).width)));
const colour = (name) => `rgb(${getComputedStyle(dialog).getPropertyValue(`--${name}`).trim().replaceAll(" ", ",")})`;

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  // XML has no way to write a control character or half a surrogate pair.
  node.append(...children.map((child) => child.replace?.(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, "\ufffd") ?? child));
  return node;
}

function heatmapPicture(attention, title) {
  const keys = [...dialog.querySelectorAll(".key")].map((key) => [key.classList[1], key.textContent]);
  const [across, down] = [attention.source, attention.target].map((words) => CELL * words.length);
  const left = widest(attention.target) + MARGIN + LEGEND_LINE;
  const top = widest(attention.source) + MARGIN + 2 * LEGEND_LINE;
  const sourceAxis = "source words, with context in italics";
  const legend = SCALE + widest(keys.map(([, text]) => text));
  const width = left + Math.ceil(Math.max(across, legend, 1.1 * widest([title, sourceAxis]))) + MARGIN;
  const height = top + down + LEGEND_LINE * (keys.length + 1) + 2 * MARGIN;
  const frame = { x: -left, y: -top, width, height };
  const picture = svg(
    "svg",
    { width, height, viewBox: Object.values(frame).join(" "), "font-family": "sans-serif", "font-size": FONT },
    svg("rect", { ...frame, fill: "white" }),
    ...pictureCells(attention),
    ...pictureLabels(attention),
    ...unitStarts(attention.source, attention.sourceSegment).map((column) => bar(`M${CELL * column} 0v${down}`)),
    ...unitStarts(attention.target, attention.targetSegment).map((row) => bar(`M0 ${CELL * row}h${across}`)),
    svg("text", { y: LEGEND_LINE - top, "font-weight": "bold" }, title),
    svg("text", { y: 2 * LEGEND_LINE - top }, sourceAxis),
    svg("text", { y: LEGEND_LINE - left, transform: "rotate(-90)", "text-anchor": "end" }, "output words"),
    ...pictureScale(keys, down + MARGIN),
  );
  return new XMLSerializer().serializeToString(picture);
}

const bar = (d) => svg("path", { d, stroke: "black", "stroke-width": 2 });

/** For each kind of attention, the shades of some weights. The weights are written below the last. */
function pictureScale(keys, top) {
  const text = (row, x, content, more) => svg("text", { x, y: top + LEGEND_LINE * row + 13, ...more }, content);
  const swatches = (kind, row) =>
    STEPS.map((weight, i) => {
      const shade = { fill: colour(kind), "fill-opacity": opacity(weight).toFixed(3), stroke: "#eceef2" };
      return svg("rect", { x: CELL * i, y: top + LEGEND_LINE * row, width: CELL, height: LEGEND_LINE, ...shade });
    });
  return [
    ...keys.flatMap(([kind, meaning], row) => [...swatches(kind, row), text(row, SCALE, meaning)]),
    ...STEPS.map((weight, i) => text(keys.length, CELL * (i + 0.5), `${weight}`, { "text-anchor": "middle" })),
    text(keys.length, SCALE, "attention weight; a row sums to 1"),
  ];
}

/** A group for each row. */
function pictureCells(attention) {
  const fills = Object.fromEntries(["internal", "external", "marker"].map((kind) => [kind, colour(kind)]));
  const cell = (row, column) => {
    const weight = attention.weight(row, column), x = CELL * column, y = CELL * row;
    const shade = { fill: fills[attention.kind(row, column)], "fill-opacity": opacity(weight).toFixed(3) };
    const square = svg("rect", { x, y, width: CELL, height: CELL, stroke: "#eceef2", ...shade });
    return weight < LABELLED ? square : [square, svg("text", { x: x + CELL / 2, y: y + 18 }, shortWeight(weight))];
  };
  const cells = (row) => attention.source.flatMap((_, column) => cell(row, column));
  return attention.target.map((_, row) => svg("g", { "text-anchor": "middle", "font-size": 10 }, ...cells(row)));
}

function pictureLabels({ source, sourceSegment, target, targetSegment }) {
  const label = (text, segment, place) =>
    svg("text", { ...place, fill: colour(labelKind(segment)), "font-style": segment ? "italic" : "normal" }, text);
  return [
    ...source.map((text, i) => label(text, sourceSegment[i], { x: 6, y: CELL * i + 18, transform: "rotate(-90)" })),
    ...target.map((text, i) => label(text, targetSegment[i], { x: -6, y: CELL * i + 18, "text-anchor": "end" })),
  ];
}
