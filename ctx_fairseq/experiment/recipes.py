"""Recipes say which system to train, and profiles with which model, subwords, schedule and search."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath, read_lines


class Recipe(NamedTuple):
    name: str  # of the system that it trains
    context: str
    context_flags: str = ""
    defaults: dict[str, Any] = {}  # for other fields of the `Experiment`
    training: str = ""  # flags of fairseq-train after the profile's, which the control gets too


_PRETRAINED = {"profile": "pretrained", "pair": "en-de", "baseline": True}
_FOCUS = {**_PRETRAINED, "clean": True, "focus": 1, "updates": 200}
RECIPES = {
    "baseline": Recipe("baseline", "1+1"),
    "2+1-prefix": Recipe("2+1-prefix", "2+1", "--context-marker prefix"),
    "2+1-break": Recipe("2+1-break", "2+1", "--context-marker break"),
    "2+2": Recipe("2+2", "2+2"),
    "2+2-plus": Recipe("2+2-plus", "2+2", "--coword-dropout 0.1 --segment-embeddings"),
    "following": Recipe("2+2-following", "2+2", "--following 1"),
    "speakers": Recipe("2+2-speakers", "2+2", "--speaker-tags"),
    "pretrained": Recipe("2+2", "2+2", "", _PRETRAINED),
    "focus": Recipe("3+3", "3+3", "", _FOCUS, "--focus-weight 12 --dropout 0"),
}
PROFILES = {path.stem: path for path in sorted(Path(__file__).with_name("profiles").glob("*.toml"))}
_Count = Annotated[int, msgspec.Meta(gt=0)]


class Profile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The keys of a profile's TOML file. Flags are written as in a shell."""

    updates: _Count
    units: _Count  # in each update
    savepoints: _Count
    training: str  # flags of fairseq-train, in which {updates} and {updates/N} stand for numbers
    search: str  # flags of fairseq-generate
    combine: Literal["average", "ensemble", "last"] = "average"  # how the last four savepoints become the model
    bpe: str = ""  # flags of `prepare`
    separate_bpe: str = ""  # in their place, for the recipes that have no target context
    training_by_model: dict[str, str] = {}  # more flags, if the model's name holds the key

    @classmethod
    def load(cls, name: StrPath) -> "Profile":
        """One of `PROFILES`, or a user's file."""
        path = PROFILES.get(str(name), Path(name))
        if not path.is_file() or path.suffix == ".sh":
            raise InputError(f"--profile {name}: choose from {', '.join(PROFILES)}, or name a TOML file")
        try:
            return msgspec.toml.decode("\n".join([*read_lines(path, flag=None), ""]), type=cls)
        except msgspec.DecodeError as error:
            raise InputError(f"{path}: {error}") from None

    def training_flags(self, model: str | None) -> list[str]:
        more = [flags for key, flags in self.training_by_model.items() if key.lower() in Path(model or "").name.lower()]
        text = " ".join([self.training, *more])
        return words(re.sub(r"\{updates(?:/([1-9]\d*))?\}", lambda m: str(self.updates // int(m[1] or 1)), text))


def words(flags: str) -> list[str]:
    """Split flags as a shell does."""
    try:
        return shlex.split(flags)
    except ValueError as error:
        raise InputError(f"{flags.strip()}: {str(error).lower()}") from None
