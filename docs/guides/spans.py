"""Write the simulated files that spans.md reads into the current folder."""

import numpy as np
import polars as pl

N_TEXTS = 200
NAMES = {
    "ORG": ["The city council", "The water board", "The transport office", "The tax office"],
    "LOC": ["New York", "Buenos Aires", "Cape Town", "Hong Kong"],
    "DATE": ["3 May", "14 June", "9 March", "21 October"],
}
# How often each worker misses a span, and how often they mark only its last word.
HABITS = {"w1": (0.05, 0.05), "w2": (0.05, 0.05), "w3": (0.1, 0.05), "w4": (0.45, 0.05), "w5": (0.05, 0.45)}
COLUMNS = ["item", "worker", "start", "end", "label", "text"]
rng = np.random.default_rng(0)


def spans_by(worker, text, truth):
    misses, cuts_short = HABITS[worker]
    for start, end, label in truth:
        if rng.random() >= misses:
            yield text.rindex(" ", start, end) + 1 if rng.random() < cuts_short else start, end, label
    if rng.random() < 0.05:
        yield text.index("meets"), text.index(" in "), "ORG"


labels, gold = [], []
checked = rng.choice(N_TEXTS, 30, replace=False)
for number in range(N_TEXTS):
    item, names = f"s{number:03}", {label: rng.choice(own) for label, own in NAMES.items()}
    text = "{ORG} meets in {LOC} on {DATE}.".format(**names)
    truth = [(text.index(name), text.index(name) + len(name), label) for label, name in names.items()]
    gold += [(item, *span) for span in truth if number in checked]
    for worker in sorted(rng.choice(list(HABITS), 3, replace=False).tolist()):
        spans = list(spans_by(worker, text, truth)) or [(None, None, None)]
        labels += [(item, worker, *span, text) for span in spans]

pl.DataFrame(labels, COLUMNS, orient="row").write_csv("spans.csv")
pl.DataFrame(gold, ["item", "start", "end", "label"], orient="row").write_csv("gold.csv")
