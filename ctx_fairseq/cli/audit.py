"""``ctx-fairseq audit``: whether any translator uses its context."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from ctx_fairseq.analysis.audit.folder import AuditFolder
from ctx_fairseq.analysis.audit.plan import TARGET_CONTEXTS
from ctx_fairseq.systems.audit import audit

from . import flags
from .analysis_flags import (
    add_address_argument,
    add_corpus_arguments,
    add_format_arguments,
    add_rules_argument,
    add_set_arguments,
    add_table_argument,
    at_least,
    render_evaluation,
)


def add_audit_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog, add = "Run the same command again to resume; no request is sent twice.", parser.add_argument
    text = "a checkpoint; a Hugging Face model's name or folder; cmd:COMMAND, which reads a JSON request a line and "
    add("system", metavar="SYSTEM", help=text + "writes a line for each; or openai:MODEL, with --base-url")
    add("-s", "--source-lang", metavar="LANG", help="such as en; a checkpoint knows its own")
    add("-t", "--target-lang", metavar="LANG", help="such as de")
    add("-o", "--output", metavar="FOLDER", required=True, help="for the answers, the outputs and report.html")
    add_corpus_arguments(parser, several_references=True)
    add_set_arguments(parser, "a test set, such as ContraPro or ctxpro; may be repeated")
    text = "only the first N lines, and N items of each set: the first, or a sample if it is sorted by class"
    add("--limit", metavar="N", type=at_least(2), help=text)
    add("--context", metavar="N+M", help="the window (default: a checkpoint's own; for other systems 5+5)")
    text = "the translations of the earlier lines that the system gets (default: own)"
    add("--target-context", dest="earlier", choices=TARGET_CONTEXTS, default="own", help=text)
    add("--seed", type=int, default=1, help="of the shuffled context (default: %(default)s)")
    add("--no-probabilities", action="store_true", help="skip CXMI and the ranking, which the verdict does not need")
    add_rules_argument(parser)
    add_address_argument(parser)
    add("--dry-run", action="store_true", help="only say how many requests there would be")
    add("--overwrite", action="store_true", help="delete the answers of another system in FOLDER")
    add_table_argument(parser)
    add_format_arguments(parser)

    add = parser.add_argument_group("a chat model, a command or an endpoint").add_argument
    text = "the message, with {source}, {source_context}, and at will {target_context}, {source_lang}, {target_lang}"
    add("--prompt", metavar="FILE", help=text)
    add("--base-url", metavar="URL", help="of the endpoint; its key is read from OPENAI_API_KEY")
    text = """fields for each request's body, as in '{"temperature": null}', where null drops one"""
    add("--request", metavar="JSON", type=json_object, help=text)
    add("--parallel", metavar="N", type=at_least(1), help="requests to the endpoint in flight (default: 8)")
    text = "to wait for an answer (default: 60 for a command, 600 for an endpoint)"
    add("--timeout", metavar="SECONDS", type=seconds, help=text)

    group = parser.add_argument_group("a checkpoint or an encoder-decoder")
    flags.add_hardware_arguments(group)
    group.add_argument("--plain", action="store_true", help="change nothing in the model's answers; see translate")
    flags.add_search_arguments(parser, without=["target_context"])


def json_object(text: str) -> dict[str, Any]:
    return {**json.loads(text)}


def seconds(text: str) -> float:
    if not 0 < float(text) < 1e6:
        raise argparse.ArgumentTypeError("must be above 0")
    return float(text)


def run_audit(args: argparse.Namespace) -> None:
    options = flags.given(args, "prompt", "base_url", "request", "parallel", "timeout", "plain")
    options |= flags.given(args, "cpu", "precision", "max_tokens", "batch_size") | flags.search_flags(args)
    options = {name: value for name, value in options.items() if value is not False and value != "auto"}
    options |= flags.given(args, "source_lang", "target_lang", "source", "sets", "context", "limit", "seed")
    options |= flags.given(args, "pronoun_rules", "address_rules", "encoding", "overwrite", "dry_run")
    options |= {"reference": args.reference and list(map(Path, args.reference)), "target_context": args.earlier}
    if result := audit(args.system, args.output, probabilities=not args.no_probabilities, **options):
        print(f"Report: {AuditFolder(args.output).report}", file=sys.stderr)
        print(render_evaluation(result, args.format, args.table), end="")
