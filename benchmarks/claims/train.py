"""Trains the reply check's weights: `python -m benchmarks.claims.train`. Needs NumPy."""

import gzip
import json
import random
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from support_agent.agent.claims.classifier import BIAS, HIDDEN, STANCES, SUBJECTS, WEIGHTS, ZERO
from support_agent.agent.claims.features import SPELLING, features

from .examples import Example, examples

SEED = 1
EPOCHS = 12
BATCH = 64
RATE = 0.07
# Spelling learns more slowly, so that concepts, which carry over to new wordings and languages, take most weight.
PACE = {"word": 0.6, "words": 0.6, "letters": 0.3, "pair": 0.6, "next": 0.6}
# Each pass hides this share of a clause's features, as happens when a word is new, and of the hidden layer.
FEATURE_DROPOUT = 0.5
HIDDEN_DROPOUT = 0.4
SPELLING_DROPOUT = 0.5  # This share of clauses is seen as concepts alone.
MOST_FEATURES = 40_000
LARGEST_WEIGHT = 40  # Coarse weights compress well, and read no worse.


def main() -> None:
    names, rows, outputs = train(list(examples(random.Random(SEED))))
    step = np.abs(rows).max() / LARGEST_WEIGHT
    header = {
        "features": names,
        "outputs": dict(zip(STANCES + SUBJECTS, (outputs.T * step).astype(float).round(6).tolist(), strict=True)),
    }
    weights = (np.rint(rows / step) + ZERO).astype(np.uint8).tobytes()
    WEIGHTS.write_bytes(gzip.compress(json.dumps(header).encode() + b"\n" + weights, mtime=0))
    print(f"{len(names)} features, {WEIGHTS.stat().st_size // 1024} KiB")


def train(corpus: Sequence[Example]) -> tuple[list[str], Any, Any]:
    """The features' names, their rows and the output layer, by AdaGrad on the cross-entropy of stance and subject."""
    rng = np.random.default_rng(SEED)
    found = [sorted(features(example.clause)) for example in corpus]
    counts = Counter(name for names in found for name in names)
    names = [BIAS, *sorted(name for name, count in counts.most_common(MOST_FEATURES) if count > 1)]
    index = {name: number for number, name in enumerate(names)}
    inputs = [np.array([0, *(index[name] for name in each if name in index)]) for each in found]
    targets = np.array([[name in (each.stance, each.subject) for name in STANCES + SUBJECTS] for each in corpus])
    pace = np.array([[PACE.get(name.split()[0], 1.0)] for name in names], np.float32)
    spelling = np.array([name.startswith(SPELLING) for name in names])

    rows = rng.normal(0, 0.01, (len(names), HIDDEN)).astype(np.float32) * pace
    outputs = rng.normal(0, 0.2, (HIDDEN, targets.shape[1])).astype(np.float32)
    row_squares, output_squares = np.full_like(pace, 0.1), np.full_like(outputs, 0.1)
    for _ in range(EPOCHS):
        for batch in np.array_split(rng.permutation(len(corpus)), len(corpus) // BATCH):
            used, present = _present([inputs[number] for number in batch], spelling, rng)
            sums = present @ rows[used]
            gate = (sums > 0) * _dropout(sums.shape, HIDDEN_DROPOUT, rng)
            error = _error((sums * gate) @ outputs, targets[batch])
            row_slope, output_slope = present.T @ (error @ outputs.T * gate), (sums * gate).T @ error
            row_squares[used] += (row_slope**2).mean(axis=1, keepdims=True)
            output_squares += output_slope**2
            rows[used] -= RATE * pace[used] * row_slope / np.sqrt(row_squares[used])
            outputs -= RATE * output_slope / np.sqrt(output_squares)
    return names, rows, outputs


def _present(inputs: Sequence[Any], spelling: Any, rng: Any) -> tuple[Any, Any]:
    """The features that a batch uses, and a matrix of which clause shows which."""
    used, columns = np.unique(np.concatenate(inputs), return_inverse=True)
    present = np.zeros((len(inputs), len(used)), np.float32)
    clauses = np.repeat(np.arange(len(inputs)), [len(each) for each in inputs])
    present[clauses, columns] = _dropout(columns.shape, FEATURE_DROPOUT, rng)
    present[np.ix_(rng.random(len(inputs)) < SPELLING_DROPOUT, spelling[used])] = 0
    present[:, 0] = 1  # The bias is never hidden.
    return used, present


def _dropout(shape: tuple[int, ...], share: float, rng: Any) -> Any:
    return (rng.random(shape) > share).astype(np.float32) / (1 - share)


def _error(scores: Any, targets: Any) -> Any:
    """Probability less truth. A harmless clause has no subject, and so no error there."""
    errors = []
    for head in (slice(len(STANCES)), slice(len(STANCES), None)):
        odds = np.exp(scores[:, head] - scores[:, head].max(axis=1, keepdims=True))
        shares = odds / odds.sum(axis=1, keepdims=True)
        errors.append((shares - targets[:, head]) * targets[:, head].any(axis=1, keepdims=True))
    return np.hstack(errors)


if __name__ == "__main__":
    main()
