"""An import hook, asked only after Python has found no such module, that serves a moved module at its old path."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

_LISTS = {  # a package, and the module that lists its old submodules
    "ctx_preprocessing": "ctx_preprocessing._released.top",
    "ctx_fairseq.analysis": "ctx_fairseq._released.analysis",
    "ctx_fairseq.generation": "ctx_fairseq._released.generation",
    "ctx_fairseq.tasks": "ctx_fairseq._released.tasks",
}


class MovedModules:
    """The old name gets the very module that the new name does, so classes and patches are shared."""

    @classmethod
    def install(cls) -> None:
        if cls not in sys.meta_path:
            sys.meta_path.append(cls)

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, old_name = name.rpartition(".")
        if package not in _LISTS:
            return None
        moved = getattr(importlib.import_module(_LISTS[package]), old_name, None)
        return ModuleSpec(name, cls, loader_state=moved) if isinstance(moved, ModuleType) else None  # type: ignore[arg-type]

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(placeholder: ModuleType) -> None:
        assert placeholder.__spec__
        sys.modules[placeholder.__name__] = placeholder.__spec__.loader_state
