"""What is learned from: items with their features, their labels and the aggregator's answers."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from crowdweave.core.excerpts import taken
from crowdweave.core.votes import Ratings, Votes
from crowdweave.learn.design import Matrix
from crowdweave.learn.digest import Digest, digest_of
from crowdweave.learn.losses import Loss, loss_for
from crowdweave.numerics.arrays import Floats, Ints, offsets_of

AnyLabels = TypeVar("AnyLabels", bound=Votes | Ratings)


@dataclass(frozen=True, eq=False)
class Examples:
    features: Matrix
    labels: Votes | Ratings
    answers: Floats
    """A column for each class, or one of numbers."""
    digested: Digest | None = None
    """It must be given if the labels lie on a cluster. `labels` then has only the items and their gold."""

    @cached_property
    def digest(self) -> Digest:
        return self.digested or digest_of(self.labels)

    @property
    def n_labels(self) -> int:
        return self.labels.n_labels or int(self.digest.per_item.sum())

    @property
    def n_items(self) -> int:
        return self.labels.n_items

    @property
    def loss(self) -> Loss:
        return loss_for(self.labels.n_classes if isinstance(self.labels, Votes) else None)

    @cached_property
    def size(self) -> float:
        """The mean squared length of a row of features, which sets the scale of the penalties."""
        cells = self.features.data if sparse.issparse(self.features) else self.features.ravel()
        return float(np.einsum("i,i", cells, cells) / self.n_items) or 1.0

    def only(self, items: Ints) -> "Examples":
        """Keep these items, given in rising order."""
        labels, digest = labels_on(self.labels, items), taken(self.digested, items)
        return Examples(self.features[items], labels, self.answers[items], digest)


def labels_on(labels: AnyLabels, items: Ints) -> AnyLabels:
    """The labels of some items, given in rising order. Workers keep their numbers."""
    wanted = np.zeros(labels.n_items, bool)
    wanted[items] = True
    kept = wanted[labels.item]
    changes: dict[str, Any] = {
        "offsets": offsets_of(labels.per_item[items]),
        "worker": labels.worker[kept],
        "gold": labels.gold[items],
    }
    if isinstance(labels, Votes):
        changes |= {"label": labels.label[kept], "shared_pairs": None}
    else:
        changes |= {"value": labels.value[kept]}
    return replace(labels, **changes)
