"""hydra and omegaconf take two seconds over fairseq's configuration, which would be most of the tests' time.

`install` gives them shortcuts with the same results. fairseq's installed programs, as tests start them, have none.
"""

import copy
import functools

import fairseq.dataclass.utils
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental import compose as slow_compose
from omegaconf import OmegaConf, ValueNode, _utils, base, basecontainer, dictconfig

_PLAIN = (str, int, float, bool, type(None))
_slow_kind, _slow_get = _utils.get_value_kind, dictconfig.DictConfig._get_impl


def install():
    fairseq.dataclass.utils.compose = _compose
    for module in (_utils, base, basecontainer, dictconfig):
        module.get_value_kind = _value_kind
    dictconfig.DictConfig._get_impl = _get
    base.Metadata.__deepcopy__ = _copy_metadata
    ValueNode._deepcopy_impl = _copy_leaf


def _compose(name, overrides, strict):
    """Compose each choice of task, model and so on once, and set the flags on a copy."""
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


def _is_plain(value):
    """Neither a reference to another flag nor the mark of a missing one."""
    return type(value) in _PLAIN and not (type(value) is str and ("${" in value or value == "???"))


def _value_kind(value, return_match_list=False):
    if not _is_plain(value):
        return _slow_kind(value, return_match_list)
    return (_utils.ValueKind.VALUE, None) if return_match_list else _utils.ValueKind.VALUE


def _get(config, key, default_value):
    content = config.__dict__["_content"]
    node = content.get(key) if type(content) is dict and type(key) is str else None
    if node is not None and default_value is basecontainer.DEFAULT_VALUE_MARKER:
        if type(vars(node).get("_content")) is dict:
            return node
        if _is_plain(vars(node).get("_val", node)):
            return node._val
    return _slow_get(config, key, default_value)


def _copy_metadata(metadata, memo):
    twin = object.__new__(type(metadata))
    vars(twin).update(vars(metadata), flags=dict(metadata.flags), resolver_cache=metadata.resolver_cache.copy())
    return twin


def _copy_leaf(node, twin, memo):
    """The copy refers to the same parent until it gets a new one. omegaconf would copy the whole tree."""
    vars(twin).update(vars(node), _metadata=_copy_metadata(node._metadata, memo))
    if not _is_plain(node._val):
        twin._val = copy.deepcopy(node._val, memo)
