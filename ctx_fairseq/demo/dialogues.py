"""Made-up German-English dialogues in which "sie" is it, her or them, and only the line before says which."""

import random
from pathlib import Path

from ctx_preprocessing.files import StrPath, write_text

Pair = tuple[str, str]


def _pairs(text: str) -> list[Pair]:
    return [(german, english) for german, _, english in (item.partition("=") for item in text.split("|"))]


NOUNS = {
    "it": _pairs("Katze=cat|Tasche=bag|Lampe=lamp|Karte=map|Flasche=bottle|Kiste=box|Jacke=jacket|Uhr=watch"),
    "her": _pairs("Frau=woman|Schwester=sister|Tante=aunt|Königin=queen|Mutter=mother|Tochter=daughter|Dame=lady"),
    "them": _pairs("Kinder=children|Schuhe=shoes|Bücher=books|Gäste=guests|Pferde=horses|Männer=men|Briefe=letters"),
}
_ADJECTIVES = _pairs("=|=|alte=old|kleine=little|neue=new|andere=other|schöne=beautiful|große=big")
_OPENINGS = _pairs(
    "Wo {be} {noun}?=Where {be} {noun}?|Hier {be} {noun}.=Here {be} {noun}.|Ich suche {noun}.=I am looking for {noun}."
    "|Wir brauchen {noun}.=We need {noun}.|{noun} {be} weg.={noun} {be} gone.|Denk an {noun}!=Think of {noun}!"
)
_FOLLOW_UPS = _pairs(
    "Siehst du sie?=Do you see {}?|Ich sehe sie nicht.=I do not see {}.|Such sie!=Look for {}!|Ich mag sie.=I like {}."
    "|Hast du sie gefunden?=Have you found {}?|Wir holen sie morgen.=We will get {} tomorrow.|Vergiss sie.=Forget {}."
)
_SMALL_TALK = _pairs(
    "Ja.=Yes.|Nein.=No.|Danke.=Thank you.|Guten Morgen!=Good morning!|Ich weiß es nicht.=I do not know."
    "|Komm mit!=Come along!|Warum?=Why?|Das ist gut.=That is good."
)

DOCUMENTS = {"train": 1500, "valid": 30, "test": 100}


def dialogue(rng: random.Random) -> list[Pair]:
    """Three exchanges, one for each pronoun in a random order, so that guessing is right one time in three."""
    lines = []
    for pronoun in rng.sample(list(NOUNS), len(NOUNS)):
        plural = pronoun == "them"
        adjective, noun, opening = rng.choice(_ADJECTIVES), rng.choice(NOUNS[pronoun]), rng.choice(_OPENINGS)
        ending = "n" if plural and adjective[0] else ""
        german = opening[0].format(be="sind" if plural else "ist", noun=f"die {adjective[0]}{ending} {noun[0]}")
        english = opening[1].format(be="are" if plural else "is", noun=f"the {adjective[1]} {noun[1]}")
        follow_up = rng.choice(_FOLLOW_UPS)
        lines += [(_sentence(german), _sentence(english)), (follow_up[0], follow_up[1].format(pronoun))]
        if rng.random() < 0.4:
            lines.append(rng.choice(_SMALL_TALK))
    return lines


def write_corpus(folder: StrPath, documents: dict[str, int] = DOCUMENTS, seed: int = 1) -> None:
    """Write SPLIT.de and SPLIT.en, with a blank line between dialogues."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for split, count in documents.items():
        rng = random.Random(f"{seed} {split}")
        dialogues = [dialogue(rng) for _ in range(count)]
        for side, lang in enumerate(("de", "en")):
            with write_text(Path(folder, f"{split}.{lang}")) as stream:
                stream.write("\n".join("".join(f"{pair[side]}\n" for pair in lines) for lines in dialogues))


def _sentence(text: str) -> str:
    return " ".join((text[0].upper() + text[1:]).split())
