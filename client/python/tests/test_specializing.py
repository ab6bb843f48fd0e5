"""Specialising through the Python client."""

import pickle
import struct
from typing import Any

import pytest

from wavesmith import (
    AdviceReason,
    ArgumentAdvice,
    ArgumentFact,
    Client,
    Constant,
    Extent,
    Job,
    Options,
    Refused,
    Specialization,
)

MODULE = """
target triple = "amdgcn-amd-amdhsa"
@bias = protected addrspace(4) externally_initialized global i32 0

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %width, float %by, i1 %on,
                             ptr addrspace(4) byref({ i32, float }) %pair) {
  %bias = load i32, ptr addrspace(4) @bias
  %first = load i32, ptr addrspace(4) %pair
  %row = udiv i32 %first, %width
  %sum = add i32 %row, %bias
  %number = uitofp i32 %sum to float
  %scaled = fmul float %number, %by
  %chosen = select i1 %on, float %scaled, float 0.0
  store float %chosen, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @other() {
  ret void
}
"""


def only_k(arguments: Any, **more: Any) -> Options:
    facts = Specialization("k", arguments, **more)
    return Options(kernels=["k"], specializations=[facts])


def test_python_values_become_constants(server: Any) -> None:
    client = Client(server.url)
    for pair in [(40, 1.5), struct.pack("<if", 40, 1.5)]:
        values = {1: 4, "by": 0.5, 3: True, 4: pair}
        options = only_k(values, variables={"bias": -2})
        compiled = client.compile(MODULE, "gfx942", emit="llvm", options=options)
        assert b"store float 4.000000e+00" in compiled.output


def test_the_report_has_facts_that_can_be_sent_again(server: Any) -> None:
    client = Client(server.url)
    pointer = ArgumentFact(0, alignment=16, no_alias=True)
    options = only_k(
        [pointer, ArgumentFact(1, struct.pack("<i", 4))],
        work_group_size=(16, 4),
        group_count=100,
    )
    assert pickle.loads(pickle.dumps(options)) in {options}
    compiled = client.compile(MODULE, "gfx942", options=options)
    (kernel,) = compiled.report.kernels
    assert kernel.assumed is not None and kernel.assumed.arguments[0] == pointer
    assert kernel.assumed.work_group_size == Extent(16, 4, 1)
    assert kernel.assumed.group_count == Extent(100, 1, 1)
    again = Options(kernels=["k"], specializations=[kernel.assumed])
    assert client.compile(MODULE, "gfx942", options=again).output == compiled.output


def test_advice_analysis_and_batches(server: Any) -> None:
    client = Client(server.url)
    general = client.compile(MODULE, "gfx942").report.kernels[0]
    divides = ArgumentAdvice(argument=1, reasons=(AdviceReason.DIVISOR,))
    assert (general.assumed, general.worth_specializing) == (None, (divides,))
    (finding,) = client.analyze(MODULE, "gfx942").diagnostics
    assert finding.code == "worth-specializing"
    assert not client.analyze(MODULE, "gfx942", options=only_k({1: 4})).diagnostics

    jobs = [Job(MODULE, "gfx942", options=only_k({1: it})) for it in (3, 5, 2**40)]
    three, five, huge = sorted(client.compile_batch(jobs), key=lambda it: it.index)
    assert three.result().output != five.result().output
    assert isinstance(huge.outcome, Refused)


def test_what_is_no_value_is_an_error(snapshot) -> None:
    assert ArgumentFact(0, (1, [2.5, False])).value == Constant(
        text="{1, {2.5, false}}"
    )
    for error, make in [
        (TypeError, lambda: ArgumentFact(0, (1, b"2"))),
        (TypeError, lambda: Specialization("k", [4, 5])),
        (ValueError, lambda: Specialization("k", work_group_size=(1, 1, 1, 1))),
        (TypeError, lambda: Options(kernels="k")),
    ]:
        with pytest.raises(error) as caught:
            make()
        assert str(caught.value) == snapshot
