import pytest

from approvals.journal.models import Entry


@pytest.fixture
def journal(db):
    """A function that lists `(outcome, details)` for the entries of one kind."""

    def list_entries(kind):
        return [(entry.outcome, entry.details) for entry in Entry.objects.filter(kind=kind).order_by("seq")]

    return list_entries
