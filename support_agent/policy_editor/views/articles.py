from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from approvals.exceptions import Conflict
from support_agent.knowledge.search import search_passages
from support_agent.knowledge.services import DuplicateTitle, delete_article, save_article
from support_agent.policy.models import Article
from support_agent.policy.selectors import get_current_policy
from support_agent.policy_editor.forms import ArticleForm
from support_agent.policy_editor.selectors import find_article, get_articles
from support_agent.staff.models import Role
from support_agent.staff.permissions import StaffRequest, require_roles

MAX_QUESTION_LENGTH = 4_000


@require_roles({Role.ADMIN})
@require_safe
def list_articles(request: StaffRequest) -> HttpResponse:
    question = request.GET.get("question", "").strip()[:MAX_QUESTION_LENGTH]
    context: dict[str, Any] = {"question": question, "passages": search_passages(question) if question else []}
    if request.headers.get("HX-Request"):
        return render(request, "policy_editor/articles.html#passages", context)
    context |= {"articles": get_articles(), "time_zone": get_current_policy().policy.time_zone}
    return render(request, "policy_editor/articles.html", context)


@require_roles({Role.ADMIN})
def edit_article(request: StaffRequest, pk: int | None = None) -> HttpResponse:
    if request.method != "POST":
        article = get_object_or_404(Article, pk=pk) if pk else None
        return _render_editor(request, ArticleForm(initial=vars(article) if article else None), article)
    article = find_article(pk)
    form = ArticleForm(request.POST)
    is_valid = form.is_valid()
    try:
        if pk and "delete" in request.POST:
            delete_article(pk, form.cleaned_data.get("revision", 0), request.user)
            messages.success(request, "The article is deleted. The journal keeps its text.")
        elif is_valid:
            saved_article = save_article(pk, author=request.user, **form.cleaned_data)
            messages.success(request, f"“{saved_article.title}” is saved as revision {saved_article.revision}.")
        else:
            return _render_editor(request, form, article, status=400)
    except DuplicateTitle as error:
        form.add_error("title", str(error))
        return _render_editor(request, form, article, status=400)
    except Conflict as error:
        # Show the posted text beside the stored text, with the stored `revision`, so that a second save overwrites
        # the other admin's change deliberately.
        article = find_article(pk)
        data = request.POST.copy()
        data["revision"] = str(article.revision if article else 0)
        return _render_editor(request, ArticleForm(data), article, status=409, conflict_message=str(error))
    return redirect("policy_editor:articles")


def _render_editor(
    request: StaffRequest, form: ArticleForm, article: Article | None, *, status: int = 200, conflict_message: str = ""
) -> HttpResponse:
    context = {"form": form, "article": article, "conflict_message": conflict_message}
    return render(request, "policy_editor/article.html", context, status=status)
