// The data that explorer.py wrote. It has several texts: the documents, and each test set, whose units are its items.
// A unit is known by its number, which indexes every list of its text.

let texts; // read when the explorer is first shown, so that the report opens sooner
let data; // the text that is shown
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const systemNamed = (name) => data.systems.find((system) => system.name === name);
const unitOnLine = (line) => data.lines.indexOf(Number(line));
const controlsOf = (system) => data.systems.filter((other) => other.controlOf === system.name);

/** All texts get the same fields, except that only a set has `items`. */
function readTexts(json) {
  const documents = { ...JSON.parse(json), name: "", groups: new Map() };
  const sets = documents.sets.map((set) => ({
    ...set,
    docs: set.lines.map(() => 0),
    pronouns: set.lines.map(() => []),
    rules: [],
    classes: [],
    referenceFaults: {},
    groups: new Map(set.groups.map(([name, units]) => [name, new Set(units)])),
    systems: set.systems.map((system) => ({ ...system, wrongBreaks: [], faults: {} })),
  }));
  return documents.docs.length ? [documents, ...sets] : sets;
}

/** A system's faults of one kind in a unit: "address" or "terms". Those of the reference are under `theReference()`. */
const faultsIn = (owner, kind, unit) => owner.faults[kind]?.[unit] ?? [];
const theReference = () => ({ name: "reference", faults: data.referenceFaults });

/**
 * One output's attention: a row per output word, and a column per source word.
 * A word's segment is 0 in the current unit, 1 in the unit before it, -1 in the unit after it,
 * and null for a marker: a break, a speaker tag, a prompt or the end symbol.
 */
class Attention {
  constructor(system, unit) {
    [this.id, this.source, this.sourceSegment, this.target, this.targetSegment, this.weights] = system.attention[unit];
  }

  weight(row, column) {
    const at = 2 * (row * this.source.length + column);
    return parseInt(this.weights.slice(at, at + 2), 36) / 1000;
  }

  kind(row, column) {
    const ours = this.targetSegment[row], theirs = this.sourceSegment[column];
    return ours === null || theirs === null ? "marker" : ours === theirs ? "internal" : "external";
  }

  /** The rows of the current unit's words. */
  get rows() {
    return [...this.target.keys()].filter((row) => this.targetSegment[row] === 0);
  }

  /** external / (external + internal), over the given rows. */
  externalShare(rows) {
    const totals = { external: 0, internal: 0, marker: 0 };
    for (const row of rows) {
      for (const column of this.source.keys()) totals[this.kind(row, column)] += this.weight(row, column);
    }
    return totals.external && totals.external / (totals.external + totals.internal);
  }
}

const SPEAKER_TAGS = new Map([["_SAME_", "same speaker"], ["_OTHER_", "another speaker"]]);

/** What the speaker tag in front of word `i` says, if there is one. */
const speakerBefore = (words, segments, i) => (segments[i - 1] === null ? SPEAKER_TAGS.get(words[i - 1]) : undefined);

/** The positions at which a window's second and later units start, speaker tags included. */
function unitStarts(words, segments) {
  const firstWords = [...new Set(segments)].filter((segment) => segment !== null).map((s) => segments.indexOf(s));
  return firstWords.slice(1).map((i) => (speakerBefore(words, segments, i) ? i - 1 : i));
}

/** Whether an output has the wrong number of breaks, which leaves it out of the attention tables. */
const hasWrongBreaks = (system, unit) => system.wrongBreaks.includes(unit);

/** The words of a unit and their P-CXMI by control, from a system's referenceGains or outputGains; null if none. */
function gainsOf(list, unit) {
  if (!list?.[unit]) return null;
  const [words, ...gains] = list[unit];
  return { words, ...Object.fromEntries(Object.keys(data.controls).map((control, i) => [control, gains[i]])) };
}
