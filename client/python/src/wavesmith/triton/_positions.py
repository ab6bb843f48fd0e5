"""Takes files and lines out of a kernel's IR, and gives today's to what was made from another's.

Paths stay escaped as MLIR and LLVM print them, which is the same way.
"""

import re
from typing import Any, TypeAlias

from wavesmith._native import move_positions

Positions: TypeAlias = dict[str, list[int]]
"""Each file with its lines, all in the order of their first mention."""

# Every string is matched, so that no match starts inside one.
_STRING = r'"((?:[^"\\]|\\.)*)"'
_POSITION = re.compile(rf"{_STRING}(?::(\d+)(?=:\d))?")
_NODE = re.compile(r"^!(\d+) = (?:distinct )?!DI.*", re.MULTILINE)
_FILE = re.compile(rf"!DIFile\(filename: {_STRING}, directory: {_STRING}")
_PARENT = re.compile(r"[( ](file|scope): !(\d+)")
_LINE = re.compile(r"(?<=[( ])(line|scopeLine): (\d+)")


def printed(module: Any) -> str:
    """The IR, and then the positions of its loops' arguments, which MLIR does not print."""
    hidden = [str(module)]

    def visit(operation: Any) -> None:
        if operation.get_name() in ("scf.yield", "scf.condition"):
            block = operation.get_block()
            hidden.extend(
                str(block.arg(at).get_loc()) for at in range(block.get_num_arguments())
            )

    module.walk(visit)
    return "\n".join(hidden)


def split(mlir: str) -> tuple[str, Positions]:
    """The IR with numbers for its files and lines, and what they stand for."""
    files: dict[str, tuple[int, dict[int, int]]] = {}

    def number(found: re.Match[str]) -> str:
        if found[2] is None:
            return found[0]
        file, lines = files.setdefault(found[1], (len(files), {0: 0}))
        return f'"{file}":{lines.setdefault(int(found[2]), len(lines))}'

    text = _POSITION.sub(number, mlir)
    return text, {path: list(lines) for path, (_, lines) in files.items()}


class Move:
    """From the positions of one IR to those of another that `split` gives the same text for.

    Its methods raise LookupError or ValueError for a position that the first did not have.
    """

    def __init__(self, old: Positions, new: Positions) -> None:
        self.is_needed = list(old.items()) != list(new.items())
        self._files = {
            path: (new_path, dict(zip(old[path], new[new_path], strict=True)))
            for path, new_path in zip(old, new, strict=True)
        }
        # What LLVM calls the file of a function that has no position.
        self._in_llvm = {"<unknown>": ("<unknown>", {0: 0, 1: 1})} | {
            _as_in_llvm(old): (_as_in_llvm(new), lines)
            for old, (new, lines) in self._files.items()
        }

    def code(self, code: bytes) -> bytes:
        if not self.is_needed:
            return code
        moves = {
            _unescape(old): (_unescape(new), lines)
            for old, (new, lines) in self._in_llvm.items()
        }
        return move_positions(code, moves)

    def mlir(self, text: str) -> str:
        def move(found: re.Match[str]) -> str:
            if found[2] is None or found[1] not in self._files:
                return found[0]
            path, lines = self._files[found[1]]
            return f'"{path}":{lines[int(found[2])]}'

        return _POSITION.sub(move, text)

    def llvm(self, text: str) -> str:
        nodes = {found[1]: found[0] for found in _NODE.finditer(text)}

        def path_of(node: str) -> str | None:
            for _ in nodes:
                if file := _FILE.search(node):
                    return f"{file[2].rstrip('/')}/{file[1]}" if file[2] else file[1]
                parents = dict(_PARENT.findall(node))
                if not parents:
                    break
                node = nodes[parents.get("file") or parents["scope"]]
            return None

        def move(found: re.Match[str]) -> str:
            if (old := path_of(found[0])) is None:
                return found[0]
            path, lines = self._in_llvm[old]
            if not _FILE.search(found[0]):
                return _LINE.sub(lambda it: f"{it[1]}: {lines[int(it[2])]}", found[0])
            folder, slash, name = path.rpartition("/")
            file = f'!DIFile(filename: "{name}", directory: "{folder or slash}"'
            return _FILE.sub(lambda _: file, found[0])

        return _NODE.sub(move, text)


def _as_in_llvm(path: str) -> str:
    """LLVM parts the folder from the name, and so forgets a doubled slash there."""
    return re.sub(r"/+(?=[^/]*$)", "/", path)


def _unescape(path: str) -> bytes:
    def byte(found: re.Match[bytes]) -> bytes:
        return bytes.fromhex(found[1].decode()) if found[1] else found[2]

    return re.sub(rb"\\(?:([0-9A-F]{2})|(.))", byte, path.encode())
