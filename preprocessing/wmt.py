"""The XML in which WMT has published its test sets since 2021."""

import gzip
import logging
import zlib
from pathlib import Path
from xml.etree import ElementTree

from .documents import is_blank
from .errors import InputError
from .limits import MAX_INPUT_BYTES, MAX_LINE_CHARS

logger = logging.getLogger(__name__)


def read_wmt(path: Path, source_lang: str, target_lang: str) -> list[tuple[str, list[tuple[str, str]]]]:
    """Each document's id and its pairs of segments, matched by their ids, with the first reference.

    A file that has no document in this direction, but has some in the opposite one, is read backwards.
    """
    documents = list(_parse(path).iter("doc"))
    for source_tag, target_tag in (("src", "ref"), ("ref", "src")):
        found, unpaired = [], 0
        for document in documents:
            name = document.get("id", "")
            where = f"{path}: document {name}"
            source = _segments(document, source_tag, source_lang, where)
            target = _segments(document, target_tag, target_lang, where)
            if not source or not target:
                unpaired += bool(source)
                continue
            pairs = [(source.get(key, ""), target.get(key, "")) for key in {**source, **target}]
            found.append((name, [pair for pair in pairs if not all(map(is_blank, pair))]))
        if found:
            if unpaired:
                logger.warning("%s: left out %d documents that have no %s text", path, unpaired, target_lang)
            return found
    present = sorted({side.get("lang", "?") for doc in documents for side in doc if side.tag in ("src", "ref")})
    raise InputError(
        f"{path}: no <doc> has a <src> and a <ref> in {source_lang} and {target_lang} "
        f"(languages found: {', '.join(present) or 'none'})"
    )


def _parse(path: Path) -> ElementTree.Element:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
            data = stream.read(MAX_INPUT_BYTES + 1)
        if len(data) <= MAX_INPUT_BYTES:
            return ElementTree.fromstring(data)  # XML declares its own encoding
    except ElementTree.ParseError as error:
        raise InputError(f"{path}:{error.position[0]}: malformed XML ({str(error).partition(':')[0]})") from None
    except (EOFError, zlib.error, gzip.BadGzipFile, LookupError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as XML ({error})") from None
    raise InputError(f"{path}: larger than the limit of {MAX_INPUT_BYTES:,} bytes for XML")


def _segments(document: ElementTree.Element, tag: str, lang: str, where: str) -> dict[str, str]:
    """The text of each segment, by id, in the document's first ``tag`` that has any text in ``lang``."""
    for side in document.findall(tag):
        if side.get("lang", "").lower().replace("-", "_") != lang.lower():
            continue
        segments: dict[str, str] = {}
        for number, segment in enumerate(side.iter("seg"), 1):
            key, text = segment.get("id", str(number)), " ".join("".join(segment.itertext()).split())
            if key in segments:
                raise InputError(f"{where}: two segments have the id {key}")
            if len(text) > MAX_LINE_CHARS:
                raise InputError(f"{where}: segment {key} is longer than the limit of {MAX_LINE_CHARS:,} characters")
            segments[key] = text
        if any(segments.values()):
            return segments
    return {}
