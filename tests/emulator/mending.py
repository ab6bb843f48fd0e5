"""Stands in for the instructions that the emulator lacks or gets wrong.

Each was found as a mismatch whose machine code is right by the ISA manuals. docs/testing.md lists
them. Signalling NaNs are taken for quiet ones, since the fuzzer makes none.
"""

import ctypes
import functools
import importlib
import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from operands import FIRST_VGPR, Array, Operand, Operands, active, decode, dtype
from run_hsaco import _Step

Effect = Callable[[Any], None]
Meaning = Callable[..., Array]

VCC, M0 = 106, 125

LIBM = ctypes.CDLL("libm.so.6")
for function, real in ((LIBM.fmaf, ctypes.c_float), (LIBM.fma, ctypes.c_double)):
    function.argtypes, function.restype = [real] * 3, real


def name(instruction: Any) -> str:
    if hasattr(instruction, "opx"):
        return f"{instruction.opx.name}+{instruction.opy.name}".lower()
    return str(instruction.op.name).lower()


def mend_pseudo_code() -> None:
    """Of signed 24-bit operands, a 16-bit load's address, and a difference that wraps."""
    for isa in ("cdna", "rdna3", "rdna4"):
        meanings = importlib.import_module(
            f"tinygrad.runtime.autogen.amd.{isa}.str_pcode"
        ).PCODE
        for opcode, text in meanings.items():
            if re.match("GLOBAL_LOAD_(U16|I16|[SU]?SHORT|D16_(HI_)?B16)", opcode.name):
                text = re.sub(
                    r"(MEM\[\w+\])\.([biu])16", r"\1.b32[15 : 0].\g<2>16", text
                )
            if opcode.name == "S_ABSDIFF_I32":
                text = text.replace("S0.i32 - S1.i32", "S0.u32 - S1.u32")
            meanings[opcode] = re.sub(r"(S\d)\.i24", r"((\1.i32 << 8) >> 8)", text)


def step(instruction: Any, code: bytes, isa: str) -> _Step | None:
    form, size = type(instruction).__name__, instruction.size()
    mnemonic = re.sub(r"_e(32|64)$", "", name(instruction))
    found = (
        each(mnemonic, form, code, isa)
        for each in (_indexing, _comparison, _carry, _arithmetic)
    )
    effect = next(filter(None, found), None)
    if not effect:
        return None

    def run(wave: Any) -> None:
        effect(wave)
        wave.skip(size)

    return _Step(run)


def _arithmetic(mnemonic: str, form: str, code: bytes, isa: str) -> Effect | None:
    found = re.fullmatch(r"[sv]_(?:pk_)?(\w+?)((?:_[bfiu](?:16|32|64))+)", mnemonic)
    if (
        not found
        or not form.startswith(("VOP1", "VOP2", "VOP3", "SOP1", "SOP2"))
        or "DPP" in form
    ):
        return None
    operation, kinds = re.sub("_(num|nc)$", "", found[1]), found[2].split("_")[1:]
    if form.startswith("SOP") and not any(kind[0] == "f" for kind in kinds):
        return None
    count, meaning = _meaning(operation, kinds)
    if not meaning or form.startswith("VOP3P") and kinds[0].endswith("32"):
        return None
    kinds = ["b32" if operation == "cvt_pk" else kinds[0]] + [kinds[-1]] * count
    if operation == "ldexp":
        kinds[2] = "i16" if kinds[0] == "f16" else "i32"
    if operation == "alignbit":
        kinds[3] = "u16"
    parts = decode(form, code, isa, kinds)
    if operation == "fmac":
        parts[0].sources[2:] = [parts[0].target]

    def execute(wave: Any) -> None:
        results = []
        with np.errstate(all="ignore"):
            for part in parts:
                inputs = [
                    part.read(wave, index, kind) for index, kind in enumerate(kinds[1:])
                ]
                results.append(_fit(meaning(*inputs), kinds[0], part.clamps))
        for part, result in zip(parts, results, strict=True):
            part.write(wave, result)

    return execute


def _meaning(operation: str, kinds: list[str]) -> tuple[int, Meaning | None]:
    """How many operands it takes, and its exact result."""
    is_float = kinds[-1][0] == "f"
    if bounds := re.fullmatch(
        r"(m(?:in|ax)(?:imum)?)(3|m(?:in|ax)(?:imum)?)?", operation
    ):
        first = functools.partial(_bound, bounds[1])
        second = first if bounds[2] == "3" else functools.partial(_bound, bounds[2])
        return (3, lambda a, b, c: second(first(a, b), c)) if bounds[2] else (2, first)
    if operation == "alignbit":
        return 3, lambda a, b, c: (a.astype(np.uint64) << 32 | b) >> (c & 31)
    if operation == "med3":
        return 3, _median
    if operation == "cvt" and len(kinds) == 2:
        return 1, lambda a: _convert(a, kinds[0])
    if operation == "cvt_pk" and kinds in (["i16", "f32"], ["u16", "f32"]):
        return (
            2,
            lambda a, b: _convert(a, kinds[0]) & 0xFFFF | _convert(b, kinds[0]) << 16,
        )
    if operation in ("add", "sub", "subrev") and (is_float or kinds[0][1:] != "64"):
        left, right = {"add": (1, 1), "sub": (1, -1), "subrev": (-1, 1)}[operation]
        return 2, lambda a, b: left * _widen(a) + right * _widen(b)
    floats: dict[str, tuple[int, Meaning]] = {
        "mul": (2, np.multiply),
        "rndne": (1, np.rint),
        "trunc": (1, np.trunc),
        "floor": (1, np.floor),
        "ceil": (1, np.ceil),
        "ldexp": (2, np.ldexp),
        "fma": (3, _fused),
        "fmac": (3, _fused),
    }
    return floats.get(operation, (0, None)) if is_float else (0, None)


def _widen(values: Array) -> Array:
    return values if values.dtype.kind == "f" else values.astype(np.int64)


def _fit(values: Array, kind: str, clamps: bool) -> Array:
    if clamps and kind[0] == "f":
        values = np.where(values > 0, np.minimum(values, 1), 0)
    elif clamps:
        limits = np.iinfo(dtype(kind))
        values = np.clip(values, limits.min, limits.max)
    return values.astype(dtype(kind))


def _bound(operation: str, a: Array, b: Array) -> Array:
    is_lower = (a < b) | (a == b) & np.signbit(a)
    result = np.where(is_lower == operation.startswith("min"), a, b)
    if_a_is_nan, if_b_is_nan = (a, b) if operation.endswith("imum") else (b, a)
    return np.where(a != a, if_a_is_nan, np.where(b != b, if_b_is_nan, result))


def _median(a: Array, b: Array, c: Array) -> Array:
    low, high = _bound("min", a, b), _bound("max", a, b)
    has_nan = (a != a) | (b != b) | (c != c)
    return np.where(
        has_nan, _bound("min", low, c), _bound("max", low, _bound("min", high, c))
    )


def _convert(values: Array, kind: str) -> Array:
    if kind[0] == "f" or values.dtype.kind != "f":
        return values
    limits = np.iinfo(dtype(kind))
    numbers = np.nan_to_num(values.astype(np.float64))
    return np.asarray(np.clip(numbers, limits.min, limits.max).astype(np.int64))


def _fused(a: Array, b: Array, c: Array) -> Array:
    fma = LIBM.fmaf if a.dtype == np.float32 else LIBM.fma
    return np.array(
        [fma(*each) for each in zip(a.tolist(), b.tolist(), c.tolist(), strict=True)]
    )


def _comparison(mnemonic: str, form: str, code: bytes, isa: str) -> Effect | None:
    """Of floats in parts of registers, where the emulator ignores the modifiers."""
    found = re.fullmatch(r"v_cmp_(n?)(lt|eq|le|gt|lg|ge|o|u)_(f16|f32)", mnemonic)
    if not found or not form.startswith("VOPC_SDWA"):
        return None
    [operands] = decode(form, code, isa, ["b64", found[3], found[3]])
    target = code[5] & 127 if code[5] & 128 else VCC

    def compare(wave: Any) -> None:
        a, b = (operands.read(wave, index, found[3]) for index in (0, 1))
        is_ordered = (a == a) & (b == b)
        special = {"lg": is_ordered & (a != b), "o": is_ordered, "u": ~is_ordered}
        holds = (
            special[found[2]]
            if found[2] in special
            else getattr(operator, found[2])(a, b)
        )
        _write_mask(wave, target, holds != bool(found[1]))

    return compare


def _carry(mnemonic: str, form: str, code: bytes, isa: str) -> Effect | None:
    """Sums of parts of registers, whose carry out the emulator gets wrong."""
    found = re.fullmatch(r"v_(add|sub)(rev)?_co_u32", mnemonic)
    if not found or "SDWA" not in form:
        return None
    [operands] = decode(form, code, isa, ["u32"] * 3)

    def add(wave: Any) -> None:
        order = (1, 0) if found[2] else (0, 1)
        a, b = (_widen(operands.read(wave, index, "u32")) for index in order)
        exact = getattr(operator, found[1])(a, b)
        operands.write(wave, _fit(exact, "u32", operands.clamps))
        _write_mask(wave, VCC, exact >> 32 != 0)

    return add


def _write_mask(wave: Any, target: int, lanes: Array) -> None:
    bits = np.packbits(lanes & active(wave), bitorder="little")
    wave._sgprs[target], wave._sgprs[target + 1] = bits.view(np.uint32).tolist()


def _indexing(mnemonic: str, form: str, code: bytes, isa: str) -> Effect | None:
    """The moves whose register is chosen at run time."""
    if mnemonic == "s_set_gpr_idx_on":
        return lambda wave: setattr(
            wave, "index", (wave._sgprs[code[0]] & 255, code[1])
        )
    if mnemonic == "s_set_gpr_idx_off":
        return lambda wave: setattr(wave, "index", (0, 0))
    is_plain = (
        isa == "cdna" and mnemonic == "v_mov_b32" and form in ("VOP1", "VOP1_LIT")
    )
    relative = re.fullmatch(r"[sv]_movrel([sd])_(b32|b64)", mnemonic)
    if not is_plain and not relative:
        return None
    kind = mnemonic[-3:]
    [plain] = decode(form, code, isa, [kind, kind])

    def move(wave: Any) -> None:
        # The mode has a bit for the first source, and one for the target.
        index, mode = getattr(wave, "index", (0, 0))
        if relative:
            index, mode = (
                wave._sgprs[M0 - (isa == "cdna")],
                1 if relative[1] == "s" else 8,
            )
        source = plain.sources[0].code
        source += index if mode & 1 and (relative or source >= FIRST_VGPR) else 0
        target = plain.target.code + (index if mode & 8 else 0)
        moved = Operands(Operand(target), [Operand(source)], plain.literal)
        moved.write(wave, moved.read(wave, 0, kind))

    return move
