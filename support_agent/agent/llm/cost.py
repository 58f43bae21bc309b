"""Model cost and the daily budget. Amounts are in micros: millionths of a US dollar."""

from collections.abc import Mapping
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from approvals.db.counters import get_counter_total, increment_counter

# US dollars per million (input, output) tokens, by model name prefix. An unknown model gets the highest price.
LIST_PRICES = {"claude-haiku-5": (0.5, 2.5), "claude-sonnet-5": (2, 10), "claude-opus-5": (4, 20), "": (8, 40)}
INPUT_TOKEN_WEIGHTS = {"input_tokens": 1, "cache_creation_input_tokens": 1.25, "cache_read_input_tokens": 0.1}


def compute_cost_micros(usage: Mapping[str, int]) -> int:
    list_prices = next(prices for prefix, prices in LIST_PRICES.items() if settings.MODEL.startswith(prefix))
    input_price, output_price = settings.MODEL_PRICES or list_prices
    weighted_input_tokens = sum(usage.get(name, 0) * weight for name, weight in INPUT_TOKEN_WEIGHTS.items())
    return round(float(weighted_input_tokens * input_price + usage.get("output_tokens", 0) * output_price))


def record_spend(cost_micros: int) -> None:
    """Call outside a transaction, so that concurrent turns do not block on the counter's row lock."""
    if cost_micros:
        increment_counter(_build_counter_key(), cost_micros, timedelta(days=2))


def is_daily_budget_exhausted() -> bool:
    return bool(get_counter_total(_build_counter_key()) >= settings.DAILY_MODEL_BUDGET_USD * 1_000_000)


def _build_counter_key() -> str:
    return f"model_spend:{timezone.now().date()}"
