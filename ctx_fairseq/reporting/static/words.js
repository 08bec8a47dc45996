// Finding words and text. Tokenizers disagree on what a word is: "don't" may be one, two or three of them.

/** Runs of letters and digits, and single other characters, which include those of scripts without spaces. */
const splitWords = (text) =>
  text.match(/(?:(?![\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}])[\p{L}\p{M}\p{N}])+|\S/gu) ?? [];

/** In lower case, with one kind of apostrophe, quotation mark and dash. */
const plain = (text) => text.toLowerCase().replace(/[‘’´`]/g, "'").replace(/[“”„«»]/g, '"').replace(/[–—]/g, "-");

/** The words of a system's translation of a unit: the model's own, if a dump has them. */
function outputWords(system, unit) {
  const attention = system.attention && new Attention(system, unit);
  const words = attention?.rows.map((row) => attention.target[row]);
  return words?.length ? words : splitWords(system.lines[unit]);
}

/** The words of a unit's reference: those that a system's P-CXMI is given for, if it has any. */
const referenceWords = (system, unit) =>
  gainsOf(system.referenceGains, unit)?.words ?? splitWords(data.references?.[unit] ?? "");

const spellings = new Map();

/** A form that is the same however the text was tokenized: "Don’t" and "don 't" both give "don ' t". */
function spelling(word) {
  if (!spellings.has(word)) spellings.set(word, splitWords(plain(word)).join(" "));
  return spellings.get(word);
}

/** Each occurrence of `query` as whole words, as the list of their positions in `words`. */
function findWord(words, query) {
  const wanted = spelling(query), occurrences = [];
  for (const start of wanted ? words.keys() : []) {
    let spelled = spelling(words[start]), end = start + 1;
    while (end < words.length && wanted.startsWith(`${spelled} `)) spelled += ` ${spelling(words[end++])}`;
    if (spelled === wanted) occurrences.push(Array.from({ length: end - start }, (_, i) => start + i));
  }
  return occurrences;
}

const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** A pattern for `query` anywhere in a text: in either case, with either apostrophe, and with any spacing. */
function searchPattern(query) {
  const characters = [...query.replace(/\s/g, "")].map(literal);
  return new RegExp(characters.join("\\s*").replace(/['‘’]/g, "['‘’]"), "giu");
}

/** The [start, end] of each place where `word` stands alone in a text: as it is spelled, or else in any case. */
function placesOf(word, text) {
  const pattern = `(?<![\\p{L}\\p{N}])${literal(word)}(?![\\p{L}\\p{N}])`;
  const places = (flags) => [...text.matchAll(new RegExp(pattern, flags))];
  const exact = places("gu");
  return (exact.length ? exact : places("giu")).map((match) => [match.index, match.index + match[0].length]);
}

/** The [start, end] of each word in the finished text; null if the text does not spell the words. */
function locate(text, words) {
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
