"""Tokenization for an imported fairseq model whose text was split by subword-nmt or fastBPE.

A checkpoint does not record its preprocessing, so its dictionary decides whether the text gets Moses' entities, split
hyphens (``@-@``), lower case or plain quotes. A piece that the dictionary lacks is split further.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar
from xml.sax.saxutils import unescape

from .bpe import Merge, Segmenter, is_usable, join_pieces, parse_merges, word_starts
from .documents import clean, drop_invisible
from .errors import MAX_LINE_CHARS, InputError
from .files import StrPath, read_lines
from .stored import checked_as, newest
from .tokenization import NOT_TEXT

if TYPE_CHECKING:  # slow to import, and training needs neither
    from sacremoses import MosesTokenizer

    from .moses import Detokenizer

# Moses writes these characters, and "&", as entities, unless it is told not to.
_ENTITIES = {"&apos;": "'", "&quot;": '"', "&#91;": "[", "&#93;": "]", "&#124;": "|", "&lt;": "<", "&gt;": ">"}
_PLAIN_MARKS = {**dict.fromkeys("„“”«»", '"'), **dict.fromkeys("‚‘’", "'"), "–": "-", "—": "-", "…": "..."}


class ImportedBPE:
    """fairseq's ``--bpe subword_nmt``, after its ``--tokenizer moses`` if ``moses`` is set. Nothing is truecased.

    No checkpoint records how its text was prepared, so the model's dictionary decides. It shows whether Moses wrote
    entities and ``@-@``, whether the text was in lower case, and whether curly quotes and long dashes had been made
    plain. A piece that it lacks is split further.
    """

    kind: ClassVar[str] = "bpe"

    def __init__(self, lang: str, segmenter: Segmenter, moses: bool) -> None:
        """The vocabulary of ``segmenter`` is the model's dictionary."""
        self.lang, self.segmenter, self.moses = lang, segmenter, moses
        known = segmenter.vocabulary
        text = " ".join(known)
        self._escapes = "&apos" in text or "&quot" in text or set(text).isdisjoint(_ENTITIES.values())
        self._splits_hyphens = known.issuperset(segmenter.split("@-@"))
        self._is_lower_case = text.islower()
        self._plain_marks = {ord(mark): plain for mark, plain in _PLAIN_MARKS.items() if moses and mark not in text}

    @classmethod
    def from_file(cls, path: StrPath, lang: str, symbols: Iterable[str], moses: bool) -> "ImportedBPE":
        """Read a codes file for the side of a model that has this language and dictionary."""
        merges: list[Merge] = []
        attached_end = False
        for number, line in enumerate(read_lines(path, max_length=MAX_LINE_CHARS, flag=None), 1):
            columns = line.strip(" \t").split(" ")
            if number == 1 and line.startswith("#version:"):
                attached_end = columns[-1] != "0.1"
            elif len(columns) == 2 or (len(columns) == 3 and columns[2].isdigit()):
                merges.append((columns[0], columns[1]))
                attached_end |= len(columns) == 3  # fastBPE adds counts, and works as subword-nmt's version 0.2
            elif line.strip():
                raise InputError(f"{path}:{number}: not BPE codes; expected two symbols with a space between them")
        if not any(right.endswith("</w>") for _, right in merges):
            raise InputError(f"{path}: not BPE codes, as no line ends a word with </w>; is it a dictionary?")
        merges = [pair for pair in merges if is_usable(pair)]
        return cls(lang, Segmenter(merges, set(symbols) - NOT_TEXT - {"<unk>"}, attached_end), moses)

    def encode(self, line: str) -> list[str]:
        line = clean(line).translate(self._plain_marks)
        if self.moses:
            tokens = self._tokenizer.tokenize(line, aggressive_dash_splits=self._splits_hyphens, escape=self._escapes)
        else:
            tokens = line.split()
        if self._is_lower_case:
            tokens = [token.lower() for token in tokens]
        return [piece for token in tokens for piece in self.segmenter.split(token)]

    def decode(self, pieces: Iterable[str]) -> str:
        tokens = join_pieces(drop_invisible(piece) for piece in pieces if piece not in NOT_TEXT)
        if not self.moses:
            return " ".join(tokens)
        return self._detokenizer.join(unescape(" ".join(tokens), _ENTITIES).replace(" @-@ ", "-").split())

    @staticmethod
    def words(pieces: Sequence[str]) -> list[tuple[int, str]]:
        """A piece that ends in ``@@`` is joined to the next, and entities are read as their characters."""
        return [(start, unescape(text, _ENTITIES)) for start, text in word_starts(pieces)]

    def to_state(self) -> dict[str, Any]:
        return {
            "format_version": newest("tokenization"),
            "kind": self.kind,
            "lang": self.lang,
            "moses": self.moses,
            "bpe_merges": "\n".join(map(" ".join, self.segmenter.merges)),
            "bpe_vocabulary": " ".join(sorted(self.segmenter.vocabulary)),
            "attached_end": self.segmenter.attached_end,
        }

    @classmethod
    def from_state(cls, state: Any, where: str = "stored preprocessing") -> "ImportedBPE":
        checked_as(
            "tokenization", state, where, lang=str, moses=bool, bpe_merges=str, bpe_vocabulary=str, attached_end=bool
        )
        merges = parse_merges(state["bpe_merges"], where)
        segmenter = Segmenter(merges, state["bpe_vocabulary"].split(), state["attached_end"])
        return cls(state["lang"], segmenter, state["moses"])

    @cached_property
    def _tokenizer(self) -> "MosesTokenizer":
        from .moses import QuickMoses, moses_language

        return QuickMoses(moses_language(self.lang))

    @cached_property
    def _detokenizer(self) -> "Detokenizer":
        from .moses import Detokenizer

        return Detokenizer(self.lang)
