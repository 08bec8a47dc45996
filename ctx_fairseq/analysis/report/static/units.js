// The data that explorer.py wrote, and the choice of units by the filters. Nothing here touches the page.

const data = JSON.parse(document.getElementById("data").textContent);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** One output's attention between words. A segment counts back from the current unit, and is null for a marker. */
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

  externalShare(rows) {
    const totals = { external: 0, internal: 0, marker: 0 };
    for (const row of rows) {
      for (const column of this.source.keys()) totals[this.kind(row, column)] += this.weight(row, column);
    }
    return totals.external && totals.external / (totals.external + totals.internal);
  }
}

/** P-CXMI per word, from a system's referenceGains or outputGains; null where there is none. */
function gainsOf(list, unit) {
  if (!list?.[unit]) return null;
  const [words, shuffled, none] = list[unit];
  return { words, shuffled, none };
}

/** The systems that the filters look at: the chosen one, or all. */
function lookedAt(filters) {
  return data.systems.filter((system) => !filters.system || system.name === filters.system);
}

function wordsOf(system, unit) {
  if (!system.attention) return system.lines[unit].match(/[\p{L}\p{M}\p{N}]+|\S/gu) ?? [];
  const attention = new Attention(system, unit);
  return attention.rows.map((row) => attention.target[row]);
}

/** The numbers of the units that pass the filters, in their order. */
function selectUnits(filters) {
  const systems = lookedAt(filters);
  const isWord = (text) => !filters.word || text.toLowerCase() === filters.word;
  // A chosen system is compared with the baseline; the baseline, with all the others.
  const chosen = data.systems.findIndex((system) => system.name === filters.system);
  const differ = (values) => (chosen > 0 ? [values[chosen]] : values).some((value) => value !== values[0]);
  const inClass = ({ label }) =>
    !filters.pronoun || filters.pronoun === (label ?? "unclassed") || (filters.pronoun === "all" && label !== null);
  const words = (system, unit) =>
    filters.sort === "cxmi" ? (gainsOf(system.referenceGains, unit)?.words ?? []) : wordsOf(system, unit);
  const texts = [data.sources, data.references, ...systems.map((system) => system.lines)].filter(Boolean);

  const tests = {
    doc: (unit) => data.docs[unit] + 1 === Number(filters.doc),
    pronoun: (unit) => data.pronouns[unit].some(inClass),
    differ: (unit) =>
      filters.differ === "text"
        ? differ(data.systems.map((system) => system.lines[unit]))
        : data.pronouns[unit].some((occurrence) => inClass(occurrence) && differ(occurrence.right)),
    search: (unit) => texts.some((lines) => lines[unit].toLowerCase().includes(filters.search)),
    word: (unit) => systems.some((system) => words(system, unit).some(isWord)),
  };
  const active = Object.keys(tests).filter((name) => filters[name]);
  const units = [...data.docs.keys()].filter((unit) => active.every((name) => tests[name](unit)));

  const measure = {
    attention(system, unit) {
      const attention = system.attention && new Attention(system, unit);
      return attention ? attention.externalShare(attention.rows.filter((row) => isWord(attention.target[row]))) : 0;
    },
    cxmi(system, unit) {
      const gains = gainsOf(system.referenceGains, unit);
      return gains ? sum(gains.shuffled.filter((_, i) => isWord(gains.words[i]))) : -Number.MAX_VALUE;
    },
  }[filters.sort];
  if (!measure) return units;
  const values = new Map(units.map((unit) => [unit, Math.max(...systems.map((system) => measure(system, unit)))]));
  return units.sort((a, b) => values.get(b) - values.get(a));
}
