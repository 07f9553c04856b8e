"""Synthetic datasets for prior-fitted networks.

A prior is one of these classes, or a function from a `Request` to a `Table`. A setting that is a
`Hyper` is drawn once for each group of datasets.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Literal, Self, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from ._base import Array, Settings, Wrapper, exported, generator, pairs
from ._batches import Batches
from ._native import call
from ._nested import ON_HOST

__all__ = [
    "Bag",
    "Classification",
    "Gp",
    "Hyper",
    "Mlp",
    "Named",
    "Origin",
    "Prior",
    "PriorLoader",
    "Request",
    "Scm",
    "Split",
    "Table",
    "Tables",
]

Activation: TypeAlias = Literal["tanh", "identity", "relu"]


class Hyper(Wrapper):
    """The distribution of a hyperparameter."""

    @classmethod
    def _of(cls, kind: str, *numbers: float) -> Self:
        return cls._wrap(call("prior.Hyper", {"kind": kind, "numbers": numbers}))

    @classmethod
    def uniform(cls, low: float, high: float) -> Self:
        """Uniform from `low` to `high`."""
        return cls._of("uniform", low, high)

    @classmethod
    def log_uniform(cls, low: float, high: float) -> Self:
        """Its logarithm is uniform."""
        return cls._of("log_uniform", low, high)

    @classmethod
    def choice(cls, values: Sequence[float]) -> Self:
        """One of these values, each as likely."""
        return cls._of("choice", *values)

    @classmethod
    def count(cls, max_shape: float, max_mean: float, min: float) -> Self:
        """TabPFN's for counts: `min` plus a rounded gamma draw."""
        return cls._of("count", max_shape, max_mean, min)

    @classmethod
    def scale(cls, low: float, high: float) -> Self:
        """TabPFN's for scales: a positive normal draw, whose mean is log-uniform."""
        return cls._of("scale", low, high)

    @classmethod
    def share(cls, max: float, low: float, high: float) -> Self:
        """TabPFN's for probabilities: `max` times a beta draw, whose parameters are uniform."""
        return cls._of("share", max, low, high)


@dataclass(frozen=True)
class Split(Settings):
    """How many rows are context: from the first of `positions` up to, but not, the second.

    It is uniform, or with an `exponent` q is weighted by 1 / (end - position) ** q.
    """

    _group = "prior"

    positions: tuple[int, int]
    exponent: float | None = None


@exported
@dataclass
class Table:
    """A dataset: features `x` [T, F], labels `y` [T], and any `target_y` that differs from `y`."""

    x: Array
    y: Array
    _: KW_ONLY
    target_y: ArrayLike | None = None
    style: ArrayLike | None = None
    split: int | None = None
    extras: dict[str, ArrayLike] = field(default_factory=dict)


class Prior(Wrapper):
    """A prior that runs in Rust."""

    _group = "prior"


PriorLike: TypeAlias = Prior | Callable[["Request"], Table]


class Request(Wrapper):
    """What a prior is asked for."""

    _group = "prior"

    def rows(self) -> int:
        """The number of rows, T."""
        return cast(int, self._call("rows"))

    def features(self) -> int:
        """The number of features, F."""
        return cast(int, self._call("features"))

    def split(self) -> int | None:
        """How many rows are context, if the loader says."""
        return cast(int | None, self._call("split"))

    def epoch(self) -> int:
        """The epoch, from 0."""
        return cast(int, self._call("epoch"))

    def group_size(self) -> int:
        """The number of datasets in this one's group."""
        return cast(int, self._call("group_size"))

    def column(self) -> int:
        """This dataset's index in its group."""
        return cast(int, self._call("column"))

    def hyperparameter(self, name: str) -> float:
        """This step's value of one of the loader's."""
        return float(self._call("hyperparameter", name=name))

    def rng(self) -> np.random.Generator:
        """This dataset's own generator."""
        return self._rng

    def group_rng(self) -> np.random.Generator:
        """A generator that starts in the same state for every dataset of the group."""
        return self._group_rng

    def ask(self, prior: PriorLike, features: int) -> Table:
        """Generate this dataset with another prior and a number of features, as a wrapper does."""
        return cast(Table, self._call("ask", prior=prior, features=features))

    @cached_property
    def _rng(self) -> np.random.Generator:
        return generator(self._call("seed"))

    @cached_property
    def _group_rng(self) -> np.random.Generator:
        return generator(self._call("group_seed"))


@dataclass(frozen=True, kw_only=True)
class Gp(Prior, Settings):
    """A Gaussian process. Its three numbers are 0.1 by default, or with `tabpfn` are TabPFN's."""

    tabpfn: bool = False
    variance: float | Hyper | None = None
    lengthscale: float | Hyper | None = None
    noise: float | Hyper | None = None
    normal_inputs: bool = False
    noiseless_targets: bool = False


@dataclass(frozen=True, kw_only=True)
class Mlp(Prior, Settings):
    """A new random network for each dataset: by default 2 layers, with 64 tanh units."""

    layers: float | Hyper | None = None
    width: float | Hyper | None = None
    init_std: float | Hyper | None = None
    sparsity: float | Hyper | None = None
    hidden_noise: float | Hyper | None = None
    output_noise: float | Hyper | None = None
    activation: Activation | None = None


@dataclass(frozen=True, kw_only=True)
class Scm(Prior, Settings):
    """TabPFN's structural causal model, with its defaults. The last six are probabilities."""

    layers: float | Hyper | None = None
    width: float | Hyper | None = None
    causes: float | Hyper | None = None
    dropout: float | Hyper | None = None
    noise_std: float | Hyper | None = None
    init_std: float | Hyper | None = None
    activations: Sequence[Activation] | None = None
    causal: float | None = None
    blocks: float | None = None
    window: float | None = None
    sorted: float | None = None
    last_unit: float | None = None
    unit_noise: float | None = None


@dataclass(frozen=True)
class Classification(Prior, Settings):
    """Standardises another prior's features, and cuts its y into up to `max_classes`, or 10.

    `categorical` is the probability that some features are, and `ordered` that the classes keep the
    order of y.
    """

    prior: PriorLike
    _: KW_ONLY
    max_classes: int | None = None
    categorical: float | None = None
    ordered: float | None = None
    target: Literal["rank", "value", "median", "regression"] | None = None
    standardize_by_context: bool = False


@dataclass(frozen=True)
class Named(Prior, Settings):
    """A prior under the name that a batch's `origins` and checkpoints hold."""

    prior: PriorLike
    name: str


class Bag(Prior):
    """A mixture, which draws one of its priors for each group of `group_size` datasets, or 64.

    Give `probabilities`, or `logits` for all the priors but the first, whose logit is 1.
    """

    def __init__(
        self,
        priors: Sequence[PriorLike],
        *,
        probabilities: Sequence[float] | None = None,
        logits: Sequence[float | Hyper] | None = None,
        group_size: int | None = None,
    ) -> None:
        self._make(**locals())

    @classmethod
    def tabpfn(cls, *, group_size: int | None = None) -> Self:
        """TabPFN's own bag."""
        return cls._wrap(call("prior.tabpfn", {"group_size": group_size}))


@exported
@dataclass(frozen=True)
class Origin:
    """The name of the prior that made a dataset, and what each bag on the way to it chose."""

    name: str
    choices: list[int]


@exported
@dataclass(frozen=True)
class Tables:
    """A batch: `x` is [T, B, F], `y` and `target_y` are [T, B], and `split` rows are context."""

    x: Array
    y: Array
    target_y: Array
    style: Array | None
    split: int | None
    origins: list[Origin] = field(metadata=ON_HOST)
    extras: list[dict[str, Array]] = field(metadata=ON_HOST)


class PriorLoader:
    """Makes batches from a prior, with ranks and checkpoints like any others."""

    @staticmethod
    def build(
        prior: PriorLike,
        *,
        rows: int | None = None,
        rows_between: tuple[int, int] | None = None,
        features: int | None = None,
        batch: int | None = None,
        batch_per_rank: int | None = None,
        dynamic_batch: float | None = None,
        steps_per_epoch: int | None = None,
        split: Split | None = None,
        hyperparameters: Mapping[str, float | Hyper] | None = None,
        seed: int | None = None,
    ) -> Batches[Tables]:
        """By default an epoch has 100 steps, each of 64 datasets with 100 rows and 10 features.

        `rows_between` draws the rows for each step, and `dynamic_batch` is the exponent by which
        steps with fewer rows get more datasets.
        """
        arguments = {**locals(), "hyperparameters": pairs("hyperparameters", hyperparameters)}
        return Batches._of("prior.loader", **arguments)
