"""An experiment as a whole: its data, a run for each system and seed, and the report."""

import sys
from dataclasses import replace
from pathlib import Path

from ctx_preprocessing.errors import InputError

from .definition import Definition
from .fairseq_flags import BUDGET, context_flag_names
from .results import current_endings, current_systems, system_flags
from .run import Run
from .runner import Runner


class Experiment(Definition):
    """Trains and evaluates one system, from raw text to a report. Its fields are the flags of ``ctx-fairseq run``.

    >>> experiment = Experiment("2+2", "corpus", seeds=[1, 2], training="--dropout 0.3")
    >>> experiment.control().context
    '1+1'
    >>> print(experiment.run())

    A field that is None takes its value from the recipe or the profile. ``start`` is ``--from``, and ``training`` is
    what follows ``--``. Flags for other programs are strings, as in a shell. ``tokens_of=OTHER`` trains until the
    system has had as many target tokens as that experiment, as `control` does.
    """

    def run(self, *, train: bool = True, report: bool = True, overwrite: bool = False) -> str:
        """Do whatever is not done yet, and return the tables and the verdict. The report is at `report_path`.

        Without ``train``, only the data is prepared. ``overwrite`` deletes runs that were made in another way.
        """
        return self.carry_out(Runner(overwrite), train, report)

    def commands(self, *, train: bool = True, report: bool = True, overwrite: bool = False) -> str:
        """The commands of `run` as a shell script. Nothing is run or written."""
        self.carry_out(runner := Runner(overwrite, is_dry=True), train, report)
        return "".join(f"{line}\n" for line in runner.script)

    def carry_out(self, runner: Runner, train: bool = True, report: bool = True) -> str:
        """`run`, with a runner that decides how commands are carried out."""
        runs = [Run(self, seed) for seed in self.seeds]
        runs[0].check()
        controls, starts = self._controls(), self._starts(runner)
        runs[0].prepare(runner)
        if not train:
            return ""
        for control in () if runner.overwrite else controls:
            if control.record.exists() and (conflict := control.conflict(ignore=BUDGET)):
                advice = "Pass --no-baseline to compare with it as it is, another --work, or --overwrite to delete it"
                raise InputError(f"{conflict}. So it is no control for {self.system}. {advice}")
        for run in sorted([*starts, *runs, *controls], key=lambda run: self.seeds.index(run.seed)):
            run.complete(runner)
        if report and runner.is_dry:
            planned = filter(None, [controls, runs])
            flags = [system_flags([run.results for run in its], its[0].endings, self.start) for its in planned]
            return self._evaluate(sum(flags, []), runner)
        return self._report(runs, runner) if report else ""

    @property
    def _wants_control(self) -> bool:
        by_default = len(self.seeds) > 1 or bool(self.focus and not self.start)
        return self.system != "baseline" and (by_default if self.baseline is None else self.baseline)

    def _controls(self) -> list[Run]:
        """The control's runs, if they are wanted. A system without context would be its own control, and gets none."""
        controls = [Run(self.control(), seed) for seed in self.seeds]
        return controls if self._wants_control and controls[0].flags != Run(self, self.seeds[0]).flags else []

    def _starts(self, runner: Runner) -> list[Run]:
        """The runs that ``--from baseline --baseline`` has to train first. Any other start must be there already."""
        baseline = replace(replace(self, start=None).control(), name=self.start, tokens_of=None)
        missing = [seed for seed in self.seeds if self.start and not baseline.checkpoint(seed).exists()]
        if self.start == "baseline" and self._wants_control:
            return [Run(baseline, seed) for seed in missing]
        if missing and not runner.is_dry:
            raise InputError(f"--from {self.start}: no {baseline.checkpoint(missing[0])}; --work names another folder")
        return []

    def _report(self, runs: list[Run], runner: Runner) -> str:
        """On every system that the folder holds for these seeds, and that is up to date. The baseline comes first."""
        text, control = self.files(self.split), self.control().system
        found = current_systems([run.results.folder for run in runs], text)
        systems = sorted(
            found.values(), key=lambda its: (its[0].name != control, its[0].name != "baseline", its[0].name)
        )
        self.report_path.unlink(missing_ok=True)
        tables = self._evaluate(
            [flag for its in systems for flag in system_flags(its, current_endings(its, text))], runner
        )
        for first, other in ((systems[0][0], its[0]) for its in systems[1:]):
            expected = {*BUDGET, *context_flag_names(), "--seed", "--target-context"}
            if changes := first.settings().changes(other.settings(), ignore=expected):
                tables += f"From {first.name} to {other.name}, not only the context changes: {'; '.join(changes)}.\n"
        made = runs[0].folder / "model.pt", runs[0].results.file(".txt"), self.report_path
        print(f"[{self.system}] done: {', '.join(map(str, made))}", file=sys.stderr)
        return tables

    def _evaluate(self, systems: list[str], runner: Runner) -> str:
        flags = [*systems, *self.text_flags, *(f"--pronoun-rules={file}" for file in self.pronoun_rules)]
        flags += ["--pair", str(self.pair), "--train", str(Path(self.corpus, "train"))]
        return runner.call(["ctx-fairseq", "report", *flags, "--print-tables", "-o", self.report_path])
