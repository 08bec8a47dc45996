"""The settings of an experiment, and those of its control."""

import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ctx_fairseq.data.windows import Window
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath

from .fairseq_flags import context_flag_names, without
from .recipes import RECIPES, Profile, words
from .records import parse_flags, work_folder

_Self = TypeVar("_Self", bound="Definition")


@dataclass(frozen=True)
class Definition:
    """The fields of an `Experiment`, their checks, and the names and paths that follow from them."""

    recipe: str
    corpus: StrPath
    _: KW_ONLY
    model: str | None = None  # a Hugging Face name or folder, for the recipes "pretrained" and "focus"
    profile: StrPath | None = None
    context: str | None = None
    context_flags: str | None = None  # in place of the recipe's, such as "--following 1"
    seeds: Sequence[int] = (1,)
    baseline: bool | None = None  # whether `run` trains the control too; by default, with several seeds or with focus
    updates: int | None = None
    units: int | None = None
    bpe: str | None = None
    clean: bool | None = None
    focus: float | None = None
    focus_by: StrPath | None = None
    marking: str = ""
    training: str = ""  # what follows -- on the command line
    search: str = ""
    start: str | None = None  # --from
    devices: int = 1
    pair: str | None = None
    encoding: str = "utf-8"
    split: str = "test"
    pronoun_rules: Sequence[StrPath] = ()
    contrastive: Sequence[StrPath] = ()
    sets: Sequence[StrPath] = ()  # on which `audit` judges the system's own output
    limit: int | None = None  # of each set's items
    name: str | None = None
    work: StrPath | None = None
    tensorboard: bool = False
    tokens_of: "Definition | None" = field(default=None, repr=False)  # train until as many target tokens as this one

    def __post_init__(self) -> None:
        if self.recipe not in RECIPES:
            raise InputError(f"{self.recipe}: no such recipe; choose from {', '.join(RECIPES)}")
        recipe = RECIPES[self.recipe]
        defaults = {"profile": "cpu", "pair": "de-en", "context": recipe.context, "context_flags": recipe.context_flags}
        for name, value in {**defaults, **recipe.defaults}.items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, value)
        self._check()

    def control(self: _Self) -> _Self:
        """The baseline to compare with: the same data, marks and settings, no context, and as many target tokens."""
        return replace(
            self,
            name=f"baseline-from-{self.start}" if self.start else "baseline",
            context="1+1",
            context_flags="",
            training=without(self.training, context_flag_names()),
            baseline=False,
            tokens_of=self.tokens_of or self,
        )

    def checkpoint(self, seed: int | None = None) -> Path:
        """The trained model, by default that of the first seed."""
        return self.folder / f"seed{self.seeds[0] if seed is None else seed}" / "models" / self.system / "model.pt"

    @property
    def report_path(self) -> Path:
        several = self.folder / f"{self.split}-report.html"
        return several if len(self.seeds) > 1 else self.folder / f"seed{self.seeds[0]}" / self.split / "report.html"

    @property
    def system(self) -> str:
        """The system's name. By default it follows the window: 2+2-plus becomes 3+3-plus, and baseline becomes 3+3."""
        recipe = RECIPES[self.recipe]
        if self.name is not None or self.context == recipe.context:
            return recipe.name if self.name is None else self.name
        return f"{self.context}{recipe.name.removeprefix('baseline').removeprefix(recipe.context)}"

    @cached_property
    def settings(self) -> Profile:
        """The profile, with the fields of this experiment that override it."""
        profile = Profile.load(self.profile or "")
        is_separate = RECIPES[self.recipe].context.endswith("+1")
        bpe = self.bpe or (is_separate and profile.separate_bpe) or profile.bpe
        updates, units = self.updates or profile.updates, self.units or profile.units
        return msgspec.structs.replace(profile, updates=updates, units=units, bpe=bpe)

    @cached_property
    def folder(self) -> Path:
        """Systems that train on other lines get another folder, so each stands beside a baseline with its lines."""
        parts = [Path(os.path.abspath(self.corpus)).name, Path(self.profile or "").stem, Path(self.model or "").name]
        parts += ["clean" * bool(self.clean), f"focus{self.focus:g}" if self.focus else ""]
        usual = Path(self.work or f"runs/{'-'.join(filter(None, parts))}{self.marked_by}")
        if ":" in f"{usual}{self.system}":
            raise InputError("fairseq splits paths at ':'; choose --work and --name without one")
        return work_folder(usual, str(self.pair), self.files("train", "valid"), is_named=bool(self.work))

    @cached_property
    def marked_by(self) -> str:
        """An ending for folders' names that tells apart the marks made from a user's rules or model."""
        files = [self.focus_by] if self.focus_by else self.pronoun_rules
        if not (self.focus and files):
            return ""
        contents = b"".join(Path(file).read_bytes() for file in files) + " ".join(words(self.marking)).encode()
        return f"-by-{subprocess.check_output('cksum', input=contents).split()[0].decode()}"

    @property
    def languages(self) -> list[str]:
        return str(self.pair).split("-")

    @property
    def text_flags(self) -> list[str]:
        """The split's text, as the analysis takes it."""
        source, reference = (str(self.text(self.split, language)) for language in self.languages)
        return ["--source", source, "--reference", reference, "--encoding", self.encoding]

    def text(self, split: str, language: str) -> Path:
        plain, packed = (Path(self.corpus, f"{split}.{language}{ending}") for ending in ("", ".gz"))
        return plain if plain.is_file() or not packed.is_file() else packed

    def files(self, *splits: str) -> list[Path]:
        """The text, document labels and speakers of these splits."""
        ending = rf"\.({'|'.join(self.languages)}|docids|ids|speakers)(\.gz)?"
        found = sorted(Path(self.corpus).iterdir())
        return [file for split in splits for file in found if re.fullmatch(split + ending, file.name, re.IGNORECASE)]

    def _check(self) -> None:
        def require(holds: Any, message: str) -> None:
            if not holds:
                raise InputError(message)

        needs_model = bool(RECIPES[self.recipe].defaults)
        require(needs_model == bool(self.model), f"{self.recipe} takes {'a MODEL and ' * needs_model}one CORPUS")
        require(os.path.isdir(self.corpus), f"{self.corpus}: no such folder")
        for flag, number in (
            ("updates", self.updates),
            ("units", self.units),
            ("devices", self.devices),
            ("limit", self.limit),
        ):
            require(number is None or number > 0, f"--{flag} {number}: must be 1 or more")
        seeds_fit = self.seeds and min(self.seeds) >= 0 and len(set(self.seeds)) == len(self.seeds)
        require(seeds_fit, "--seed and --seeds take different whole numbers, such as 1,2")
        require(self.focus is None or 0 < self.focus <= 1, f"--focus {self.focus}: expected a share above 0, up to 1")
        require(self.focus or not self.focus_by, "--focus-by goes with --focus")
        require(self.focus_by or not self.marking, "--marking goes with --focus-by")
        require(not (self.model and self.bpe), "--bpe: a pretrained model brings its own subwords")
        require(re.fullmatch(r"\w+-\w+", str(self.pair)), f"--pair {self.pair}: expected two languages, such as de-en")
        require(self.split in ("test", "valid"), f"--split {self.split}: choose test or valid")
        Window.parse(self.context)
        name, units = self.system, self.settings.units
        require(re.fullmatch(r"[^./-][^/]*", name), f"--name {name}: cannot hold / or start with . or -")
        require(name != self.start, f"--from {name}: the tuned system needs another --name")
        ours = {"--save-dir", "--no-save", "--no-last-checkpoints", *["--seed"] * (len(self.seeds) > 1)}
        taken = ours.intersection(parse_flags(words(self.training)))
        require(not taken, f"{' '.join(taken)} cannot follow --: each run needs its own seed and checkpoints")
        require(not re.search(r"\.[A-Za-z][^\W_]*$", name), f"--name {name}: its end would be taken for an extension")
        require(units % self.devices == 0, f"--devices {self.devices} does not divide the {units} units of an update")
        for file in self.sets:
            require(os.path.isfile(file), f"--set {file}: no such file")
        require(self.sets or self.limit is None, "--limit goes with --set")
        for name in ("pronoun_rules", "contrastive", "focus_by"):
            for file in filter(None, [self.focus_by] if name == "focus_by" else getattr(self, name)):
                require(os.path.isfile(file), f"--{name.replace('_', '-')} {file}: no such file")
        for file in (self.text(split, side) for split in ("train", "valid", "test") for side in self.languages):
            require(file.is_file(), f"{file}: no such file, plain or .gz; --pair names the languages")
