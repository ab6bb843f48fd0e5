"""Imports a runtime's plug-in as soon as the program has imported that runtime.

`wavesmith.pth` runs this at the start of Python if WAVESMITH_TRITON or WAVESMITH_TINYGRAD is set.
It stands outside the package, and imports nothing that Python has not loaded by then.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


def is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true", "yes", "on")


class _Finder:
    def find_spec(self, name: str, *arguments: "Any") -> "ModuleSpec | None":
        if name not in ("triton", "tinygrad") or not is_set(
            f"WAVESMITH_{name.upper()}"
        ):
            return None
        others = (each for each in sys.meta_path if not isinstance(each, _Finder))
        specs = (
            each.find_spec(name, *arguments)
            for each in others
            if hasattr(each, "find_spec")
        )
        spec = next((each for each in specs if each is not None), None)
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: "Any") -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "ModuleType") -> None:
        assert module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        try:
            # It turns itself on.
            __import__(f"wavesmith.{module.__name__}")
        except Exception as error:
            if is_set("WAVESMITH_STRICT"):
                raise
            import warnings

            message = f"Wavesmith stays off for {module.__name__}: {error}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)


def watch() -> None:
    sys.meta_path.insert(0, _Finder())
