"""Stand-ins for the classes of `crowdkit.aggregation` and the functions of `crowdkit.metrics`.

They need pandas. Here, as there, the column `task` holds what the rest of crowdweave calls an item.
"""

from crowdweave.compat.crowdkit._confusion import DawidSkene, OneCoinDawidSkene
from crowdweave.compat.crowdkit._glad import GLAD
from crowdweave.compat.crowdkit._mace import MACE
from crowdweave.compat.crowdkit._metrics import (
    accuracy_on_aggregates,
    alpha_krippendorff,
    consistency,
    uncertainty,
)
from crowdweave.compat.crowdkit._multilabel import BinaryRelevance
from crowdweave.compat.crowdkit._pairwise import BradleyTerry, NoisyBradleyTerry
from crowdweave.compat.crowdkit._rover import ROVER
from crowdweave.compat.crowdkit._votes import GoldMajorityVote, MajorityVote, Wawa

__all__ = [
    "GLAD",
    "MACE",
    "ROVER",
    "BinaryRelevance",
    "BradleyTerry",
    "DawidSkene",
    "GoldMajorityVote",
    "MajorityVote",
    "NoisyBradleyTerry",
    "OneCoinDawidSkene",
    "Wawa",
    "accuracy_on_aggregates",
    "alpha_krippendorff",
    "consistency",
    "uncertainty",
]
