from approvals.journal.models import Verification


def get_latest_verification() -> Verification | None:
    return Verification.objects.order_by("-pk").first()
