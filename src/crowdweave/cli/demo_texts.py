"""Made-up messages to a help desk, so that the demo's items can be reviewed."""

import random
from collections.abc import Iterable

TASKS = {
    "topic": ("billing", "delivery", "returns"),
    "sentiment": ("negative", "neutral", "positive"),
    "urgency": ("today", "this week", "whenever"),
}
_THINGS = (
    "kettle",
    "desk lamp",
    "rain jacket",
    "backpack",
    "coffee grinder",
    "keyboard",
    "tent",
    "bike helmet",
)
_SENTENCES = {
    "billing": (
        "My card was charged twice for the {}.",
        "The invoice for the {} shows a higher price than your site did.",
        "I cannot find the receipt for the {} that I paid for on Monday.",
    ),
    "delivery": (
        "The tracking page for my {} has not changed in four days.",
        "Could the {} be sent to my office, and not to my home?",
        "The courier's note says that my {} is with a neighbour, but not which one.",
    ),
    "returns": (
        "I would like to send the {} back, as it is the wrong colour.",
        "How do I print a label to return the {}?",
        "Can I swap the {} for the larger one?",
    ),
    "negative": ("Frankly, I am fed up.", "This is my third message, and I am not impressed."),
    "neutral": ("The order number is on my account.", "Let me know if you need more details."),
    "positive": ("Your team has always been lovely.", "Thanks so much, I really like your shop."),
    "today": ("I need an answer before tonight.", "Please look at it right away."),
    "this week": ("An answer by Friday would do.", "Please get back to me in the next few days."),
    "whenever": ("There is no hurry at all.", "Any time this month is fine."),
}


def message(classes: Iterable[str], rng: random.Random) -> str:
    """Write a sentence for each of an item's true classes."""
    own = set(classes)
    sentences = [rng.choice(choices) for name, choices in _SENTENCES.items() if name in own]
    return " ".join(sentences).format(rng.choice(_THINGS))
