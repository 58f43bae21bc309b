"""Rewriting an unshipped order's lines after an exchange."""

from collections.abc import Sequence

from django.utils import timezone

from approvals.db import sql
from support_agent.shop.models import Order
from support_agent.shop.payloads import ExchangePart, OrderLine
from support_agent.shop.pricing import allocate_cents


def swap_lines(order: Order, swaps: Sequence[ExchangePart]) -> None:
    """Removes the replaced units with their share of discount and tax. Every other unit keeps its share."""
    lines = [line.copy() for line in order.lines]
    added_lines = []
    for swap in swaps:
        replaced_lines = [line for line in lines if line["sku"] == swap["sku"] and line["quantity"]]
        _remove_units(replaced_lines, swap["quantity"], swap["paid_cents"], order.currency)
        added_lines.append(
            OrderLine(
                sku=swap["new_sku"],
                name=swap["new_name"],
                quantity=swap["quantity"],
                unit_cents=swap["new_unit_cents"],
                final_sale=any(line["final_sale"] for line in replaced_lines),
                paid_cents=swap["new_unit_cents"] * swap["quantity"],
            )
        )
    kept_lines = [line for line in lines if line["quantity"]]

    # Keep the invariant that the kept lines' `paid_cents` sum to their subtotal, minus the discount, plus the tax.
    subtotal_cents, kept_subtotal_cents = _compute_subtotal(order.lines), _compute_subtotal(kept_lines)
    adjustment_cents = sum(line["paid_cents"] for line in kept_lines) - kept_subtotal_cents
    prorated_tax_cents = order.tax_cents * kept_subtotal_cents // subtotal_cents if subtotal_cents else 0
    tax_cents = max(prorated_tax_cents, adjustment_cents)
    changes = {
        "lines": kept_lines + added_lines,
        "tax_cents": tax_cents,
        "discount_cents": tax_cents - adjustment_cents,
    }
    sql.update_row(order, changes | {"received_at": timezone.now()})


def _remove_units(lines: list[OrderLine], quantity: int, paid_cents: int, currency: str) -> None:
    remaining_cents = sum(line["paid_cents"] for line in lines) - paid_cents
    for line in lines:
        removed_quantity = min(quantity, line["quantity"])
        line["quantity"] -= removed_quantity
        quantity -= removed_quantity
    if kept_lines := [line for line in lines if line["quantity"]]:
        shares = allocate_cents(remaining_cents, [line["quantity"] for line in kept_lines], currency)
        for line, cents in zip(kept_lines, shares, strict=True):
            line["paid_cents"] = cents


def _compute_subtotal(lines: list[OrderLine]) -> int:
    return sum(line["unit_cents"] * line["quantity"] for line in lines)
