"""Saves and deletes articles. Raises `Conflict` unless `revision`, which the author loaded, is still current."""

from django.db import IntegrityError

from approvals.exceptions import Conflict
from approvals.journal.services import journal_transaction, record_entry
from support_agent.policy.models import Article
from support_agent.staff.models import User


class DuplicateTitle(Exception):
    pass


def save_article(pk: int | None, *, title: str, body: str, revision: int, author: User) -> Article:
    try:
        with journal_transaction():
            article = _lock_article(pk, revision) if pk else Article(revision=0)
            if (article.title, article.body) != (title, body):
                article.title, article.body = title, body
                article.revision += 1
                article.save()
                _record_article_entry(article, "changed" if pk else "created", author)
    except IntegrityError as error:
        raise DuplicateTitle("Another article has this title.") from error
    return article


def delete_article(pk: int, revision: int, author: User) -> None:
    with journal_transaction():
        article = _lock_article(pk, revision)
        _record_article_entry(article, "deleted", author)
        article.delete()


def _lock_article(pk: int, revision: int) -> Article:
    if (article := Article.objects.select_for_update().filter(pk=pk).first()) is None:
        raise Conflict("Someone else has deleted this article. Saving adds your text as a new one.")
    if article.revision != revision:
        raise Conflict("Someone else has changed this article, so nothing was done. Read their version first.")
    return article


def _record_article_entry(article: Article, outcome: str, author: User) -> None:
    """Journals the body permanently: it is the shop's public policy, and the record of what the agent quoted."""
    data = {"article": article.pk, "title": article.title, "revision": article.revision, "body": article.body}
    record_entry("article", actor=author.actor, outcome=outcome, data=data)
