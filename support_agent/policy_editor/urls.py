from django.urls import path

from support_agent.policy_editor.views import articles, policy

app_name = "policy_editor"
urlpatterns = [
    path("", policy.edit_policy, name="edit"),
    path("review/", policy.review_policy, name="review"),
    path("versions/", policy.list_policy_versions, name="history"),
    path("articles/", articles.list_articles, name="articles"),
    path("articles/new/", articles.edit_article, name="new_article"),
    path("articles/<int:pk>/", articles.edit_article, name="article"),
]
