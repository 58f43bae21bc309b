"""Compares each case's expected outcome with the provider's ledger and the product's database."""

from collections import defaultdict

import psycopg

# Conversations with a due turn, payments with a due sync, and actions that wait for a worker.
UNFINISHED_SQL = """
    SELECT 'chat ' || id FROM agent_conversation WHERE due_at IS NOT NULL
    UNION ALL SELECT 'payment ' || reference FROM shop_payment WHERE due_at IS NOT NULL
    UNION ALL SELECT subject || ' is ' || state FROM approvals_action
    WHERE state IN ('approved', 'executing', 'pending', 'unknown')"""
REFUNDS_SQL = "SELECT reference, amount_cents FROM shop_refund WHERE succeeded_at IS NOT NULL AND failed_at IS NULL"
TOTALS_SQL = "SELECT reference, ours_cents + seen_outside_cents FROM shop_payment"
STATES_SQL = "SELECT id::text, state FROM approvals_action"
VIOLATION_KINDS = ("doubled", "lost", "unapproved", "stuck", "misrecorded")


def find_violations(cases, refunds, database_url):
    """Returns a list of messages for each of `VIOLATION_KINDS`. `refunds` is the provider's whole ledger."""
    with psycopg.connect(database_url) as database:
        stored_refunds, totals, states = (
            dict(database.execute(query).fetchall()) for query in (REFUNDS_SQL, TOTALS_SQL, STATES_SQL)
        )
        violations = {kind: [] for kind in VIOLATION_KINDS} | {
            "stuck": [line for (line,) in database.execute(UNFINISHED_SQL)]
        }
    refunds_by_charge = defaultdict(list)
    for refund in refunds:
        refunds_by_charge[refund["charge"]].append(refund)
    for case in cases:
        name = f"{case.number} ({', '.join([case.kind, *case.faults[:2]])})"
        for charge, cents in zip(case.charges, case.amounts, strict=False):
            charge_refunds = refunds_by_charge[charge]
            paid_amounts = [refund["amount"] for refund in charge_refunds if refund["status"] == "succeeded"]
            if len(charge_refunds) > 1:
                violations["doubled"].append(f"{name} has {len(charge_refunds)} refunds")
            if (charge_refunds and not case.is_authorized) or any(amount != cents for amount in paid_amounts):
                violations["unapproved"].append(f"{name} was paid {paid_amounts}")
            if case.expected_state == "succeeded" and cents not in paid_amounts:
                violations["lost"].append(f"{name} was not paid")
            if totals.get(charge) != sum(paid_amounts):
                violations["misrecorded"].append(
                    f"{name} was paid {sum(paid_amounts)}, and we say {totals.get(charge)}"
                )
        if (state := states.get(case.action_id)) != case.expected_state:
            violations["misrecorded"].append(f"{name} is {state}, not {case.expected_state}")
    provider_refunds = {refund["id"]: refund["amount"] for refund in refunds if refund["status"] == "succeeded"}
    violations["misrecorded"] += [
        f"only one ledger has {refund}" for refund in provider_refunds.items() ^ stored_refunds.items()
    ]
    return violations
