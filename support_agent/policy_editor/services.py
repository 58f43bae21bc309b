import logging

from django.utils import timezone

from approvals.jobs.leases import acquire_lease, release_lease
from approvals.models import Action
from approvals.services.proposals import recheck_action
from support_agent.policy.selectors import get_current_policy
from support_agent.policy_editor.models import Recheck
from support_agent.policy_editor.selectors import list_outdated_action_ids

logger = logging.getLogger(__name__)


def recheck_outdated_actions() -> None:
    """Evaluates the rules again for unsent actions, once for each policy version.

    This only keeps cards and the inbox accurate. Payouts do not depend on it: a worker rechecks before it sends.
    """
    version_number = get_current_policy().number
    job, _ = Recheck.objects.get_or_create(pk=version_number, defaults={"due_at": timezone.now()})
    if job.due_at is None:
        return
    with acquire_lease(Recheck, version_number) as leased_job:
        if leased_job is None:
            return
        for action_id in list_outdated_action_ids(version_number):
            try:
                recheck_action(Action.objects.get(pk=action_id))
            except Exception:  # one failing action must not block the others
                logger.exception("could not recheck action %s", action_id)
        release_lease(leased_job, None)
