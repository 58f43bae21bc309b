from django.urls import path

from support_agent.audit.views.api import CsvExportView, JournalListView, JsonLinesExportView

urlpatterns = [
    path("journal", JournalListView.as_view()),
    path("journal.csv", CsvExportView.as_view()),
    path("journal.jsonl", JsonLinesExportView.as_view()),
]
