"""What most methods need of a question's labels: a few numbers for each item, and not who gave what."""

from typing import NamedTuple

import numpy as np

from crowdweave.core.questions import Plain
from crowdweave.core.votes import Votes
from crowdweave.models.ratings import means, medians
from crowdweave.numerics.arrays import Floats, Ints


class Digest(NamedTuple):
    per_item: Ints
    table: Floats
    """Each item's tally of the classes, or the mean and the median of its numbers."""


def digest_of(labels: Plain) -> Digest:
    table = labels.tally() if isinstance(labels, Votes) else np.column_stack([means(labels), medians(labels)])
    return Digest(labels.per_item, table)
