from django.urls import path

from support_agent.audit.views import integrity, log, money

app_name = "audit"
urlpatterns = [
    path("", log.show_log, name="log"),
    path("journal.csv", log.export_log, {"as_csv": True}, name="csv"),
    path("journal.jsonl", log.export_log, {"as_csv": False}, name="json_lines"),
    path("conversations/<uuid:id>/", log.show_conversation, name="conversation"),
    path("conversations/<uuid:id>/calls/<int:seq>/", log.show_model_call, name="model_call"),
    path("money/", money.show_money_report, name="money"),
    path("money.csv", money.export_money_report, name="money_csv"),
    path("integrity/", integrity.show_integrity, name="integrity"),
    path("integrity/verify/", integrity.start_verification, name="verify"),
]
