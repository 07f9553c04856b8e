"""The priors' maths in PyTorch on two threads, batched over the datasets, which share their
hyperparameters as forebay's do. Values lie [dataset, unit, row]. The time is a dataset's."""

import math
import random
import time
from pathlib import Path
from typing import Any

import torch

ROWS, FEATURES, BATCH = 1152, 100, 64
Tensor = Any


def log_uniform(low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))


def count(shape: float, mean: float, least: int) -> int:
    shape = log_uniform(1, shape)
    return least + round(random.gammavariate(shape, 1) * random.uniform(0, mean) / shape)


def scale(low: float, high: float) -> float:
    spread = log_uniform(0.01, 1)
    while (factor := random.gauss(1, spread)) <= 0:
        pass
    return factor * log_uniform(low, high)


def coin() -> bool:
    return random.random() < 0.5


def gp() -> tuple[Tensor, Tensor]:
    x = torch.rand(BATCH, ROWS, FEATURES)
    y = torch.randn(BATCH, ROWS, 1)
    # A few matrices at a time stay near the cache, and take no fresh pages.
    for some, draws in zip(((x - 0.5) / 0.1).split(2), y.split(2), strict=True):
        halves = some.square().sum(2, keepdim=True) / 2
        kernel = torch.baddbmm(halves, some, some.mT, beta=-1).sub_(halves.mT)
        kernel = torch.nn.functional.threshold_(kernel.clamp_(min=-30).exp_(), 1e-9, 0)
        kernel.diagonal(dim1=1, dim2=2).fill_(2)
        draws.copy_(torch.linalg.cholesky_ex(kernel)[0] @ draws * math.sqrt(0.1))
    return x.transpose(0, 1).contiguous(), y[..., 0].T.contiguous()


def weights(units: int, fan_in: int, deviation: float, dropout: float, blocks: bool) -> Tensor:
    values = torch.randn(BATCH, units, fan_in)
    if not blocks:
        values *= deviation / (1 - math.sqrt(dropout))
        return values.mul_(torch.rand_like(values) >= dropout) if dropout else values
    number = torch.randint(1, math.ceil(math.sqrt(min(units, fan_in))) + 1, (BATCH, 1, 1))
    outs, ins = units // number, fan_in // number
    block = torch.arange(units)[:, None] // outs
    inside = (block == torch.arange(fan_in) // ins) & (block < number)
    return values.mul_(inside).mul_(deviation / (number * outs * ins / (units * fan_in)).sqrt())


def chosen_units(total: int, used: int) -> Tensor:
    """The features', and then y's."""
    window, ends_in_y = coin(), coin()
    free, wanted = total - (ends_in_y or not window), used + (not ends_in_y)
    units = torch.rand(BATCH, wanted if window else free).topk(wanted)[1]
    if window:
        units += torch.randint(free - wanted + 1, (BATCH, 1))
    if ends_in_y:
        units = torch.cat([units, torch.full((BATCH, 1), total - 1)], 1)
    if coin():
        units[:, :used] = units[:, :used].sort()[0]
    return units


def scm(used: int) -> Tensor:
    """The features, and then y."""
    causal, blocks, unit_noise = coin(), coin(), coin()
    layers, width = count(2, 3, 2), max(count(3, 100, 4), 2 * used + 1 if causal else 0)
    dropout = 0.6 * random.betavariate(random.uniform(0.1, 5), random.uniform(0.1, 5))
    noise, deviation = scale(1e-4, 0.3), scale(0.01, 10)
    activation = random.choice([torch.tanh_, torch.relu_, lambda x: x])
    means, spreads = torch.randn(2, BATCH, count(3, 7, 2) if causal else used, 1)
    values = torch.randn(*means.shape[:2], ROWS).mul_((means * spreads).abs()).add_(means)
    columns = torch.empty(BATCH, used + 1, ROWS)
    units = torch.full((BATCH, used + 1), -1)
    if causal:
        units = chosen_units((layers - 1) * width, used)
    else:
        columns[:, :used], units[:, used] = values, (layers - 1) * width

    for number in range(layers + (not causal)):
        size, fan_in = 1 if number == layers else width, values.shape[1]
        matrix = weights(size, fan_in, deviation, dropout if number else 0, blocks)
        bias = (2 * torch.rand(BATCH, size, 1) - 1) / math.sqrt(fan_in)
        if number == 0:
            values = torch.baddbmm(bias, matrix, values)
            continue
        spread = noise * torch.randn(BATCH, size, 1) if unit_noise else noise
        fresh = torch.randn(BATCH, size, ROWS).mul_(spread).add_(bias)
        values = fresh.baddbmm_(matrix, activation(values))
        dataset, place = (units.div(width, rounding_mode="floor") == number - 1).nonzero().T
        columns[dataset, place] = values[dataset, units[dataset, place] % width]
    failed = ~columns.sum((1, 2)).isfinite()
    columns[failed] = 0
    return columns


def binned(values: Tensor, most: Tensor, keep_order: float) -> Tensor:
    """Each row of `values`, cut into up to `most` classes at its own random values."""
    rows = len(values)
    classes = (2 + torch.rand(rows, 1) * (most - 2)).round().where(torch.rand(rows, 1) < 0.5, 2)
    places = torch.arange(int(classes.max()))
    cuts = values.gather(1, torch.randint(ROWS, (rows, len(places) - 1)))
    cuts = cuts.masked_fill_(places[1:] >= classes, math.inf).sort()[0]
    keys = torch.rand(rows, len(places)).where(torch.rand(rows, 1) >= keep_order, places)
    labels = keys.masked_fill_(places >= classes, math.inf).argsort()
    labels = labels.where(torch.rand(rows, 1) < 0.5, classes - 1 - labels)
    return labels.float().gather(1, torch.searchsorted(cuts, values.contiguous()))


def moments(x: Tensor, inside: Tensor = None) -> tuple[Tensor, Tensor]:
    number = ROWS if inside is None else inside.sum(-1, keepdim=True)
    mean = (x if inside is None else x * inside).sum(-1, keepdim=True) / number
    gaps = x - mean if inside is None else (x - mean).mul_(inside)
    return mean, torch.linalg.vector_norm(gaps, dim=-1, keepdim=True) / (number - 1) ** 0.5


def standardised(x: Tensor) -> Tensor:
    mean, deviation = moments(x)
    return x.sub_(mean).div_(deviation + 1e-6).clamp_(-100, 100)


def share_classes(x: Tensor, y: Tensor, split: int) -> None:
    def present(labels: Tensor) -> Tensor:
        return torch.zeros(len(labels), 10).scatter_(1, labels.long(), 1)

    def unshared(labels: Tensor) -> Tensor:
        return (present(labels[:, :split]) != present(labels[:, split:])).any(1)

    order = torch.arange(ROWS).repeat(BATCH, 1)
    moved = bad = unshared(y).nonzero()[:, 0]
    for _ in range(10):
        order[bad] = torch.rand(len(bad), ROWS).argsort()
        bad = bad[unshared(y[bad].gather(1, order[bad]))]
    x[moved] = x[moved].gather(2, order[moved, None].expand(-1, x.shape[1], -1))
    seen = present(y)
    number = seen.sum(1, keepdim=True)
    dense = seen.cumsum(1) + (torch.rand(BATCH, 1) * number).floor()
    y.copy_((dense % number).gather(1, y.gather(1, order).long()))
    y[bad], y[number[:, 0] < 2] = -100, -100


def classification() -> tuple[Tensor, Tensor]:
    used = round(random.uniform(1, FEATURES))
    columns = scm(used)
    x, y = columns[:, :used], columns[:, used]
    picked = torch.rand(BATCH, used) < torch.rand(BATCH, 1) * (torch.rand(BATCH, 1) < 0.2)
    if picked.any():
        most = torch.empty(int(picked.sum()), 1).exponential_(0.1).round().clamp(min=2)
        x[picked] = binned(x[picked], most, 0.3)
    y = binned(standardised(y), torch.tensor(10), 0)
    share_classes(x, y, random.randrange(1, 1000))
    out = torch.zeros(ROWS, BATCH, FEATURES)
    for some, target in zip(x.split(8), out[..., :used].split(8, 1), strict=True):
        mean, deviation = moments(some)
        mean, deviation = moments(some, (some - mean).abs_().le_(4 * deviation))
        reach = some.abs().log1p_().add_(4 * deviation)
        some = standardised(some.clamp(mean - reach, mean + reach)).mul_(FEATURES / used)
        target.copy_(some.permute(2, 0, 1))
    return out, y.T.contiguous()


def run(_: Path) -> dict[str, float]:
    torch.set_num_threads(2)
    torch.set_flush_denormal(True)
    random.seed(0)
    times = {}
    for name, make, steps in [("scm", classification, 200), ("gp", gp, 8)]:
        make()
        began = time.perf_counter()
        for _step in range(steps):
            make()
        times[name] = (time.perf_counter() - began) / (steps * BATCH)
    return times
