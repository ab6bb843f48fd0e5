"""Replaces attributes of a runtime's modules and classes, and puts them back."""

from typing import Any

_INHERITED = object()


class Patches:
    def __init__(self) -> None:
        self._saved: list[tuple[object, str, Any]] = []

    def set(self, owner: object, name: str, value: Any) -> None:
        self._saved.append((owner, name, vars(owner).get(name, _INHERITED)))
        setattr(owner, name, value)

    def undo(self) -> None:
        while self._saved:
            owner, name, value = self._saved.pop()
            if value is _INHERITED:
                delattr(owner, name)
            else:
                setattr(owner, name, value)
