"""Write the simulated files that classifier.md reads into the current folder."""

import numpy as np
import polars as pl

N_LABELLED, N_NEW = 400, 200
WORDS = {
    "billing": ["invoice", "charge", "card", "refund", "payment", "price", "receipt", "fee"],
    "delivery": ["parcel", "late", "courier", "address", "tracking", "damaged", "box", "van"],
    "login": ["password", "locked", "code", "email", "reset", "account", "link", "screen"],
}
TOPICS = list(WORDS)
ACCURACY = 0.9, 0.9, 0.85, 0.8, 0.7, 0.6, 0.35, 0.35
rng = np.random.default_rng(0)

# Each message is five words, most of which belong to its topic.
truth = rng.choice(TOPICS, N_LABELLED + N_NEW).tolist()
texts = [
    " ".join(rng.choice(WORDS[topic if rng.random() < 0.65 else rng.choice(TOPICS)]) for _ in range(5))
    for topic in truth
]
messages = pl.DataFrame({"item": [f"m{n:03}" for n in range(len(truth))], "text": texts, "label": truth})

labels = []
for item, _, topic in messages.head(N_LABELLED).rows():
    for worker in sorted(rng.choice(len(ACCURACY), rng.integers(1, 4), replace=False)):
        wrong = str(rng.choice([other for other in TOPICS if other != topic]))
        labels.append((item, f"w{worker + 1}", topic if rng.random() < ACCURACY[worker] else wrong))

pl.DataFrame(labels, ["item", "worker", "label"], orient="row").write_csv("labels.csv")
messages.head(N_LABELLED).select("item", "text").write_csv("items.csv")
messages.tail(N_NEW).select("item", "text").write_csv("new.csv")
messages.tail(N_NEW).select("item", "label").write_csv("test.csv")
