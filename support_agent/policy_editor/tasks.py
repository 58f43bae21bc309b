from approvals.jobs.schedule import sweep_task
from support_agent.policy_editor import services


@sweep_task
def recheck_outdated_actions() -> None:
    services.recheck_outdated_actions()
