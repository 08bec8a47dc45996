"""hydra takes two seconds to compose fairseq's configuration, which would be most of the tests' time.

This composes each choice of task, model and so on once, and sets the flags on a copy. The tests that start fairseq's
programs as processes use hydra as it is.
"""

import copy
import functools

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental import compose as slow_compose
from omegaconf import OmegaConf


def compose(name, overrides, strict):
    choices = tuple(text for text in overrides if "." not in text.partition("=")[0])
    config = copy.deepcopy(_composed(name, choices, strict))
    for override in (_parsed(text) for text in overrides if text not in choices):
        OmegaConf.update(config, override.key_or_group, override.value(), merge=True)
    return config


@functools.cache
def _composed(name, choices, strict):
    return slow_compose(name, overrides=list(choices), strict=strict)


@functools.cache
def _parsed(text):
    return OverridesParser.create().parse_overrides([text])[0]
