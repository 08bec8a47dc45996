// Which units the filters choose, and in what order. `filters` has the values of the explorer's form, by name.

/** The columns. One system is shown between the baseline and its own controls; all are shown without controls. */
function shownSystems(filters) {
  const compared = data.systems.filter((system) => system.controlOf === null), [baseline] = compared;
  const chosen = systemNamed(filters.system), own = systemNamed(chosen?.controlOf) ?? chosen ?? baseline;
  if (compared.length > 1 && own === baseline && !(chosen && controlsOf(own).length)) return compared;
  return [...new Set([baseline, own, ...controlsOf(own)])];
}

/** The systems that the filters look at: the chosen one, or all that are shown. */
function lookedAt(filters) {
  const chosen = systemNamed(filters.system);
  return chosen ? [chosen] : shownSystems(filters);
}

/** The one system that a figure is taken from: the last that `has` it among those looked at, else among the others. */
const measuredSystem = (has, filters) =>
  [...data.systems, ...shownSystems(filters), ...lookedAt(filters)].findLast(has);

/** The system whose P-CXMI is shown on the reference. */
const referenceScorer = (filters) => measuredSystem((system) => system.referenceGains, filters) ?? data.systems[0];

/** The control that P-CXMI is shown against: the chosen one, if these gains have it. */
const controlIn = (gains, filters) => (gains[filters.against] ? filters.against : "shuffled");

/** Whether `valueOf` the baseline differs from that of the chosen system, or else from that of any that is shown. */
function differ(valueOf, filters) {
  const [baseline] = data.systems, others = lookedAt(filters).filter((system) => system !== baseline);
  return (others.length ? others : shownSystems(filters)).some((system) => valueOf(system) !== valueOf(baseline));
}

/** Whether a system writes something else under one of its controls. For a control, whether it differs itself. */
function contextChanges(system, unit) {
  const others = [...controlsOf(system), systemNamed(system.controlOf) ?? system];
  return others.some((other) => other.lines[unit] !== system.lines[unit]);
}

/** Whose faults the filters look at. */
const faultOwners = (filters) => (filters.in === "reference" ? [theReference()] : lookedAt(filters));

/** The occurrences of pronouns in a unit that pass the filters. */
function pronounsIn(unit, filters) {
  const inClass = (label) => (label === null ? ["unclassed"] : [label, "all"]).includes(filters.pronoun);
  return data.pronouns[unit]
    .filter(({ rules }) => !filters.rules || rules === filters.rules)
    .filter(({ label }) => !filters.pronoun || inClass(label))
    .filter(({ right }) => filters.differ !== "pronoun" || differ((one) => right[data.systems.indexOf(one)], filters));
}

/** Whether the filters' word is sought in the "source", the "output" or the "reference". */
const seeksWordIn = (side, filters) => filters.word && (filters.in ? filters.in === side : side !== "reference");

/** The occurrences of the filters' word in a unit's source, a system's translation and the reference; see findWord. */
const foundInSource = (unit, filters) =>
  seeksWordIn("source", filters) && data.sources ? findWord(splitWords(data.sources[unit]), filters.word) : [];
const foundInOutput = (system, unit, filters) =>
  seeksWordIn("output", filters) ? findWord(outputWords(system, unit), filters.word) : [];
const foundInReference = (system, unit, filters) =>
  seeksWordIn("reference", filters) ? findWord(referenceWords(system, unit), filters.word) : [];

/** For each filter that is set, a function that tells whether a unit passes it. */
function unitTests(filters) {
  const systems = lookedAt(filters), scorer = referenceScorer(filters), pattern = searchPattern(filters.search);
  const columns = [data.sources, data.references, ...systems.map((system) => system.lines)].filter(Boolean);
  const searched = (unit) => [...columns.map((lines) => lines[unit]), ...(data.items?.[unit].source ?? [])];
  const hasPronoun = (unit) => pronounsIn(unit, filters).length > 0;
  const tests = {
    doc: (unit) => data.docs[unit] + 1 === Number(filters.doc),
    group: (unit) => data.groups.get(filters.group).has(unit),
    answer: (unit) => systems.some((system) => system.right[unit] === Number(filters.answer === "right")),
    rules: hasPronoun,
    pronoun: hasPronoun,
    fault: (unit) => faultOwners(filters).some((owner) => faultsIn(owner, filters.fault, unit).length),
    differ: {
      text: (unit) => differ((system) => system.lines[unit], filters),
      answer: (unit) => differ((system) => system.right[unit], filters),
      pronoun: hasPronoun,
      context: (unit) => systems.some((system) => contextChanges(system, unit)),
    }[filters.differ],
    breaks: (unit) => systems.some((system) => hasWrongBreaks(system, unit)),
    search: (unit) =>
      data.lines[unit] === Number(filters.search) || searched(unit).some((text) => text.search(pattern) >= 0),
    word: (unit) =>
      foundInSource(unit, filters).length ||
      foundInReference(scorer, unit, filters).length ||
      systems.some((system) => foundInOutput(system, unit, filters).length),
  };
  return Object.keys(tests).filter((name) => filters[name]).map((name) => tests[name]);
}

/** Each order gives its system, its name, and a unit's figure: of the filters' word if found, else of the line. */
const ORDERS = {
  attention(filters) {
    const system = measuredSystem((system) => system.hasContext, filters);
    const figure = (unit) => {
      if (hasWrongBreaks(system, unit)) return null;
      const attention = new Attention(system, unit), rows = attention.rows;
      const found = rows.length ? foundInOutput(system, unit, filters).flat().map((i) => rows[i]) : [];
      return { value: attention.externalShare(found.length ? found : rows), isOfWord: found.length > 0 };
    };
    return { system, name: `the external attention of ${system.name}`, figure };
  },
  cxmi(filters) {
    const system = referenceScorer(filters), control = controlIn(gainsOf(system.referenceGains, 0), filters);
    const figure = (unit) => {
      const gains = gainsOf(system.referenceGains, unit)[control];
      const found = foundInReference(system, unit, filters).flat().map((i) => gains[i]);
      return { value: sum(found.length ? found : gains), isOfWord: found.length > 0 };
    };
    return { system, name: `the reference's P-CXMI under ${system.name}, against ${data.controls[control]}`, figure };
  },
};

/** The units that pass the filters, in their order. A line that was searched for by its number comes first. */
function selectUnits(filters) {
  const tests = unitTests(filters), order = ORDERS[filters.sort]?.(filters);
  const units = [...data.docs.keys()].filter((unit) => tests.every((passes) => passes(unit)));
  const rank = (unit) =>
    data.lines[unit] === Number(filters.search) ? Infinity : (order?.figure(unit)?.value ?? -Number.MAX_VALUE);
  const ranks = new Map(units.map((unit) => [unit, rank(unit)]));
  return units.sort((a, b) => ranks.get(b) - ranks.get(a));
}
