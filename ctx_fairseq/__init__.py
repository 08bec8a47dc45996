"""Machine translation with context (Tiedemann and Scherrer, 2017), as a fairseq plugin.

Importing this package loads neither torch nor fairseq. The task, model and criterion are registered as soon as
fairseq is imported, before or after.
"""

import importlib
from typing import TYPE_CHECKING, Any

from . import compat

if TYPE_CHECKING:
    from ctx_fairseq.analysis.attention.figures3_6_heatmaps import heatmap
    from ctx_fairseq.analysis.attention.tables2_3_5_6_7_word_attention import attention
    from ctx_fairseq.analysis.context_use.contrastive import contrastive
    from ctx_fairseq.analysis.context_use.cxmi import cxmi
    from ctx_fairseq.data.dump import read_dump
    from ctx_fairseq.data.preparation import prepare
    from ctx_fairseq.data.text_windows import TextWindow
    from ctx_fairseq.data.windows import Window
    from ctx_fairseq.experiment.experiment import Experiment
    from ctx_fairseq.experiment.marking import focus
    from ctx_fairseq.plugin.model_files import average, export_model, import_model
    from ctx_fairseq.reporting.page import report
    from ctx_fairseq.systems.audit import audit
    from ctx_fairseq.systems.evaluate import evaluate
    from ctx_fairseq.systems.load import load_system
    from ctx_fairseq.systems.translator import Translator
    from ctx_preprocessing.documents import Documents
    from ctx_preprocessing.errors import InputError
    from ctx_preprocessing.subtitles import Subtitles

__version__ = "0.1.0"

# The public names. Each is imported from its module when it is first used.
_PUBLIC = {
    "Documents": "ctx_preprocessing.documents",
    "Experiment": ".experiment.experiment",
    "InputError": "ctx_preprocessing.errors",
    "Subtitles": "ctx_preprocessing.subtitles",
    "TextWindow": ".data.text_windows",
    "Translator": ".systems.translator",
    "Window": ".data.windows",
    "attention": ".analysis.attention.tables2_3_5_6_7_word_attention",
    "audit": ".systems.audit",
    "average": ".plugin.model_files",
    "contrastive": ".analysis.context_use.contrastive",
    "cxmi": ".analysis.context_use.cxmi",
    "evaluate": ".systems.evaluate",
    "export_model": ".plugin.model_files",
    "focus": ".experiment.marking",
    "heatmap": ".analysis.attention.figures3_6_heatmaps",
    "import_model": ".plugin.model_files",
    "load_system": ".systems.load",
    "prepare": ".data.preparation",
    "read_dump": ".data.dump",
    "report": ".reporting.page",
}
__all__ = ["register", *_PUBLIC]


def register() -> None:
    """Register the task, the models and the criterion, and start `compat`'s safeguards. It may be called again."""
    compat.import_fairseq_quietly()
    _register_plugin()
    compat.activate()


def _register_plugin() -> None:
    for module in ("models.lstm.model", "models.pretrained.model", "plugin.criterion", "plugin.task"):
        importlib.import_module(f"{__name__}.{module}")


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if _PUBLIC[name].startswith((".systems.translator", ".plugin")):
        register()
    return getattr(importlib.import_module(_PUBLIC[name], __name__), name)


def __dir__() -> list[str]:
    return sorted(__all__)


compat.install(_register_plugin)
