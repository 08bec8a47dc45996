"""The verdict in words: which system is better and by how much, and whether context is the reason.

The parts are overall quality, and the things that context decides, such as pronouns. A system uses its context if its
output is better with the true context than both without any and with another document's. Probabilities are reported
beside that, and no answer needs them. Single runs are compared only as outputs, never as methods.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from .comparisons import CXMI, Answer, Comparison
from .phrases import amounts, corrected, listed, power, ruled_out, shifted_prior
from .quality.budgets import TOLERANCE, Budget
from .significance import Difference
from .tabular import Table, p_text, printable, to_html

HEADING = "Verdict (95% intervals in brackets)"
PARTS = {"quality": "Overall quality", "discourse": "What context decides"}
_FALLBACK = "lacked the break between the units, so they fell back to a translation without context; train it longer"


@dataclass(frozen=True)
class Evidence:
    """What is known about one system besides its comparisons."""

    name: str
    runs: int
    is_trained_here: bool = False  # it comes with a dump or a checkpoint, so other seeds can be trained
    controls: Mapping[str, str] = field(default_factory=dict)  # by "none" and "shuffled"; the baseline may be "none"
    reads_context: bool = True  # False if its dump shows that it has none
    same_without_context: int = 0  # the lines with context, if its output on all of them is that without context
    is_mostly_empty: bool = False  # of its output, or of a control's
    cxmi_runs: int = 0
    fallen_back: int = 0  # runs in which every output fell back to a translation without context
    unequal: tuple[Budget, Budget] | None = None  # its training and the baseline's, if they differ

    @property
    def subject(self) -> str:
        return "The system" if self.name == "true" else self.name


@dataclass(frozen=True)
class Finding:
    key: str  # "better" (overall quality), "discourse", "context", "cxmi" or "contrastive"
    question: str
    answer: Answer
    evidence: str
    figures: Mapping[str, Difference] = field(default_factory=dict)
    items_needed: int | None = None  # to settle a "not shown"

    def __str__(self) -> str:
        return f"{self.question} {self.answer.capitalize()}. {self.evidence}"


@dataclass(frozen=True)
class SystemVerdict:
    name: str
    better: Answer  # than the baseline: in one part, and not worse in the other
    context_helps: Answer  # against its two controls
    context_is_reason: Answer | None  # for the gain over the baseline, if there is one
    conclusion: str
    findings: list[Finding]


@dataclass(frozen=True)
class Verdict:
    summary: list[str]  # a sentence or two for each part and system, and then the caveats
    systems: list[SystemVerdict]
    uses_context: Answer | None  # whether any system does; None if none has controls

    @property
    def sentences(self) -> list[str]:
        details = [text for system in self.systems for text in (system.conclusion, *map(str, system.findings))]
        return [*self.summary, *details]

    def __str__(self) -> str:
        return "\n".join(map(printable, [HEADING, *self.summary])) + "\n"

    def table(self) -> Table:
        columns = [("system", ""), ("question", ""), ("answer", ""), ("evidence", "")]
        table = Table(("verdict",), HEADING, columns, [], list(self.summary))
        for system in self.systems:
            table.rows.extend([system.name, f.question, f.answer, f.evidence] for f in system.findings)
            table.rows.append([system.name, "Conclusion", None, system.conclusion])
        return table

    def to_json(self) -> dict[str, Any]:
        data = {"text": " ".join(self.summary), "sentences": self.sentences, **asdict(self)}
        needed = [f.items_needed for system in self.systems for f in system.findings if f.key == "context"]
        if self.uses_context == "not shown" and any(needed):
            data["items_needed"] = min(filter(None, needed))
        return {key: value for key, value in data.items() if value is not None}

    def _repr_html_(self) -> str:
        return to_html([self.table()])


def reach_verdict(systems: Sequence[Evidence], comparisons: Sequence[Comparison]) -> Verdict:
    """The first system is the baseline."""
    judges = [_Judge(one, systems[0], [c for c in comparisons if c.system == one.name]) for one in systems]
    judges = [judge for judge in judges if judge.system is not systems[0] or judge.tests or judge.system.controls]
    verdicts = [judge.verdict() for judge in judges]
    compared = [judge for judge in judges if judge.system is not systems[0] and not judge.system.unequal]
    summary = [text for part in PARTS for text in _part_summary(compared, part)]
    for judge, verdict in zip(judges, verdicts, strict=True):
        summary += [f"Reason: {verdict.conclusion}"] * (verdict.context_is_reason not in (None, "not measured"))
        for finding in verdict.findings:
            if finding.key == "context" and (judge.system.controls or judge.system.fallen_back):
                whose = f" by {judge.system.name}" * (sum(bool(one.controls) for one in systems) > 1)
                summary.append(f"Use of context{whose}: {finding.answer}. {finding.evidence}")
                summary += [judge.against_controls(part, finding.evidence) for part in PARTS if not systems[1:]]
            elif finding.key in ("cxmi", "contrastive"):
                summary.append(f"Probabilities: {finding.evidence}")
    answers = {verdict.context_helps for judge, verdict in zip(judges, verdicts, strict=True) if judge.system.controls}
    order: tuple[Answer, ...] = ("yes", "not shown", "no")
    return Verdict([*summary, *_caveats(systems, verdicts)], verdicts, next((a for a in order if a in answers), None))


def _part_summary(judges: Sequence["_Judge"], part: str) -> list[str]:
    """A sentence for one system. Several get a line each, and those that do not differ from the baseline share one."""
    tests = {judge: found for judge in judges if (found := judge.of("baseline", part))}
    if not tests:
        return [f"{PARTS[part]}: not measured. {_NEEDS[part]}"] * bool(judges)
    if len(tests) == 1:
        return [f"{PARTS[part]}: {judge.part(part).evidence}" for judge in tests]
    baseline, are_outputs = judges[0].baseline, all(judge.system.runs == 1 for judge in judges)
    against = f"of these outputs against that of {baseline.name}" if are_outputs else f"against {baseline.name}"
    lines, alike = [f"{PARTS[part]}, {against}:"], []
    for judge, its in tests.items():
        if found := [test for test in its if test.is_significant]:
            lines.append(f"- {judge.system.name}: {amounts(found)}.{shifted_prior(found, baseline.name)}")
        else:
            alike.append(_most_promising(its))
    if alike:
        typical = sorted(alike, key=lambda test: test.detectable)[len(alike) // 2]
        names = listed([test.system for test in alike])
        lines.append(f"- {names}: no difference from {baseline.name} is shown. {power(typical)}")
    return lines


_NEEDS = {
    "quality": "That takes documents with a --reference.",
    "discourse": "That takes a --set, or a --source with enough of the pronouns that the rules know.",
}


class _Judge:
    """Puts one system's comparisons into words."""

    def __init__(self, system: Evidence, baseline: Evidence, tests: Sequence[Comparison]) -> None:
        self.system, self.baseline, self.tests = system, baseline, tests

    def of(self, rival: str, *parts: str) -> list[Comparison]:
        return [test for test in self.tests if test.rival == rival and test.figure.part in parts]

    def verdict(self) -> SystemVerdict:
        is_compared = self.system is not self.baseline and not self.system.unequal
        parts, context = [self.part(part) for part in PARTS if is_compared], self.context()
        answers = {finding.answer for finding in parts}
        significant = [test for test in self.of("baseline", *PARTS) if test.is_significant]
        better: Answer = next((a for a in ("not shown", "no") if a in answers), "not measured")
        if "yes" in answers:
            better = "yes" if all(test.gain.value > 0 for test in significant) else "not shown"
        elif significant and all(test.gain.value < 0 for test in significant):
            better = "no"
        is_reason, conclusion = self._reason(significant) if "yes" in answers else (None, context.evidence)
        if self.system.unequal:
            conclusion = f"{self.system.name} is not compared with {self.baseline.name}. {conclusion}"
        findings = [*parts, context, *self._probabilities()]
        return SystemVerdict(self.system.name, better, context.answer, is_reason, conclusion, findings)

    def part(self, part: str) -> Finding:
        """Whether it beats the baseline: on some figure, without losing on another."""
        key, tests = "better" if part == "quality" else part, self.of("baseline", part)
        question = f"{PARTS[part]}: does it score higher than {self.baseline.name}?"
        if not tests:
            return Finding(key, question, "not measured", _NEEDS[part])
        figures = {test.figure.heading.lower(): test.gain for test in tests}
        ahead, behind = ([t for t in tests if t.is_significant and t.gain.value * sign > 0] for sign in (1, -1))
        if ahead and behind:
            evidence = f"{self._claim('higher')}: {amounts(ahead)}; but lower: {amounts(behind)}."
            return Finding(key, question, "not shown", evidence, figures)
        if ahead or behind:
            evidence = f"{self._claim('higher' if ahead else 'lower')}: {amounts(ahead or behind)}."
            evidence += shifted_prior(ahead, self.baseline.name)
            return Finding(key, question, "yes" if ahead else "no", evidence, figures)
        best = _most_promising(tests)
        evidence = f"No difference between {self.system.name} and {self.baseline.name} is shown: {amounts([best])}."
        if best.answer == "no":
            return Finding(key, question, "no", f"{evidence}{corrected(best)} {ruled_out(tests)}", figures)
        return Finding(key, question, "not shown", f"{evidence} {power(best)}", figures, best.needed)

    def _claim(self, direction: str) -> str:
        """Two seeds of one method often differ significantly, so single runs allow no claim about methods."""
        name, baseline = self.system.name, self.baseline.name
        if self.system.runs == self.baseline.runs == 1:
            return f"This output of {name} scores {direction} than that of {baseline}"
        return f"{name} is {'better' if direction == 'higher' else 'worse'} than {baseline}"

    def context(self) -> Finding:
        """Whether its output is better with the true context than with either control."""
        system, tests = self.system, self.of("controls", *PARTS)
        answer, evidence, needed = self._weigh_controls(tests)
        if 0 < system.fallen_back < system.runs:
            evidence += f" In {system.fallen_back} of its {system.runs} runs, all outputs {_FALLBACK}."
        if system.controls.get("none") == self.baseline.name and tests:
            evidence += f" {self.baseline.name} is taken for its output without context; --no-context names another."
        figures = {f"{t.figure.heading.lower()}, {kind}": gain for t in tests for kind, gain in t.gains.items()}
        return Finding("context", "Is its output better with the true context?", answer, evidence, figures, needed)

    def _weigh_controls(self, tests: Sequence[Comparison]) -> tuple[Answer, str, int | None]:
        system, name = self.system, self.system.subject
        if system.fallen_back == system.runs:
            return "no", f"All outputs of {name} {_FALLBACK}.", None
        if not system.reads_context:
            return "no", f"{name} reads no context.", None
        if not system.controls:
            return "not measured", f"Whether {name} uses context is not known; `ctx-fairseq audit` finds out.", None
        if system.is_mostly_empty:
            return "not shown", f"{name} gave no usable translation for most lines; mend that first.", None
        if system.same_without_context:
            same = f"{name} writes the same with context as without, on all {system.same_without_context:,} lines."
            return "no", same + self._disturbance(tests), None
        if not tests:
            return "not shown", f"Nothing could be measured on {name}; give it a --reference or a --set.", None
        best = _most_promising(tests)
        if best.answer == "no":
            standing = "is worse with the true context" if best.is_significant else "gains nothing from true context"
            return "no", f"{name} {standing}. {ruled_out(tests)}{self._disturbance(tests)}", None
        if len(system.controls) < 2:
            flag = "--no-context" if "shuffled" in system.controls else "--shuffled"
            return "not shown", f"{name} has {amounts([best])}, but one control cannot tell; add {flag}.", None
        if best.answer == "not shown":
            evidence = f"{name} is not shown to beat both controls. The nearest is {amounts([best])}. {power(best)}"
            return "not shown", evidence, best.needed
        cxmi = next((test for test in self.tests if test.figure is CXMI), None)
        if system.controls["none"] == self.baseline.name and cxmi and cxmi.answer == "no":
            return "not shown", f"Wrong context harms {name}, but by CXMI the true one does not help it.", None
        return "yes", f"{name} is better with the true context than with both controls: {amounts([best])}.", None

    def _disturbance(self, tests: Sequence[Comparison]) -> str:
        """A description, not a finding of its own, so it needs a margin that chance alone hardly gives."""
        losses = [(t.gains["shuffled"], t) for t in tests if "shuffled" in t.gains]
        is_disturbed = any(gain.value > 0 and gain.p * test.tests < 0.001 for gain, test in losses)
        return " Another document's context merely disturbs it." * is_disturbed

    def against_controls(self, part: str, said: str) -> str:
        """One part's figures, for a system that has no baseline. Those that are ``said`` already are not repeated."""
        if not (tests := self.of("controls", part)):
            return f"{PARTS[part]}: not measured. {_NEEDS[part]}"
        if found := [test for test in tests if test.is_significant]:
            found_text = "better, as above" if amounts(found) in said else amounts(found)
            return f"{PARTS[part]}: {found_text}.{shifted_prior(found, self.system.controls.get('none', ''))}"
        nearest = amounts([_most_promising(tests)])
        is_news = nearest not in said and not self.system.same_without_context
        return f"{PARTS[part]}: no effect of context is shown." + f" The nearest is {nearest}." * is_news

    def _reason(self, significant: Sequence[Comparison]) -> tuple[Answer, str]:
        """Whether context explains the gain. One that mostly survives another document's context has another cause."""
        gain_of = f"the lead of {self.system.name} over {self.baseline.name}"
        helps = self.context().answer
        if not self.system.reads_context or self.system.fallen_back == self.system.runs:
            return "no", f"Context is not the reason for {gain_of}."
        pairs = [
            (lead, own)
            for lead in significant
            for own in self.of("controls", *PARTS)
            if own.figure is lead.figure and lead.gain.value > 0 and "shuffled" in own.gains
        ]
        if not pairs:
            return "not measured", f"Whether context is the reason for {gain_of} is not known."
        lead, own = max(pairs, key=lambda pair: (pair[1].answer == "yes", pair[1].gain.value / pair[0].gain.value))
        gain, loss = lead.gain.value, own.gains["shuffled"]
        stay = max(gain - loss.value, 0)
        kept = f"on {lead.figure.label}, {stay:.1f} of its {gain:.1f} points stay with shuffled context"
        is_shown = helps == own.answer == "yes"
        if loss.high < gain / 2:
            return "no", f"Context is {'only a small part of' if is_shown else 'not'} the reason for {gain_of}: {kept}."
        if is_shown:
            return "yes", f"Context is {'part of ' * (loss.value < gain / 2)}the reason for {gain_of}: {kept}."
        return "not shown", f"Context is not shown to be the reason for {gain_of}: {kept}."

    def _probabilities(self) -> list[Finding]:
        system, findings = self.system, []
        for test in (test for test in self.tests if test.figure.part == "ranking"):
            if test.figure is CXMI:
                shuffled, none = test.gains["shuffled"], test.gains["none"]
                evidence = (
                    f"{system.subject} has a CXMI of {shuffled.value:+.4f} nats per token against shuffled context "
                    f"({shuffled.low:+.4f} to {shuffled.high:+.4f}), and {none.value:+.4f} against none."
                    + " The runs disagree on the direction." * (not (shuffled.runs_agree and none.runs_agree))
                    + f" That is from {system.cxmi_runs} of its {system.runs} runs." * (system.cxmi_runs < system.runs)
                )
                question = "Is the reference likelier with the true context?"
                findings.append(Finding("cxmi", question, test.answer, evidence, test.gains))
                continue
            (rival,), runs = test.gains, test.figure.runs[system.name]
            is_single = test.rival == "baseline" and runs.sd is None and test.figure.runs[rival].sd is None
            evidence = (
                f"{f'This run of {system.name}' if is_single else system.subject} ranks the right translation first in "
                f"{runs.mean:.1f}% of the {test.figure.count:,} items of {test.figure.label}, against "
                f"{runs.mean - test.gain.value:.1f}% for {rival} ({p_text(test.p)}"
                + ("; not significant after correction)." if not test.is_significant else ").")
            )
            question = f"Does it rank better than {rival} on {test.figure.label}?"
            findings.append(Finding("contrastive", question, test.answer, evidence, {"accuracy": test.gain}))
        return findings


def _most_promising(tests: Sequence[Comparison]) -> Comparison:
    """The clearest gain; or if none is significant, the clearest of those that are still open."""
    order = {"yes": 2, "not shown": 1}
    return max(tests, key=lambda test: (order.get(test.answer, 0), test.gain.value / (test.detectable or 1)))


def _caveats(systems: Sequence[Evidence], verdicts: Sequence[SystemVerdict]) -> list[str]:
    baseline, *others = systems
    caveats = [
        f"There is no verdict on {s.name} against {baseline.name}, as their training is unequal: "
        f"{s.name} had {s.unequal[0]}, and {baseline.name} {s.unequal[1]}."
        for s in others
        if s.unequal
    ]
    if caveats:
        advice = "A recipe with --baseline trains such a baseline, and --overwrite lets it replace this one."
        if all(s.unequal[1].updates * TOLERANCE < 1 for s in others if s.unequal):
            advice += " With so few updates it may miss that mark, so train for longer."
        needs = f"A verdict needs the same target tokens, within {TOLERANCE:.0%}, in batches of the same size."
        caveats.append(f"{needs} {advice}")
    compared = [s for s in systems if not s.unequal]
    single = [s.name for s in compared if s.runs == 1]
    if not compared[1:]:
        alone = f"{baseline.name} is the only system, so there is no baseline to compare it with."
        return caveats or [alone] * (not baseline.controls)
    if len(single) == len(compared) and any(s.is_trained_here for s in compared):
        caveats.append(
            "Each system has one run, so the variance between seeds is unknown. This says nothing about the methods. "
            "To compare those, train with several seeds: a recipe takes --seeds, and --system groups runs."
        )
    elif single and len(single) < len(compared):
        caveats.append(f"With one run of {listed(single)}, seed variance is unknown there; the other runs stand in.")
    elif not single:
        counts = " or ".join(map(str, sorted({s.runs for s in compared})))
        caveats.append(f"This counts the variance between runs ({counts} of each system).")
    if all(verdict.context_helps == "not measured" for verdict in verdicts):
        caveats.append("Whether context is the reason for a difference is not known; `ctx-fairseq audit` finds out.")
    return caveats
