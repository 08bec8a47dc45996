"""``ctx-fairseq contrastive``: accuracy on a published contrastive set, or on one made from a test corpus."""

import argparse
import logging
from contextlib import nullcontext

from ctx_fairseq.analysis.context_use.contrastive import score_set
from ctx_fairseq.analysis.context_use.contrastive_sets import pronoun_set, read_set
from ctx_fairseq.analysis.context_use.scoring import try_longest_units
from ctx_fairseq.analysis.inputs.corpus import read_corpus
from ctx_fairseq.analysis.quality.pronoun_rules import PronounRules
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import write_text

from . import model_flags
from .analysis_flags import add_corpus_arguments, add_format_arguments, add_rules_argument, render
from .paths import refuse_overwriting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    model_flags.add_model_arguments(parser)
    text = "the JSON file of ContraPro, DiscEvalMT or Voita et al.; without it, pronouns are swapped in --reference"
    parser.add_argument("set", metavar="SET", nargs="?", help=text)
    text = "the context files that ContraPro's script writes"
    parser.add_argument("--contrapro-context", metavar=("SRC", "TGT"), nargs=2, help=text)
    add_corpus_arguments(parser)
    add_rules_argument(parser)
    parser.add_argument("--scores", metavar="FILE", help="write the score file that the set's own evaluator reads")
    add_format_arguments(parser)


def run(args: argparse.Namespace) -> None:
    files = [args.set, *(args.contrapro_context or []), args.source, args.reference, *args.pronoun_rules]
    refuse_overwriting([*model_flags.checkpoint_files(args), *files], [args.scores])
    if args.set and not (args.source or args.reference):
        test_set = read_set(args.set, args.contrapro_context, args.encoding)
    elif args.source and args.reference and not (args.set or args.contrapro_context):
        corpus = read_corpus(args.reference, args.source, args.encoding)
        test_set = pronoun_set(corpus, PronounRules(*args.pronoun_rules[:1]))
    else:
        raise InputError("pass either a SET, or both --source and --reference to make one from")
    with write_text(args.scores) if args.scores else nullcontext() as stream:
        model = model_flags.load_translator(args)
        if not args.set:
            try_longest_units(model.score, corpus)
        languages = model.source_lang, model.target_lang
        if test_set.languages not in (None, languages):
            published = "-".join(test_set.languages or ())
            logging.warning("%s is published in %s, but the model is %s-%s", test_set.name, published, *languages)
        result = score_set(model.score, (model.window.source, model.window.target), test_set)
        if stream:
            stream.write(result.score_file())
    print(render(args.format, lambda: [result.table()], result.to_json), end="")
