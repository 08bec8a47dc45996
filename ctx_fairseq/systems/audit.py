"""`audit`: does a system use its context, and does that reach its output?"""

import hashlib
import json
import logging
import os
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from ctx_fairseq.analysis.audit.asking import Asker
from ctx_fairseq.analysis.audit.folder import AuditFolder, AuditRecord, write_lines
from ctx_fairseq.analysis.audit.journal import Journal
from ctx_fairseq.analysis.audit.plan import TARGET_CONTEXTS, Plan
from ctx_fairseq.analysis.audit.system import DEFAULT_WINDOW, System
from ctx_fairseq.analysis.context_use.contrastive import score_set
from ctx_fairseq.analysis.context_use.controls import CONDITIONS
from ctx_fairseq.analysis.context_use.cxmi import cxmi
from ctx_fairseq.analysis.discourse import address
from ctx_fairseq.analysis.discourse.judging import NEEDS_TARGET_CONTEXT, Judge
from ctx_fairseq.analysis.evaluation import Evaluation
from ctx_fairseq.analysis.inputs.set_outputs import antecedents_path
from ctx_fairseq.analysis.quality.pronoun_rules import rules_for
from ctx_fairseq.data.windows import Window
from ctx_fairseq.reporting.page import report
from ctx_preprocessing.documents import Text
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath
from ctx_preprocessing.languages import base_language

from .audit_inputs import AuditInputs
from .evaluate import SetFiles, evaluate
from .load import load_system

logger = logging.getLogger(__name__)


def audit(
    system: System | StrPath,
    output: StrPath,
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    source: Text | None = None,
    reference: Text | Sequence[Text] | None = None,
    sets: Sequence[SetFiles] = (),
    context: str | None = None,
    target_context: str = "own",
    limit: int | None = None,
    seed: int = 1,
    probabilities: bool = True,
    pronoun_rules: Sequence[StrPath] = (),
    address_rules: StrPath | None = None,
    encoding: str = "utf-8",
    overwrite: bool = False,
    dry_run: bool = False,
    **options: Any,
) -> Evaluation | None:
    """Have a system translate the same lines with their true context, with none, and with another document's.

    The result is that of `evaluate`, for the systems "true", "none" and "shuffled".

    Args:
        system: What `load_system` takes, with its ``options``; or any object with a method ``translate(windows)``.
        output: The folder for the answers, the outputs and ``report.html``. The same call resumes from it.
        source_lang: Such as "en", unless the system knows its own.
        target_lang: Such as "de".
        source: Documents to translate: a path, a list of lines or `Documents`.
        reference: Their translation, or a list of several. Without one, only consistency is measured.
        sets: Test sets. Each is a path, or a tuple of a published set's JSON and the files with its context.
        context: The window, as N+M. By default that is a checkpoint's own, and 5+5 for other systems.
        target_context: The translations of the earlier lines: the system's "own", the "reference", or "none".
        limit: Take only so many lines of the documents, and so many items of each set.
        seed: Of the shuffled context.
        probabilities: Add CXMI and contrastive accuracy, if the system can score.
        pronoun_rules: Files of rules, in place of the built-in ones.
        address_rules: A file with the forms of address, likewise.
        encoding: Of the text files.
        overwrite: Delete the answers of another system in the folder.
        dry_run: Only say how many requests there would be, and return None.
    """
    if target_context not in TARGET_CONTEXTS:
        raise InputError(f"--target-context {target_context}: choose {', '.join(TARGET_CONTEXTS)}")
    inputs = AuditInputs.read(source, reference, sets, limit, encoding)
    if isinstance(system, str | os.PathLike):
        system = load_system(system, source_lang, target_lang, context=context, **options)
    elif options:
        raise TypeError(f"audit passes {min(options)} to load_system, but this system is loaded already")
    elif context:
        options = {"window": Window.parse(context)}
    languages = getattr(system, "source_lang", source_lang), getattr(system, "target_lang", target_lang)
    if not (languages[0] and languages[1]):
        raise InputError("name the system's languages, with source_lang and target_lang")
    rules_for(languages[0], languages[1], pronoun_rules, inputs.text and inputs.text.lines)  # fails before any cost
    address.address_rules(languages[1], address_rules)

    plan = Plan(options.get("window") or getattr(system, "window", DEFAULT_WINDOW), target_context, seed)
    identity = json.loads(json.dumps(getattr(system, "identity", {"class": type(system).__qualname__})))
    record = AuditRecord(identity, "-".join(str(code).replace("-", "_") for code in languages), str(plan.window))
    work = _Audit(system, inputs, plan, AuditFolder(output), record)
    is_resumed = work.folder.resumed(record, overwrite)
    if dry_run:
        work.asker(work.folder.journal if is_resumed else Path(os.devnull))
        return None
    work.folder.path.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(work.folder.path / ".lock", timeout=0):
            work.translate(is_resumed)
            work.score(probabilities and hasattr(system, "score"))
            work.folder.write_record(msgspec.structs.replace(record, is_finished=True))
            result = evaluate({}, audits={"true": output}, pronoun_rules=pronoun_rules, address_rules=address_rules)
            write_lines(work.folder.result, [json.dumps(result.to_json(), indent=1)])
            title = f"Audit of {identity.get('model') or work.folder.path.resolve().name}"
            write_lines(work.folder.report, [report(result, title=title)])
    except Timeout:
        raise InputError(f"{output}: another audit is at work there; wait for it, or name another folder") from None
    return result


class _Audit:
    """The steps that fill the folder."""

    def __init__(self, system: Any, inputs: AuditInputs, plan: Plan, folder: AuditFolder, record: AuditRecord) -> None:
        self.system, self.inputs, self.plan, self.folder, self.record = system, inputs, plan, folder, record
        if plan.target_context == "reference":
            inputs.require_target_context(plan.window)
        self.requests: dict[str | None, dict[str, list[int]]] = {}  # by set, or None for the documents; by condition
        self.antecedents: dict[str, list[int | None]] = {}
        if inputs.text:
            self.requests[None] = plan.add_documents(inputs.text, inputs.references[0] if inputs.references else ())
        for name, test_set in inputs.sets.items():
            self.requests[name], self.antecedents[name] = plan.add_items(name, test_set.items)
            if plan.target_context != "reference" and Judge(test_set.items, "en").twins():
                logger.warning("%s: %s", name, NEEDS_TARGET_CONTEXT)
        if plan.window.has_context and all(its["true"] == its["none"] for its in self.requests.values()):
            raise InputError("no line has any context; a blank line ends a document, so put none between its lines")

    def asker(self, journal: Path) -> Asker:
        asker = Asker(self.system, self.plan, Journal(journal), base_language(self.record.pair.split("-")[1]) == "en")
        lines, kept = sum(len(its["true"]) for its in self.requests.values()), len(asker.texts)
        count = f"at most {asker.unanswered:,} requests" if asker.unanswered else "no requests"
        print(f"{lines:,} lines, each under 3 conditions: {count} to send", end="", file=sys.stderr)
        earlier = f", and {kept:,} answers are kept from before; if the system has changed, name another folder"
        print(earlier * bool(kept) + ".", file=sys.stderr)
        return asker

    def translate(self, is_resumed: bool) -> None:
        folder, record, text = self.folder, self.record, self.inputs.text
        if is_resumed:
            record.scored = folder.read_record().scored
        else:
            folder.journal.unlink(missing_ok=True)
        folder.write_record(record)
        for outdated in (folder.report, folder.result):
            outdated.unlink(missing_ok=True)
        asker = self.asker(folder.journal)
        asker.ask(text, self.requests.get(None, {}).get("true", ()))

        problems = {condition: Counter[str]() for condition in CONDITIONS}
        for name, requests in self.requests.items():
            for condition, numbers in requests.items():
                answers, path = asker.answers(numbers), folder.outputs(condition, name)
                problems[condition].update(answer.problem for answer in answers if answer.problem)
                lines = [answer.text for answer in answers]
                write_lines(path, lines if name else self.inputs.laid_out(lines))
                antecedents_path(path).unlink(missing_ok=True)
                if name and any(number is not None for number in self.antecedents[name]):
                    earlier = ("" if number is None else asker.texts[number] for number in self.antecedents[name])
                    write_lines(antecedents_path(path), earlier)
        for name, test_set in self.inputs.sets.items():
            write_lines(folder.items(name), (item.to_json_line() for item in test_set.items))
        if text:
            record.references = len(self.inputs.references)
            paths = folder.source, *folder.references(record.references)
            for path, lines in zip(paths, (text.lines, *self.inputs.references), strict=True):
                write_lines(path, self.inputs.laid_out(text.of_units(lines)))
            write_lines(folder.source.with_suffix(".speakers"), self.inputs.laid_out(text.speakers or [""] * len(text)))
        record.sets, record.problems = list(self.inputs.sets), {name: dict(its) for name, its in problems.items()}

    def score(self, can_score: bool) -> None:
        """CXMI on the documents, and the ranking of each set with wrong translations, unless the folder has them."""
        inputs, folder, jobs = self.inputs, self.folder, dict[Path, tuple[object, Callable[[], Any]]]()
        if can_score and inputs.text and inputs.references and self.plan.window.has_context:
            texts, seed = (inputs.text, inputs.references[0]), self.plan.seed
            jobs[folder.cxmi] = (texts, seed), partial(cxmi, self.system, *texts, seed=seed)
        for name, test_set in inputs.sets.items():
            if can_score and test_set.has_wrong_translations:
                jobs[folder.ranking(name)] = test_set, partial(score_set, self.system, replace(test_set, name=name))
        earlier, self.record.scored = self.record.scored, {}
        for path, (what, measure) in jobs.items():
            key = path.relative_to(folder.path).as_posix()
            digest = hashlib.sha256(ascii((what, self.plan.window)).encode()).hexdigest()
            try:
                if earlier.get(key) != digest or not path.exists():
                    print(f"Scoring for {path}; --no-probabilities skips that.", file=sys.stderr)
                    write_lines(path, [json.dumps(measure().to_json(), separators=(",", ":"))])
                self.record.scored[key] = digest
            except InputError as error:
                logger.warning("%s is left out, and the verdict does not need it: %s", path.name, error)
