"""One system with one seed: preparing, training, translating and the controls, each a plain command."""

import glob
import itertools
import logging
import os
import re
import shlex
from collections import deque
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from ctx_fairseq.analysis.quality.budgets import TOLERANCE
from ctx_fairseq.data.context_kinds import KINDS
from ctx_fairseq.data.windows import Window
from ctx_fairseq.search.settings import HELP
from ctx_preprocessing.corpus import open_corpus
from ctx_preprocessing.errors import InputError

from .definition import Definition
from .fairseq_flags import BUDGET, SCHEDULE, TASK, check_search, parse, tokens_by_update, without
from .recipes import RECIPES, words
from .records import Record, parse_flags
from .results import AUDIT, CONTROLS, DUMP, Results
from .runner import Command, Runner, ShellWord, Step

logger = logging.getLogger(__name__)

_FIXED = "--criterion context_cross_entropy --optimizer adam --clip-norm 5 --required-batch-size-multiple 1"
# The flags of the search that both fairseq-generate and `ctx-fairseq translate` have.
_SHARED = {f"--{name.replace('_', '-')}" for name in (*HELP, "precision", "cpu", "context")}


class Run:
    """The model is made from the flags in ``origin`` and the files in ``reads``, which its record holds."""

    def __init__(self, experiment: Definition, seed: int) -> None:
        e, settings = experiment, experiment.settings
        self.experiment, self.seed, self.label = e, seed, f"[{e.system}, seed {seed}]"
        self.results = Results(e.folder / f"seed{seed}" / e.split, e.system)
        self.folder, self.record = self.results.run, self.results.run / "records/run.json"
        self.imported = e.folder / "pretrained.pt" if e.model else None
        self.parent = self.folder.parent / e.start / "model.pt" if e.start else self.imported
        self.search = words(f"{settings.search} {e.search}")

        self.subwords = ["--like", str(self.imported)] if e.model else words(settings.bpe)
        name = "data-pretrained" if e.model else "data" + re.sub(r"[^A-Za-z0-9]+", "-", " ".join(self.subwords))
        self.data = e.folder / f"{name}{'-clean' * bool(e.clean)}{e.marked_by}"
        self.marks = self.data / f"train.{e.pair}.{e.languages[0]}.focus.json"
        self.reading = ["--encoding", e.encoding, *["--clean"] * bool(e.clean)]
        self.data_flags = [f"--pair={e.pair}", *self.reading, *[f"--bpe={' '.join(self.subwords)}"] * (not e.model)]
        given = [self.imported] if self.imported else [Path(word) for word in self.subwords if os.path.exists(word)]
        self.data_files = [*e.files("train", "valid"), *given]

        # A batch is counted in units, not tokens, so that every system sees as many units in an update.
        budget = f"--max-update {settings.updates} --batch-size {settings.units // e.devices}"
        self.learning = [*TASK, "--context", str(e.context), *words(f"{e.context_flags} {_FIXED}")]
        self.learning += [*settings.training_flags(e.model), *words(RECIPES[e.recipe].training)]
        self.learning += words(f"--seed {seed} {budget} --skip-invalid-size-inputs-valid-test")
        self.learning += [*(["--focus", f"{e.focus:g}"] if e.focus else []), *words(e.training)]
        self.flags = parse_flags(self.learning)
        self.plugin = [] if self.flags["--user-dir"] == "ctx_fairseq" else ["--user-dir", self.flags["--user-dir"]]
        self.reads = [*self.data_files, *[self.marks] * bool(e.focus), *filter(None, [self.parent])]
        self.origin = [*self.data_flags, *self.learning]
        self.origin += ["--finetune-from-model", e.start or "pretrained"] * bool(self.parent)

    @property
    def window(self) -> Window:
        kinds = {kind.name: int(self.flags[kind.flag()] or 1) for kind in KINDS if kind.flag() in self.flags}
        return Window.parse(self.flags["--context"], kinds=kinds)

    @property
    def endings(self) -> list[str]:
        """Those of the files that the run writes besides the translations."""
        sets = [f".contrastive.{Path(file).name.replace('.', '-')}.json" for file in self.experiment.contrastive]
        has_controls = self.window.has_context and parse_flags(self.search).get("--context") != "1+1"
        return [*sets, *[AUDIT] * bool(self.experiment.sets), *CONTROLS * has_controls]

    def conflict(self, ignore: Collection[str] = ()) -> str | None:
        """Why the work in this run's folder is not a part of this run, or None if it is."""
        return Record.of(self.origin, self.reads).conflict(self.record, self.folder, ignore)

    def check(self) -> None:
        """Find a typo now, and not after hours of training."""
        parse("train", self.learning)
        check_search([word for word in self.search if not (self.experiment.model and word == "--plain")])
        arch = self.flags.get("--arch", "")
        if parse_flags(self.search).get("--precision") == "int8" and not (self.plugin or arch.startswith("ctx_")):
            raise InputError(f"--search: --precision int8 is for ctx_lstm and pretrained models, and {arch} is neither")
        others = parse_flags(self.search).keys() - {*_SHARED, "--max-tokens", "--batch-size", "--plain"}
        if self.experiment.model and others:
            raise InputError(f"--search {min(others)}: ctx-fairseq translate, which runs this model, has no such flag")

    def prepare(self, runner: Runner) -> None:
        """The steps that runs share: import the model, prepare the corpus and mark its units.

        New test text has the data folder made again, and leaves the models valid.
        """
        e, data, say = self.experiment, self.data, f"[{self.experiment.system}]"
        languages, records = ["-s", e.languages[0], "-t", e.languages[1]], e.folder / "records"
        runner.make_folder(e.folder)
        if not runner.is_dry:
            Record.of([f"--pair={e.pair}"], e.files("train", "valid")).save(e.folder / "corpus.json")
        if self.imported:
            model, makes = str(e.model).rstrip("/"), [self.imported]
            command: Command = ["ctx-fairseq", "import", model, *languages, "-o", self.imported]
            reads, flags = [Path(model)] * os.path.isdir(model), ["--model", model, f"--pair={e.pair}"]
            record = records / "pretrained.json"
            with runner.locked(self.imported):
                runner.step(Step(command, record, reads, makes, f"{say} importing {model}", flags, replaces=makes))
        with runner.locked(data):
            runner.claim(records / f"{data.name}.claim.json", Record.of(self.data_flags, self.data_files), data)
            command = ["ctx-fairseq", "prepare", *languages, *self.subwords, *self.reading, "--out", data]
            command += [word for split in ("train", "valid", "test") for word in (f"--{split}", Path(e.corpus, split))]
            record, reads = records / f"{data.name}.json", e.files("train", "valid", "test")
            old = [data] * (record.exists() or runner.overwrite)
            runner.step(Step(command, record, reads, [data / "prepared.json"], f"{say} preparing {data}", replaces=old))
            if e.focus:
                method = [f"--cxmi={e.focus_by}"] if e.focus_by else [f"--pronoun-rules={f}" for f in e.pronoun_rules]
                command, makes = ["ctx-fairseq", "focus", data, *method, *words(e.marking)], [self.marks]
                reads = [*e.files("train", "valid"), data / self.marks.name.replace(".focus.json", ".bin")]
                record, say = records / f"{data.name}.focus.json", f"{say} marking the units that need context"
                runner.step(Step(command, record, reads, makes, say, replaces=makes))

    def complete(self, runner: Runner) -> None:
        """Train and translate. Several recipes may need the same control, so they wait for each other there."""
        other = self.experiment.tokens_of
        with runner.locked(self.folder, wait=bool(other)):
            run = self._matched(Run(other, self.seed), runner) if other else self
            earlier = None if runner.overwrite else Record.load(self.record)
            if other and earlier and run.conflict() and not run.conflict(ignore=BUDGET):
                logger.warning("%s. It is used as it is; --overwrite trains it anew", run.conflict())
                run = run._as_begun(earlier.flags)
            run._train(runner)
            run._translate(runner)

    def _as_begun(self, flags: dict[str, str]) -> "Run":
        """This run with the amount of training that its folder was begun with. The report says whether that is fair."""
        e = self.experiment
        training = without(e.training, BUDGET) + "".join(f" {flag} {flags[flag]}" for flag in BUDGET if flag in flags)
        return Run(replace(e, updates=int(flags["--max-update"]) or None, training=training), self.seed)

    def _matched(self, other: "Run", runner: Runner) -> "Run":
        """This run with the updates that give it the target tokens of ``other``. Its schedule stretches with them."""
        e, theirs = self.experiment, int(other.flags["--max-update"])
        if (self.marks if e.focus else self.data).exists():
            sizes = tokens_by_update(other.data, other.learning, other.experiment.devices)
            wanted = [*itertools.accumulate(itertools.islice(sizes, theirs or None))]
            theirs, tokens = len(wanted), wanted[-1]
            totals = itertools.accumulate(tokens_by_update(self.data, [*self.learning, "--max-epoch=0"], e.devices))
            near = itertools.takewhile(lambda total: total <= tokens * (1 + TOLERANCE), totals)
            misses = {updates: abs(total / tokens - 1) for updates, total in enumerate(near, 1)}
            updates = theirs if misses.get(theirs, 1) <= 0.01 else min(misses, key=misses.__getitem__, default=1)
        else:
            updates = round(theirs * other._target_characters() / self._target_characters())
            runner.script.append("# the control's updates are estimated; after --no-train, --dry-run counts them")
        given, stretched = parse_flags(words(e.training)), round(e.settings.updates * updates / theirs)
        schedule = {flag: round(int(given[flag]) * updates / theirs) for flag in SCHEDULE if flag in given}
        if stretched != updates or "--max-update" in given:
            schedule["--max-update"] = updates
        training = without(e.training, [*SCHEDULE, "--max-epoch"]) + "".join(f" {f} {n}" for f, n in schedule.items())
        return Run(replace(e, updates=stretched, training=training), self.seed)

    def _target_characters(self) -> int:
        """The length of the target windows in the raw text, for a dry run that has no data folder yet."""
        e, total, window = self.experiment, 0, deque[int](maxlen=self.window.target)
        pairs = open_corpus(Path(e.corpus, "train"), e.languages[0], e.languages[1], e.encoding)
        for pair in itertools.islice(pairs, 10**6):
            if pair.starts_document:
                window.clear()
            window.append(len(pair.target) + 1)
            total += sum(window)
        return total

    def _train(self, runner: Runner) -> None:
        """Train or resume, and write ``model.pt``."""
        e, folder, last = self.experiment, self.folder, self.folder / "checkpoint_last.pt"
        endings = (".txt", DUMP, AUDIT, *CONTROLS, ".contrastive.*.json")
        patterns = [f"{split}/{glob.escape(e.system)}{ending}" for split in ("test", "valid") for ending in endings]
        results = [file for pattern in patterns for file in self.results.folder.parent.glob(pattern)]
        runner.claim(self.record, Record.of(self.origin, self.reads), folder, results)

        command: Command = ["fairseq-train", self.data, "--distributed-world-size", str(e.devices)]
        if e.devices > 1:
            import torch

            command = ["torchrun", "--standalone", "--nproc-per-node", str(e.devices), "--no-python", *command]
            backend = "nccl" if torch.cuda.is_available() else "gloo"
            command += ["--distributed-backend", backend, "--ddp-backend", "legacy_ddp"]
        command += ["--finetune-from-model", self.parent] if self.parent else []
        command += ["--tensorboard-logdir", folder / "tensorboard"] if e.tensorboard else []
        updates, log, model = e.settings.updates, folder / "train.log", [folder / "model.pt"]
        kept = "1" if e.settings.combine == "last" else "4"
        command += ["--save-dir", folder, "--no-epoch-checkpoints", "--keep-interval-updates", kept]
        command += ["--save-interval-updates", str(-(-updates // e.settings.savepoints)), "--log-format", "simple"]
        command += ["--log-interval", str(updates // 20 + 1 if updates < 2000 else 100), *self.learning]
        say = f"{self.label} training for {int(self.flags['--max-update']) or updates} updates; see {log}"
        runner.step(Step(command, folder / "records/train.json", self.reads, [last], say, self.origin, log=log))

        given, reads = (last, [last]) if e.settings.combine == "last" else (folder, self._savepoints(runner))
        command = ["ctx-fairseq", "average", given, *self.plugin, "-o", *model]
        runner.step(Step(command, folder / "records/average.json", reads, model, replaces=model))

    def _translate(self, runner: Runner) -> None:
        """Translate, score the test sets and, for a model with context, run the controls.

        A system and its controls are translated in the same way. A pretrained model needs the checks of
        ``ctx-fairseq translate``, or it drops sentences; other models get the plain search.
        """
        e, results, folder = self.experiment, self.results, self.folder
        is_ensemble = e.settings.combine == "ensemble"
        models = self._savepoints(runner) if is_ensemble else [folder / "model.pt"]
        model = [os.pathsep.join(map(str, models)), *self.plugin]
        if is_ensemble and runner.is_dry:  # the names of the savepoints are known only after the training
            place = shlex.quote(str(folder))
            earlier = f"ls -v {place}/checkpoint_*_*.pt | grep -v _{self.flags['--max-update']}.pt | tail -n 3"
            model[0] = ShellWord(f"\"$({earlier} | tr '\\n' :)\"{place}/checkpoint_last.pt")

        def step(ending: str, say: str, command: Command, reads: list[Path], **more: Any) -> None:
            makes, record = [results.file(ending), *[results.file(".txt")] * (ending == DUMP)], results.record(ending)
            runner.step(Step(command, record, models + reads, makes, f"{self.label} {say}", replaces=makes, **more))

        runner.make_folder(results.folder)
        source, reference = (e.text(e.split, language) for language in e.languages)
        search = {flag: value for flag, value in parse_flags(self.search).items() if flag in _SHARED or e.model}
        translate: Command = ["ctx-fairseq", "translate", *model, source, "--encoding", e.encoding]
        translate += ["--keep-lines" if e.model else "--plain", *filter(None, itertools.chain(*search.items()))]
        translate += ["--reference", reference] if search.get("--target-context") == "reference" else []
        generate: Command = ["fairseq-generate", self.data, *TASK, "--path", *model, "--gen-subset", e.split]
        generate += ["--num-workers", "0"]  # outside Linux, a worker would run the caller's script again
        command = [*translate, "-o"] if e.model else [*generate, "--max-tokens", "3000", *self.search, "--output-text"]
        text, dump, flags = e.files(e.split), results.file(DUMP), [*self.search, *["--by=translate"] * bool(e.model)]
        command += [results.file(".txt"), "--dump-attention", dump]
        step(DUMP, f"translating {e.split}", command, text, flags=flags, log=folder / f"{e.split}.log")

        precision = ["--precision", search["--precision"]] if "--precision" in search else []
        for file, ending in zip(e.contrastive, self.endings, strict=False):
            command = ["ctx-fairseq", "contrastive", *model, file, *precision, "--json"]
            step(ending, f"scoring {file}", command, [Path(file)], flags=precision, stdout=results.file(ending))
        if ".cxmi.json" in self.endings:
            command = ["ctx-fairseq", "cxmi", *model, *e.text_flags, "--dump", dump, "-o", results.file(".cxmi.json")]
            summary = folder / f"{e.split}.cxmi.txt"
            step(".cxmi.json", "measuring its use of context", command, [*text, dump], stdout=summary)
            for ending, flag in ((".shuffled.txt", "--shuffle-context"), (".none.txt", "--no-context")):
                command = [*translate, flag, "-o", results.file(ending)]
                step(ending, f"translating {e.split} with {flag}", command, [*text, dump], flags=flags)
        if e.sets:  # the audit resumes by itself, and starts anew if the model has changed
            earlier = search.pop("--target-context", "free").replace("free", "none")
            options = [*filter(None, itertools.chain(*search.items())), "--target-context", earlier]
            options += [*["--plain"] * (not e.model), *[f"--limit={e.limit}"] * bool(e.limit), "--no-probabilities"]
            command = ["ctx-fairseq", "audit", *model, *(f"--set={file}" for file in e.sets), *options, "--overwrite"]
            command += ["--encoding", e.encoding, "-o", audit := results.file(AUDIT)]
            reads, makes, say = [*models, *map(Path, e.sets)], [audit / "audit.json"], f"{self.label} auditing its sets"
            runner.step(Step(command, results.record(AUDIT), reads, makes, say, options, stdout=folder / "audit.txt"))

    def _savepoints(self, runner: Runner) -> list[Path]:
        from ctx_fairseq.data.checkpoints import last_savepoints

        return [] if runner.is_dry else last_savepoints(self.folder)
