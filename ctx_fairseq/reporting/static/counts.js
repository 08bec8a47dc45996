// Sentences that tie the explorer's count of lines to the tables, which count occurrences.

const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** The sentences above the lines. `units` are those that passed the filters. */
function describeCounts(units, filters) {
  const noun = data.items ? "item" : "line";
  const sentences = [units.length ? `${counted(units.length, noun)}.` : `No ${noun} matches.`];
  if (data.items && units.length) sentences.push(answerCount(units, filters));
  if (filters.fault) sentences.push(faultCount(units, filters));
  if (filters.rules || filters.pronoun || filters.differ === "pronoun") sentences.push(pronounCount(units, filters));
  const inSource = sum(units.map((unit) => foundInSource(unit, filters).length));
  if (inSource) sentences.push(`The source has “${filters.word}” ${counted(inSource, "time")}.`);
  if (seeksWordIn("reference", filters)) sentences.push(referenceWordCount(units, filters));
  for (const system of lookedAt(filters)) {
    if (seeksWordIn("output", filters)) sentences.push(outputWordCount(system, units, filters));
    else if (filters.sort === "attention" || filters.breaks) sentences.push(wrongBreakCount(system, units));
  }
  return sentences.filter(Boolean).join(" ");
}

/** What the lines are ordered and shaded by, and whose figures those are. */
function describeOrder(filters) {
  const sentences = [];
  if (filters.sort) {
    const { system, name } = ORDERS[filters.sort](filters), chosen = systemNamed(filters.system);
    sentences.push(`Ordered by ${name}.`, chosen && chosen !== system && `${chosen.name} has no such figure.`);
  }
  if (filters.shade && filters.sort !== "cxmi") sentences.push(`Shaded by ${ORDERS.cxmi(filters).name}.`);
  return sentences.filter(Boolean).join(" ");
}

const nameOfRun = ({ name, runs }) => (runs > 1 ? `${name} (run 1 of ${runs})` : name);

function answerCount(units, filters) {
  const share = (system, rule) => {
    const count = sum(units.map((unit) => system[rule][unit]));
    return `${number(count)} (${percent(count / units.length)}) in “${nameOfRun(system)}”`;
  };
  const shares = (rule) => shownSystems(filters).map((system) => share(system, rule)).join(", ");
  return `Right: ${shares("right")}. By the published rule: ${shares("published")}.`;
}

function faultCount(units, filters) {
  const count = (owner) => number(sum(units.map((unit) => faultsIn(owner, filters.fault, unit).length)));
  const counts = faultOwners(filters).map((owner) => `${count(owner)} in “${nameOfRun(owner)}”`);
  return `${filters.fault === "address" ? "Switches of address" : "Changed terms"}: ${counts.join(", ")}.`;
}

function pronounCount(units, filters) {
  const occurrences = units.flatMap((unit) => pronounsIn(unit, filters));
  const total = `Tables count each pronoun of a line: here ${counted(occurrences.length, "occurrence")}.`;
  const chosen = data.systems.indexOf(systemNamed(filters.system));
  if (filters.differ !== "pronoun" || chosen < 1) return total;
  const [baseline, system] = [data.systems[0], data.systems[chosen]];
  const gained = occurrences.filter(({ right }) => right[chosen]).length, lost = occurrences.length - gained;
  const runs = baseline.runs > 1 || system.runs > 1 ? ", in the first run of each" : "";
  return `${total} Against ${baseline.name}, ${system.name} gained ${number(gained)} and lost ${number(lost)}${runs}.`;
}

function wrongBreakCount(system, units) {
  const shown = new Set(units), count = system.wrongBreaks.filter((unit) => shown.has(unit)).length;
  return count > 0 && `${system.name} has wrong breaks on ${number(count)}, which its attention tables leave out.`;
}

/** The tables count over the whole test set, so they compare with the explorer only if no other filter is set. */
const onlyWordIsSet = (filters) => unitTests(filters).length === 1;

/** The tables know a word by its lower-cased spelling alone, where the filter also joins words and folds quotes. */
const countExactly = (words, word) => words.filter((other) => other.toLowerCase() === word.toLowerCase()).length;

function referenceWordCount(units, filters) {
  const system = referenceScorer(filters);
  const found = sum(units.map((unit) => foundInReference(system, unit, filters).length));
  const inTable = sum(units.map((unit) => countExactly(referenceWords(system, unit), filters.word)));
  const sentence = `The reference has “${filters.word}” ${counted(found, "time")}.`;
  if (!system.referenceGains || !onlyWordIsSet(filters)) return sentence;
  return sentence + tableCount("The P-CXMI table counts", found, { [OTHERWISE]: inTable - found });
}

function outputWordCount(system, units, filters) {
  const found = sum(units.map((unit) => foundInOutput(system, unit, filters).length));
  const sentence = `${system.name} has “${filters.word}” ${counted(found, "time")}.`;
  if (!system.hasContext || !onlyWordIsSet(filters)) return sentence;
  let inWrongOutputs = 0, current = 0, inContext = 0;
  for (const unit of data.docs.keys()) {
    if (hasWrongBreaks(system, unit)) {
      inWrongOutputs += foundInOutput(system, unit, filters).length;
      continue;
    }
    const { target, targetSegment } = new Attention(system, unit);
    current += countExactly(target.filter((_, row) => targetSegment[row] === 0), filters.word);
    inContext += countExactly(target.filter((_, row) => targetSegment[row] > 0), filters.word);
  }
  return sentence + tableCount("Its attention tables count", found, {
    "in the earlier units of its output windows": inContext,
    "in outputs with wrong breaks": -inWrongOutputs,
    [OTHERWISE]: current + inWrongOutputs - found,
  });
}

const OTHERWISE = "that are split into several words or spelled another way";

/** " The table counts 9: these, plus 3 in ...", from the differences by reason; "" if none, or if it lacks the word. */
function tableCount(opening, found, differences) {
  const reasons = Object.entries(differences)
    .filter(([, count]) => count)
    .map(([reason, count]) => `${count > 0 ? "plus" : "less"} ${number(Math.abs(count))} ${reason}`);
  const total = found + sum(Object.values(differences));
  return total && reasons.length ? ` ${opening} ${number(total)}: these, ${reasons.join(", ")}.` : "";
}
