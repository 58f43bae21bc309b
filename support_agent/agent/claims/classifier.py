"""A small network that reads what a clause is about and how firmly it says so. benchmarks/claims/train.py trains it.

The rows of a clause's features are added up into one hidden layer, from which each stance and subject gets a score.
"""

import gzip
import json
import struct
from collections.abc import Iterable, Sequence
from functools import cache
from math import exp
from operator import mul
from pathlib import Path
from typing import NamedTuple

# A line of JSON with the features' names and the output layer, then HIDDEN bytes for each feature.
WEIGHTS = Path(__file__).with_name("weights.bin.gz")
HIDDEN = 64
ZERO = 128  # The byte that stands for a weight of 0.
BIAS = "bias"
LANES = struct.Struct(f"<{HIDDEN}I")

# `on_arrival` is a refund promised for when the goods come back.
STANCES = ("none", "requested", "promised", "on_arrival", "done")
# `order_discount` describes a discount that an order already had. `any` names nothing: "consider it done".
SUBJECTS = ("refund", "credit", "cancel", "address", "exchange", "return", "discount", "order_discount", "any")


class Reading(NamedTuple):
    """The probability of each stance, and of each subject if the clause is a claim."""

    stances: dict[str, float]
    subjects: dict[str, float]


class Network(NamedTuple):
    # A row is one long integer with 32 bits for each weight, so that one addition adds a whole row.
    rows: dict[str, int]
    outputs: dict[str, list[float]]


def classify(features: Iterable[str]) -> Reading:
    network = _network()
    rows = [network.rows[BIAS], *filter(None, map(network.rows.get, features))]
    zero = ZERO * len(rows)
    sums = LANES.unpack(sum(rows).to_bytes(LANES.size, "little"))
    hidden = [float(total - zero) if total > zero else 0.0 for total in sums]
    return Reading(_softmax(STANCES, hidden), _softmax(SUBJECTS, hidden))


def _softmax(names: Sequence[str], hidden: Sequence[float]) -> dict[str, float]:
    outputs = _network().outputs
    scores = [sum(map(mul, outputs[name], hidden, strict=False)) for name in names]
    top = max(scores)
    odds = [exp(score - top) for score in scores]
    total = sum(odds)
    return {name: share / total for name, share in zip(names, odds, strict=True)}


@cache
def _network() -> Network:
    line, _, weights = gzip.decompress(WEIGHTS.read_bytes()).partition(b"\n")
    header = json.loads(line)
    wide = bytearray(4 * len(weights))
    wide[::4] = weights
    rows = (int.from_bytes(wide[start : start + LANES.size], "little") for start in range(0, len(wide), LANES.size))
    return Network(dict(zip(header["features"], rows, strict=True)), header["outputs"])
