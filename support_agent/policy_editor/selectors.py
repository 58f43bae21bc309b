from collections.abc import Sequence
from uuid import UUID

from django.db.models import QuerySet

from approvals.models import Action
from approvals.states import UNSENT_STATES
from support_agent.policy.document import Policy
from support_agent.policy.models import Article, PolicyVersion
from support_agent.policy_editor.diff import PolicyChange, diff_policies


def get_policy_versions() -> QuerySet[PolicyVersion]:
    return PolicyVersion.objects.select_related("author").order_by("-number")


def get_policy_version(number: int) -> PolicyVersion:
    return PolicyVersion.objects.get(number=number)


def find_policy(number: int) -> Policy | None:
    version = PolicyVersion.objects.filter(number=number).first()
    return Policy.model_validate_json(version.document) if version else None


def list_version_changes(versions: Sequence[PolicyVersion]) -> list[tuple[PolicyVersion, list[PolicyChange]]]:
    """Pairs each of `versions`, which are ordered newest first, with its changes from the previous version."""
    with_predecessor = PolicyVersion.objects.filter(number__range=(versions[-1].number - 1, versions[0].number))
    policies = {version.number: Policy.model_validate_json(version.document) for version in with_predecessor}
    return [
        (version, diff_policies(policies.get(version.number - 1, Policy()), policies[version.number]))
        for version in versions
    ]


def list_outdated_action_ids(version_number: int) -> list[UUID]:
    """Returns the unsent actions whose verdict comes from a policy version before `version_number`."""
    actions = Action.objects.filter(state__in=UNSENT_STATES, verdict__policy_version__lt=version_number)
    return list(actions.values_list("pk", flat=True))


def get_articles() -> QuerySet[Article]:
    return Article.objects.order_by("title")


def find_article(pk: int | None) -> Article | None:
    return Article.objects.filter(pk=pk).first() if pk else None
