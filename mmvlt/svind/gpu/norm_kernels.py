"""The kernels of `norm`.

A sum over all pixels takes two: each of some ``runs`` leaves its part in
``parts [kinds, C, runs]``, and a program for each channel joins them. So the order of the
sum, and its result, never vary.
"""

import triton
import triton.language as tl

from .tiles import place, tile


@triton.jit
def _joined(counts: tl.tensor, means: tl.tensor, squares: tl.tensor) -> tuple:
    """The count, mean and squared deviations of all the groups on the first axis."""
    count = tl.sum(counts, 0)
    mean = tl.sum(counts * means, 0) / tl.maximum(count, 1)
    return count, mean, tl.sum(squares + counts * (means - mean) * (means - mean), 0)


@triton.jit
def _leave(
    parts: tl.tensor, kind: int, values: tl.tensor, channels: int, runs: int,
    WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    run, channel = tile(channels, 1, WIDTH)
    there = (kind * channels + channel) * runs + run
    tl.store(parts + there, values[None, :], channel < channels)


@triton.jit
def _left(parts: tl.tensor, kind: int, runs: int, MOST: tl.constexpr) -> tl.tensor:
    run = tl.arange(0, MOST)
    row = kind * tl.num_programs(0) + tl.program_id(0)
    return tl.load(parts + row * runs + run, run < runs, 0)


@triton.jit
def _of_channels(
    values: tl.tensor, channel: tl.tensor, channels: int, EXACT: tl.constexpr
) -> tl.tensor:
    return tl.load(values + channel, channel < channels, 1).to(EXACT)


@triton.jit
def _affine(
    mean: tl.tensor, variance: tl.tensor, weight: tl.tensor, bias: tl.tensor,
    channel: tl.tensor, channels: int, EPS: tl.constexpr, EXACT: tl.constexpr,
) -> tuple:  # fmt: skip
    """The mean, 1 over the deviation, the weight over the deviation, and the bias."""
    spread = _of_channels(variance, channel, channels, EXACT) + tl.full((), EPS, EXACT)
    inverse = 1 / tl.sqrt(spread)
    return (
        _of_channels(mean, channel, channels, EXACT),
        inverse,
        inverse * _of_channels(weight, channel, channels, EXACT),
        _of_channels(bias, channel, channels, EXACT),
    )


@triton.jit(do_not_specialize=['pixels', 'runs'])
def moments(
    x: tl.tensor, pixels: int, channels: int, parts: tl.tensor, runs: int,
    ROWS: tl.constexpr, WIDTH: tl.constexpr, EXACT: tl.constexpr,
) -> None:  # fmt: skip
    """By Welford's method: a mean of squares loses the variance of values far from 0."""
    pixel, channel = tile(channels, ROWS, WIDTH)
    counts = tl.zeros((ROWS, 1), EXACT)
    means, squares = tl.zeros((ROWS, WIDTH), EXACT), tl.zeros((ROWS, WIDTH), EXACT)
    for _ in range(tl.cdiv(pixels, runs * ROWS)):
        real = (pixel < pixels) & (channel < channels)
        value = tl.load(x + place(pixel, channel, channels), real, 0).to(EXACT)
        counts += (pixel < pixels).to(EXACT)
        change = tl.where(real, value - means, 0)
        means += change * (1 / tl.maximum(counts, 1))
        squares += change * (value - means)
        pixel += runs * ROWS
    count, mean, square = _joined(counts + tl.zeros_like(means), means, squares)
    _leave(parts, 0, count, channels, runs, WIDTH)
    _leave(parts, 1, mean, channels, runs, WIDTH)
    _leave(parts, 2, square, channels, runs, WIDTH)


@triton.jit(do_not_specialize=['runs'])
def statistics(
    parts: tl.tensor, runs: int, mean: tl.tensor, variance: tl.tensor,
    running_mean: tl.tensor, running_variance: tl.tensor, batches: tl.tensor,
    MOMENTUM: tl.constexpr, MOST: tl.constexpr,
) -> None:  # fmt: skip
    channel = tl.program_id(0)
    count, centre, square = _joined(
        _left(parts, 0, runs, MOST),
        _left(parts, 1, runs, MOST),
        _left(parts, 2, runs, MOST),
    )
    tl.store(mean + channel, centre)
    tl.store(variance + channel, square / count)
    new = tl.full((), MOMENTUM, parts.dtype.element_ty)
    kept = (1 - new) * tl.load(running_mean + channel)
    tl.store(running_mean + channel, kept + new * centre)
    kept = (1 - new) * tl.load(running_variance + channel)
    tl.store(running_variance + channel, kept + new * square / (count - 1))
    if channel == 0:
        tl.store(batches, tl.load(batches) + 1)


@triton.jit(do_not_specialize=['pixels'])
def normalise(
    x: tl.tensor, pixels: int, channels: int, out: tl.tensor, residual: tl.tensor,
    mean: tl.tensor, variance: tl.tensor, weight: tl.tensor, bias: tl.tensor,
    EPS: tl.constexpr, RELU: tl.constexpr,
    ROWS: tl.constexpr, WIDTH: tl.constexpr, EXACT: tl.constexpr,
) -> None:  # fmt: skip
    pixel, channel = tile(channels, ROWS, WIDTH)
    real = (pixel < pixels) & (channel < channels)
    here = place(pixel, channel, channels)
    centre, _, scale, shift = _affine(
        mean, variance, weight, bias, channel, channels, EPS, EXACT
    )
    value = (tl.load(x + here, real, 0).to(EXACT) - centre) * scale + shift
    if residual is not None:
        value += tl.load(residual + here, real, 0).to(EXACT)
    if RELU:
        value = tl.where(value <= 0, 0, value)  # Which keeps a NaN.
    tl.store(out + here, value, real)


@triton.jit(do_not_specialize=['pixels', 'runs'])
def gradient_parts(
    x: tl.tensor, pixels: int, channels: int, grad: tl.tensor,
    out: tl.tensor, passed: tl.tensor, of_x: tl.tensor, parts: tl.tensor, runs: int,
    mean: tl.tensor, variance: tl.tensor, weight: tl.tensor, bias: tl.tensor,
    EPS: tl.constexpr, RELU: tl.constexpr,
    ROWS: tl.constexpr, WIDTH: tl.constexpr, EXACT: tl.constexpr,
) -> None:  # fmt: skip
    """Of the weight and bias. After a residual, also what the ReLU has ``passed``.

    With fixed statistics, ``of_x`` needs no sums and comes in this pass too.
    """
    pixel, channel = tile(channels, ROWS, WIDTH)
    centre, inverse, scale, shift = _affine(
        mean, variance, weight, bias, channel, channels, EPS, EXACT
    )
    of_weight, of_bias = tl.zeros((ROWS, WIDTH), EXACT), tl.zeros((ROWS, WIDTH), EXACT)
    for _ in range(tl.cdiv(pixels, runs * ROWS)):
        real = (pixel < pixels) & (channel < channels)
        here = place(pixel, channel, channels)
        centred = tl.load(x + here, real, 0).to(EXACT) - centre
        slope = tl.load(grad + here, real, 0).to(EXACT)
        if out is not None:
            slope = tl.where(tl.load(out + here, real, 0) <= 0, 0, slope)
            tl.store(passed + here, slope, real)
        elif RELU:
            slope = tl.where(centred * scale + shift <= 0, 0, slope)
        if of_x is not None:
            tl.store(of_x + here, slope * scale, real)
        of_weight += slope * centred
        of_bias += slope
        pixel += runs * ROWS
    _leave(parts, 0, tl.sum(of_weight * inverse, 0), channels, runs, WIDTH)
    _leave(parts, 1, tl.sum(of_bias, 0), channels, runs, WIDTH)


@triton.jit(do_not_specialize=['runs'])
def gradient_sums(
    parts: tl.tensor, runs: int, of_weight: tl.tensor, of_bias: tl.tensor,
    MOST: tl.constexpr,
) -> None:  # fmt: skip
    tl.store(of_weight + tl.program_id(0), tl.sum(_left(parts, 0, runs, MOST), 0))
    tl.store(of_bias + tl.program_id(0), tl.sum(_left(parts, 1, runs, MOST), 0))


@triton.jit(do_not_specialize=['pixels'])
def input_gradient(
    x: tl.tensor, pixels: int, channels: int, grad: tl.tensor, of_x: tl.tensor,
    of_weight: tl.tensor, of_bias: tl.tensor,
    mean: tl.tensor, variance: tl.tensor, weight: tl.tensor, bias: tl.tensor,
    EPS: tl.constexpr, RELU: tl.constexpr,
    ROWS: tl.constexpr, WIDTH: tl.constexpr, EXACT: tl.constexpr,
) -> None:  # fmt: skip
    pixel, channel = tile(channels, ROWS, WIDTH)
    real = (pixel < pixels) & (channel < channels)
    here = place(pixel, channel, channels)
    centre, inverse, scale, shift = _affine(
        mean, variance, weight, bias, channel, channels, EPS, EXACT
    )
    centred = tl.load(x + here, real, 0).to(EXACT) - centre
    slope = tl.load(grad + here, real, 0).to(EXACT)
    if RELU:
        slope = tl.where(centred * scale + shift <= 0, 0, slope)
    # The batch's statistics depend on the input too.
    tilt = _of_channels(of_weight, channel, channels, EXACT) * inverse / pixels
    slope -= centred * tilt + _of_channels(of_bias, channel, channels, EXACT) / pixels
    tl.store(of_x + here, slope * scale, real)
