from functools import lru_cache
from typing import NamedTuple

from approvals.db import sql
from support_agent.policy.document import Policy


class VersionedPolicy(NamedTuple):
    number: int
    policy: Policy


def get_current_policy() -> VersionedPolicy:
    """Queries on every call, so that a stricter policy applies to every process immediately."""
    [(number, document)] = sql.execute_statement(
        "SELECT number, document FROM policy_policyversion ORDER BY number DESC LIMIT 1"
    )
    return VersionedPolicy(number, _parse_policy(document))


@lru_cache(maxsize=8)
def _parse_policy(document: str) -> Policy:
    return Policy.model_validate_json(document)
