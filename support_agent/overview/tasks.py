from approvals.jobs.schedule import sweep_task
from support_agent.overview.services import update_aggregates


@sweep_task
def aggregate_new_entries() -> None:
    update_aggregates()
