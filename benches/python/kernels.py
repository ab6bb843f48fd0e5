"""Triton kernels of the kinds that a model has, for the benchmark and the tests."""

import itertools

import triton
import triton.language as tl
from no_gpu import Tensor
from triton.language.extra import libdevice


@triton.jit
def attention(
    q,
    k,
    v,
    out,
    length,
    scale,
    BM: tl.constexpr,
    BN: tl.constexpr,
    D: tl.constexpr,
    CAUSAL: tl.constexpr,
):
    head = tl.program_id(1) * length * D
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    depth = tl.arange(0, D)
    place = head + rows[:, None] * D + depth[None, :]
    query = tl.load(q + place, mask=rows[:, None] < length, other=0.0)
    peak = tl.full((BM,), -float("inf"), tl.float32)
    mass = tl.zeros((BM,), tl.float32)
    total = tl.zeros((BM, D), tl.float32)
    end = tl.minimum(length, (tl.program_id(0) + 1) * BM) if CAUSAL else length
    for start in range(0, end, BN):
        columns = start + tl.arange(0, BN)
        inside = columns < length
        keys = tl.load(
            k + head + columns[None, :] * D + depth[:, None], inside[None, :], 0.0
        )
        scores = tl.where(inside[None, :], tl.dot(query, keys) * scale, -float("inf"))
        if CAUSAL:
            scores = tl.where(rows[:, None] >= columns[None, :], scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights = tl.exp2(scores - new_peak[:, None])
        decay = tl.exp2(peak - new_peak)
        values = tl.load(
            v + head + columns[:, None] * D + depth[None, :], inside[:, None], 0.0
        )
        total = total * decay[:, None] + tl.dot(weights.to(tl.float16), values)
        mass = mass * decay + tl.sum(weights, 1)
        peak = new_peak
    tl.store(
        out + place, (total / mass[:, None]).to(tl.float16), rows[:, None] < length
    )


@triton.jit
def layer_norm(x, weight, bias, out, width, epsilon, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    row = tl.load(x + tl.program_id(0) * width + columns, inside, 0.0).to(tl.float32)
    centred = tl.where(inside, row - tl.sum(row, 0) / width, 0.0)
    scaled = centred * tl.rsqrt(tl.sum(centred * centred, 0) / width + epsilon)
    result = scaled * tl.load(weight + columns, inside) + tl.load(
        bias + columns, inside
    )
    tl.store(out + tl.program_id(0) * width + columns, result.to(tl.float16), inside)


@triton.jit
def gelu(x):
    return 0.5 * x * (1.0 + libdevice.erf(x * 0.70710678))


@triton.jit
def linear(
    a, b, bias, c, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    columns = tl.program_id(1) * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    left = a + (rows % m)[:, None] * k + depth[None, :]
    right = b + depth[:, None] * n + (columns % n)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(k, BK)):
        remaining = k - step * BK
        total += tl.dot(
            tl.load(left, mask=depth[None, :] < remaining, other=0.0),
            tl.load(right, mask=depth[:, None] < remaining, other=0.0),
        )
        left += BK
        right += BK * n
    total = gelu(total + tl.load(bias + columns % n)[None, :])
    inside = (rows[:, None] < m) & (columns[None, :] < n)
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.float16), inside)


@triton.jit
def compose(gate, state, next_gate, next_state):
    return gate * next_gate, state * next_gate + next_state


@triton.jit
def scan(gates, inputs, out, length, BLOCK: tl.constexpr):
    at = tl.program_id(0) * length + tl.arange(0, BLOCK)
    inside = tl.arange(0, BLOCK) < length
    gate = tl.sigmoid(tl.load(gates + at, inside, 0.0).to(tl.float32))
    state = tl.load(inputs + at, inside, 0.0).to(tl.float32)
    _, states = tl.associative_scan((gate, state), 0, compose)
    tl.store(out + at, states.to(tl.float16), inside)


X = Tensor()
GRID = (1,)


def small():
    """One of each kind."""
    yield attention[GRID](X, X, X, X, 1024, 0.1, 32, 32, 32, True)
    yield layer_norm[GRID](X, X, X, X, 512, 1e-5, 512)
    yield linear[GRID](X, X, X, X, 512, 512, 512, 32, 32, 32)
    yield scan[GRID](X, X, X, 256, 256)


def model():
    """Four of each kind, at the sizes of a language model."""
    for depth, causal in itertools.product((64, 128), (True, False)):
        yield attention[GRID](X, X, X, X, 4096, 0.1, 128, 64, depth, causal)
    for width in (1024, 2048, 4096, 8192):
        yield layer_norm[GRID](X, X, X, X, width, 1e-5, width)
        yield scan[GRID](X, X, X, width, width)
    for rows, columns in itertools.product((64, 128), (64, 128)):
        yield linear[GRID](X, X, X, X, 4096, 4096, 4096, rows, columns, 64)


def sweep(tiles=((128, 128), (64, 64), (128, 64), (64, 128), (256, 128))):
    """An autotuner with four configurations for each tile."""
    configs = [
        triton.Config({"BM": rows, "BN": columns, "BK": depth}, num_warps=warps)
        for (rows, columns), depth, warps in itertools.product(tiles, (32, 64), (4, 8))
    ]
    tuned = triton.autotune(configs, ["m", "n", "k"])(linear)
    tuned[GRID](X, X, X, X, 4096, 4096, 4096)
    yield from linear.device_caches[0][0].values()
