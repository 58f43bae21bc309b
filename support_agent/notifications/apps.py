from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "support_agent.notifications"
    label = "notices"  # released table names and migrations use this label
