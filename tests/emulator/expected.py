"""What the kernels in kernels/ must compute. Each updates its data in place."""

from typing import Any

import numpy as np
from numpy.testing import assert_array_equal
from numpy.typing import NDArray
from run_hsaco import Argument, CodeObject

SIZE = 128
LANE = np.arange(SIZE, dtype=np.uint32)
DATA = np.random.default_rng(7).integers(0, 1 << 20, SIZE, dtype=np.uint32)


def run(code: CodeObject, kernel: str, *arguments: Argument) -> NDArray[np.uint32]:
    data = DATA.copy()
    code.launch(kernel, [data, *arguments], group_size=(SIZE,))
    return data


def waves(code: CodeObject, kernel: str) -> NDArray[np.uint32]:
    return DATA.reshape(-1, code.kernels[kernel][".wavefront_size"])


def first_of_wave(code: CodeObject, kernel: str) -> NDArray[Any]:
    rows = waves(code, kernel)
    return np.repeat(rows[:, 0], rows.shape[1])


def sink_uniform(code: CodeObject) -> None:
    rows = waves(code, "sink_uniform")
    odd_lanes = np.repeat((rows % 2).sum(axis=1), rows.shape[1])
    assert_array_equal(run(code, "sink_uniform", np.int32(1)), odd_lanes)
    assert_array_equal(run(code, "sink_uniform", np.int32(0)), DATA)


def sink_divergent(code: CodeObject) -> None:
    first = first_of_wave(code, "sink_divergent")
    assert_array_equal(run(code, "sink_divergent"), np.where(LANE % 2, first, DATA))


def sink_partway(code: CodeObject) -> None:
    first = first_of_wave(code, "sink_partway")
    assert_array_equal(
        run(code, "sink_partway", np.int32(6)), np.where(LANE % 2, first, 6)
    )
    assert_array_equal(run(code, "sink_partway", np.int32(0)), DATA)


def address_space(code: CodeObject) -> None:
    [kernel] = code.kernels
    assert_array_equal(run(code, kernel), 3 * DATA + LANE)


def shared_global(code: CodeObject) -> None:
    assert_array_equal(run(code, "collect"), 0)
    run(code, "post")
    run(code, "post")
    assert_array_equal(run(code, "collect"), 2 * DATA)
    assert_array_equal(run(code, "bystander"), LANE)


def shared_lds(code: CodeObject) -> None:
    assert_array_equal(run(code, "reverse"), DATA[::-1])
    assert_array_equal(run(code, "reverse_and_add"), DATA[::-1] + (LANE ^ 1))


def function_pointer(code: CodeObject) -> None:
    for which, result in enumerate([5 * DATA + 1, DATA + 9]):
        handle = np.zeros(1, np.uint64)
        code.launch("choose", [handle, np.int32(which)])
        assert_array_equal(run(code, "apply", handle), result)
    assert_array_equal(run(code, "bystander"), LANE)
