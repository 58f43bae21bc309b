"""Creates policy versions."""

from typing import Any

from django.db import IntegrityError

from approvals.exceptions import Conflict
from approvals.journal.services import journal_transaction, record_entry
from support_agent.policy.document import Policy
from support_agent.policy.models import PolicyVersion
from support_agent.policy.selectors import VersionedPolicy
from support_agent.staff.models import User


def create_default_policy(**_: Any) -> None:
    """A `post_migrate` receiver. Stores the defaults, so that a later release's defaults do not change version 1."""
    PolicyVersion.objects.get_or_create(number=1, defaults={"document": Policy().model_dump_json()})


def publish_policy(policy: Policy, *, base_version: int, author: User | None = None) -> VersionedPolicy:
    """`base_version` is the version that the author edited. Raises `Conflict` if another has been published since."""
    number = base_version + 1
    try:
        with journal_transaction():
            PolicyVersion.objects.create(number=number, document=policy.model_dump_json(), author=author)
            data = {"version": number, "policy": policy.model_dump(mode="json")}
            record_entry("policy", actor=author.actor if author else "system", outcome="published", data=data)
    except IntegrityError as error:
        raise Conflict("Someone else has just changed the policy. Look at their version first.") from error
    return VersionedPolicy(number, policy)
