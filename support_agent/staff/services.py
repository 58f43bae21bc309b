"""Changes to staff users. Each one records a journal entry."""

from allauth.mfa.models import Authenticator
from django.db import transaction

from approvals.journal.services import journal_transaction, record_entry
from approvals.models import Action
from approvals.services.proposals import recheck_action
from approvals.states import UNSENT_STATES
from support_agent.staff.models import User
from support_agent.staff.tokens import issue_api_token

VOTER_ELIGIBILITY_FIELDS = ("role", "is_active", "email")


def create_user(user: User, *, actor: str) -> None:
    with journal_transaction():
        user.save()
        record_entry("staff", actor=actor, outcome="added", data={"user": user.username, "role": user.role})


def create_user_with_token(user: User, *, actor: str) -> str:
    """Returns the plaintext API token."""
    with journal_transaction():
        create_user(user, actor=actor)
        return issue_api_token(user, actor=actor)


def update_user(user: User, *, actor: str) -> None:
    """Saves `VOTER_ELIGIBILITY_FIELDS`. A change to any of them can invalidate the user's votes on unsent actions."""
    with journal_transaction():
        stored = User.objects.select_for_update(no_key=True).get(pk=user.pk)
        changed_fields = [name for name in VOTER_ELIGIBILITY_FIELDS if getattr(stored, name) != getattr(user, name)]
        if not changed_fields:
            return
        user.save(update_fields=changed_fields)
        data = {
            "user": user.username,
            "changed": changed_fields,
            "role": user.role,
            "previous_role": stored.role,
            "is_active": user.is_active,
        }
        record_entry("staff", actor=actor, outcome="changed", data=data)
        # After the commit and one action at a time, because each recheck locks its order. If the callback fails,
        # the worker still rechecks the votes before it executes an action.
        transaction.on_commit(lambda: _recheck_votes(user), robust=True)


def record_password_change(user: User, *, actor: str) -> None:
    record_entry("staff", actor=actor, outcome="password_set", data={"user": user.username})


def remove_second_factor(user: User, *, actor: str) -> None:
    """Account recovery for a user who has lost both the authenticator app and the recovery codes."""
    with journal_transaction():
        deleted_count, _ = Authenticator.objects.filter(user=user).delete()
        if deleted_count:
            record_entry("staff", actor=actor, outcome="second_factor_removed", data={"user": user.username})


def _recheck_votes(user: User) -> None:
    for action in Action.objects.filter(votes__voter=user, state__in=UNSENT_STATES):
        recheck_action(action)
