"""Reads and writes the operands of an arithmetic instruction, from the ISA manuals' encodings."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

EXEC, LITERAL, FIRST_VGPR = 126, 255, 256
FLOAT_CONSTANTS = range(240, 249)
# By SDWA's number for it, where a part of a register begins, and its width.
PARTS = [(0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32)]


@dataclass
class Operand:
    code: int
    shift: int = 0
    width: int = 32
    extends_sign: bool = False
    absolute: bool = False
    negated: bool = False


@dataclass
class Operands:
    """Those of an instruction, or of one half of a packed one."""

    target: Operand
    sources: list[Operand] = field(default_factory=list)
    literal: int = 0
    clamps: bool = False
    # Whether the rest of the target's register stays as it is.
    preserves: bool = True

    def read(self, wave: Any, index: int, kind: str) -> Array:
        """`kind` is a type as instructions name it, such as `f16` or `i32`."""
        source, bits = self.sources[index], int(kind[1:])
        raw = self._bits(wave, source.code, kind)
        if bits < 64:
            raw = raw >> source.shift & (1 << source.width) - 1
            if source.extends_sign:
                sign = 1 << source.width - 1
                raw = (raw ^ sign) - sign
        if source.absolute:
            raw = raw & (1 << bits - 1) - 1
        if source.negated:
            raw = raw ^ 1 << bits - 1
        return np.asarray(raw.astype(f"u{bits // 8}").view(dtype(kind)))

    def write(self, wave: Any, values: Array) -> None:
        target, size = self.target, values.dtype.itemsize
        raw = values.view(f"u{size}").astype(np.uint64)
        for half in range(max(size // 4, 1)):
            mask = (1 << target.width) - 1 << target.shift
            word = (raw >> 32 * half << target.shift & mask).astype(np.uint32)
            if target.code < FIRST_VGPR:
                wave._sgprs[target.code + half] = int(word[0])
                continue
            row = wave._vgprs[target.code - FIRST_VGPR + half]
            kept = row & np.uint32(~mask & 0xFFFFFFFF) if self.preserves else 0
            np.copyto(row, word | kept, where=active(wave))

    def _bits(self, wave: Any, code: int, kind: str) -> Array:
        is_wide = kind.endswith("64")
        if code >= FIRST_VGPR:
            rows = wave._vgprs[code - FIRST_VGPR :][:2].astype(np.uint64)
            return np.asarray(rows[0] | rows[1] << 32 if is_wide else rows[0])
        word = self.literal if code == LITERAL else wave._sgprs[code]
        if code in FLOAT_CONSTANTS and kind[0] == "f":
            number = np.uint32(word).view(np.float32).astype(dtype(kind))
            word = int(number.view(f"u{number.itemsize}"))
        elif is_wide and code == LITERAL:
            word <<= 32 if kind == "f64" else 0
        elif is_wide:
            high = wave._sgprs[code + 1] if code < 128 else -(word >> 31) & 0xFFFFFFFF
            word |= high << 32
        return np.full(len(wave._lanes), word, np.uint64)


def dtype(kind: str) -> Any:
    return np.dtype(f"{kind[0].replace('b', 'u')}{int(kind[1:]) // 8}")


def active(wave: Any) -> Array:
    return np.asarray(np.uint64(wave._read_pair(EXEC)) >> wave._lanes & 1 != 0)


def decode(form: str, code: bytes, isa: str, kinds: list[str]) -> list[Operands]:
    """`form` is the emulator's name of the encoding, and `kinds` has the target's type first."""
    first, second, third = (int(word) for word in np.frombuffer(code, np.uint32, 3))
    is_half = [kind.endswith("16") for kind in kinds] + [False] * 3

    def bit(word: int, position: int) -> bool:
        return bool(word >> position & 1)

    def part(code: int, is_half: bool, is_high: bool) -> Operand:
        return Operand(code, 16 * is_high, 16) if is_half else Operand(code)

    if form.startswith("SOP"):
        sources = [Operand(first & 255), Operand(first >> 8 & 255)]
        return [Operands(Operand(first >> 16 & 127), sources, second)]
    if form.startswith("VOP3"):
        is_packed, found = form.startswith("VOP3P"), []
        low = (first >> 11 & (7 if is_packed else 15), second >> 29)
        high = (second >> 27 & 3 | first >> 12 & 4 | 8, first >> 8 & 7)
        for halves, negated in [low, high] if is_packed else [low]:
            sources = [
                part(second >> 9 * i & 511, is_half[i + 1], bit(halves, i))
                for i in range(3)
            ]
            for index, source in enumerate(sources):
                source.absolute = not is_packed and bit(first, 8 + index)
                source.negated = bit(negated, index)
            target = part(FIRST_VGPR + (first & 255), is_half[0], bit(halves, 3))
            # Before RDNA, what has a short encoding too clears the high half.
            preserves = isa != "cdna" or is_packed or first >> 16 & 1023 >= 0x1C0
            found.append(Operands(target, sources, third, bit(first, 15), preserves))
        return found
    codes = [
        FIRST_VGPR + (first >> 17 & 255),
        first & 511,
        FIRST_VGPR + (first >> 9 & 255),
    ]
    if "SDWA" in form:
        sources = []
        for number, fields in (
            (second & 255, second >> 16),
            (first >> 9 & 255, second >> 24),
        ):
            register = number + (0 if bit(fields, 7) else FIRST_VGPR)
            shift, width = PARTS[min(fields & 7, 6)]
            modifiers = bit(fields, 3), bit(fields, 5), bit(fields, 4)
            sources.append(Operand(register, shift, width, *modifiers))
        target = Operand(codes[0], *PARTS[second >> 8 & 7])
        return [Operands(target, sources, 0, bit(second, 13), second >> 11 & 3 == 2)]
    # On RDNA, the top bit of a 16-bit operand's register picks the half.
    highs = [
        isa != "cdna" and is_half[i] and codes[i] >= FIRST_VGPR + 128 for i in range(3)
    ]
    target, *sources = (
        part(codes[i] - 128 * highs[i], is_half[i], highs[i]) for i in range(3)
    )
    return [Operands(target, sources, second, preserves=isa != "cdna")]
