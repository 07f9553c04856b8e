"""Draw synthetic classification tasks from a bag of two built-in priors and one in Python."""

from collections import Counter

import numpy as np
from forebay.prior import Bag, Classification, Gp, PriorLoader, Request, Scm, Split, Table


def linear(request: Request) -> Table:
    x = request.rng().normal(size=(request.rows(), request.features()))
    return Table(x, x @ request.rng().normal(size=request.features()))


priors = [Classification(Gp(tabpfn=True)), Classification(Scm()), Classification(linear)]
batches = PriorLoader.build(
    Bag(priors, probabilities=[0.2, 0.6, 0.2], group_size=4),
    rows=100,
    features=10,
    batch=32,
    split=Split((25, 75)),
    steps_per_epoch=3,
    seed=42,
)
for batch in batches:
    names = Counter(origin.name for origin in batch.origins)
    print(f"x {batch.x.shape}, {batch.split} rows of context, classes {np.unique(batch.y)}")
    print("  from", dict(names))
