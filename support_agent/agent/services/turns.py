"""The turn loop: call the model and run its tool calls until it gives a final reply.

Each reply commits in one transaction with its tool results, and the final reply with the lease release. A crashed turn
therefore resumes from the journal, and can leave neither a duplicate reply nor a tool call without a result.
"""

import logging
import random
import time
from collections import Counter
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import close_old_connections
from django.utils import timezone

from approvals.jobs.broker import enqueue_on_commit
from approvals.jobs.leases import LeaseLost, acquire_lease, compute_retry_time, lock_leased_row, release_lease
from approvals.journal.hashing import serialize_canonical
from approvals.journal.models import Entry
from approvals.journal.services import journal_transaction
from support_agent.agent.llm.client import ModelError, ModelReply, call_model
from support_agent.agent.llm.cost import compute_cost_micros, is_daily_budget_exhausted, record_spend
from support_agent.agent.llm.history import HISTORY_ENTRY_KINDS, KEPT_OUTCOME, UNBOUND_OUTCOME, build_model_messages
from support_agent.agent.llm.prompts import get_conversation_prompt, pin_prompt
from support_agent.agent.llm.reply_check import publish_reply
from support_agent.agent.models import Conversation, Prompt
from support_agent.agent.selectors.entries import has_outcome_after, list_entries_after
from support_agent.agent.services.conversations import NEEDS_REPLY_OUTCOME, TURN_TASK
from support_agent.agent.services.escalation import escalate_conversation
from support_agent.agent.services.tool_calls import run_tool_call
from support_agent.tools.builtin.escalate_to_human import EscalateToHuman

logger = logging.getLogger(__name__)

MAX_MODEL_CALLS = 8
MAX_TOOL_CALLS_PER_REPLY = 16
MAX_TURN_ATTEMPTS = 3
MAX_REPEATED_FAILURES = 3
MAX_OUTPUT_TOKENS = 8_000
INITIAL_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 8
# Outcomes of a model call whose reply is not part of the history.
DISCARDED_OUTCOME = "discarded"
EMPTY_OUTCOME = "empty"
UNSENT_OUTCOME = "unsent"  # staff took over during the call
# Any other stop reason means a truncated or malformed reply: none of it is published or run.
COMPLETE_STOP_REASONS = ("end_turn", "stop_sequence", "tool_use", "pause_turn")
# These abort the turn, with the given message for staff. After other incomplete replies the model is called again.
FATAL_STOP_REASONS = {
    "refusal": "The model declined to answer.",
    "model_context_window_exceeded": "The chat is too long.",
}
APOLOGY_MESSAGE = "Sorry, the assistant cannot answer right now."


class TurnAborted(Exception):
    """Ends the turn with an escalation. The exception message is shown to staff."""


def run_turn(conversation_id: UUID) -> None:
    with acquire_lease(Conversation, conversation_id) as conversation:
        if conversation is None:
            return
        turn = Turn(conversation)
        try:
            turn.run()
        except TurnAborted as error:
            turn.abort_and_escalate(str(error))
        except LeaseLost:
            raise
        except Exception:
            logger.exception("the turn of conversation %s failed", conversation.pk)
            close_old_connections()
            release_lease(conversation, compute_retry_time(conversation.attempts))


@dataclass
class Turn:
    conversation: Conversation
    entries: list[Entry] = field(default_factory=list)

    @property
    def seen_seq(self) -> int:
        return self.entries[-1].seq if self.entries else 0

    @cached_property
    def prompt(self) -> Prompt:
        return get_conversation_prompt(self.conversation)

    def run(self) -> None:
        self.load_new_entries()
        if self.conversation.attempts > MAX_TURN_ATTEMPTS:
            raise TurnAborted("The agent failed several times on this message.")
        if is_daily_budget_exhausted():
            raise TurnAborted("Today's limit on model spend has been reached.")
        if self.conversation.taken_over_by_id:
            with journal_transaction():
                self.conversation = lock_leased_row(self.conversation)
                if self.conversation.taken_over_by_id:
                    self.finish_turn()
        while self.conversation.claim:  # `finish_turn` clears it
            self.enforce_loop_limits()
            self.store_reply(self.request_reply())
            if self.conversation.claim:
                self.load_new_entries()

    def load_new_entries(self) -> None:
        self.entries += list_entries_after(self.conversation.pk, self.seen_seq, HISTORY_ENTRY_KINDS)

    def get_turn_entries(self, kind: str) -> list[Entry]:
        """Returns this turn's entries of `kind`, including those that a crashed worker stored."""
        answered_seq = self.conversation.answered_seq
        model_calls = (entry for entry in self.entries if entry.kind == "model_call")
        first_seq = next((call.seq for call in model_calls if call.details["seen"] > answered_seq), None)
        return [entry for entry in self.entries if first_seq and entry.seq >= first_seq and entry.kind == kind]

    def enforce_loop_limits(self) -> None:
        model_calls = [call for call in self.get_turn_entries("model_call") if "stop_reason" in call.details]
        if len(model_calls) >= MAX_MODEL_CALLS:
            raise TurnAborted(f"The agent had no answer after {MAX_MODEL_CALLS} model calls.")
        if sum(call.outcome == DISCARDED_OUTCOME for call in model_calls) >= MAX_REPEATED_FAILURES:
            raise TurnAborted("The model's replies were cut off or broken.")
        failed_calls = [call.details for call in self.get_turn_entries("tool_call") if call.outcome != "ok"]
        permanent_failure_counts = Counter(
            serialize_canonical([call["name"], call["arguments"]])
            for call in failed_calls
            if not call["result"]["error"]["retryable"]
        )
        if max(permanent_failure_counts.values(), default=0) >= MAX_REPEATED_FAILURES:
            raise TurnAborted("The agent kept repeating a call that cannot succeed.")

    def request_reply(self) -> ModelReply:
        """Calls the model, and retries with exponential backoff for up to `MODEL_RETRY_TIMEOUT_SECONDS`."""
        has_discarded_reply = any(call.outcome == DISCARDED_OUTCOME for call in self.get_turn_entries("model_call"))
        max_tokens = 2 * MAX_OUTPUT_TOKENS if has_discarded_reply else MAX_OUTPUT_TOKENS
        deadline = time.monotonic() + settings.MODEL_RETRY_TIMEOUT_SECONDS
        backoff_seconds = INITIAL_BACKOFF_SECONDS
        prompt = self.prompt  # may query the database, so it is read before the connection is released
        while True:
            close_old_connections()  # returns the connection to the pool for the duration of the model call
            try:
                return call_model(prompt, build_model_messages(self.entries), max_tokens=max_tokens)
            except ModelError as error:
                with journal_transaction():
                    self.conversation = lock_leased_row(self.conversation)
                    outcome = UNBOUND_OUTCOME if error.unbound else "error"
                    self.record_model_call(outcome, {"model": settings.MODEL, "error": asdict(error)})
                delay_seconds = max(backoff_seconds * random.uniform(0.75, 1), error.retry_after)
                if not (error.retryable or error.unbound) or time.monotonic() + delay_seconds > deadline:
                    raise TurnAborted(f"The model could not be reached ({error.name}).") from error
            close_old_connections()
            time.sleep(delay_seconds)
            backoff_seconds = min(backoff_seconds * 2, MAX_BACKOFF_SECONDS)
            self.load_new_entries()

    def store_reply(self, reply: ModelReply) -> None:
        cost_micros = compute_cost_micros(reply.usage)
        record_spend(cost_micros)
        data = {
            "model": reply.model,
            "stop_reason": reply.stop_reason,
            "usage": reply.usage,
            "cost_micros": cost_micros,
            "ms": reply.duration_ms,
            "request_id": reply.request_id,
        }
        with journal_transaction():
            self.conversation = lock_leased_row(self.conversation)
            outcome = UNSENT_OUTCOME if self.conversation.taken_over_by_id else _classify_reply(reply)
            self.record_model_call(outcome, data, {"blocks": reply.blocks})
            if outcome == KEPT_OUTCOME:
                self.apply_reply(reply)
            elif outcome == UNSENT_OUTCOME or (outcome == EMPTY_OUTCOME and self.has_visible_output()):
                self.finish_turn()
            elif reply.stop_reason in FATAL_STOP_REASONS:
                self.abort_and_escalate(FATAL_STOP_REASONS[reply.stop_reason])
            elif outcome == EMPTY_OUTCOME:
                self.abort_and_escalate("The model gave an empty answer.")
            else:
                guidance = f"Your last reply was unusable ({reply.stop_reason}), so none of it ran. Try again, briefly."
                self.record_guidance(guidance)

    def record_model_call(self, outcome: str, data: dict[str, Any], content: dict[str, Any] | None = None) -> None:
        if self.conversation.prompt_id is None:
            pin_prompt(self.conversation, self.prompt)
        data = {"seen": self.seen_seq, **data}
        self.conversation.record_entry("model_call", actor="model", outcome=outcome, data=data, content=content)

    def apply_reply(self, reply: ModelReply) -> None:
        tool_calls = [run_tool_call(self.conversation, tool_use) for tool_use in reply.tool_uses]
        if reply.text:
            publish_reply(self.conversation, reply.text, [*self.entries, *tool_calls])
        if any(call.tool == EscalateToHuman.name and call.outcome == "ok" for call in tool_calls):
            escalate_conversation(self.conversation, "The agent asked for a person.")
        if reply.stop_reason == "pause_turn":
            self.record_guidance("Please continue.")
        elif not tool_calls:
            self.finish_turn()

    def has_visible_output(self) -> bool:
        """True if the customer has been shown a message or a card in this turn."""
        has_message = any(message.actor != "customer" for message in self.get_turn_entries("message"))
        return has_message or any(call.action for call in self.get_turn_entries("tool_call"))

    def record_guidance(self, text: str) -> None:
        self.conversation.record_entry("guidance", actor="system", data={"text": text})

    def abort_and_escalate(self, reason: str) -> None:
        with journal_transaction():
            self.conversation = lock_leased_row(self.conversation)
            if not self.conversation.taken_over_by_id:
                escalate_conversation(self.conversation, reason, apology=APOLOGY_MESSAGE)
            self.finish_turn()

    def finish_turn(self) -> None:
        """Call with the conversation locked: a concurrent message is then either seen here or sets `due_at` itself."""
        is_taken_over = self.conversation.taken_over_by_id is not None
        needs_next_turn = not is_taken_over and has_outcome_after(
            self.conversation.pk, self.seen_seq, NEEDS_REPLY_OUTCOME
        )
        due_at = timezone.now() if needs_next_turn else None
        release_lease(self.conversation, due_at, attempts=0, answered_seq=self.seen_seq)
        if needs_next_turn:
            enqueue_on_commit(TURN_TASK, self.conversation.pk)


def _classify_reply(reply: ModelReply) -> str:
    """Returns the journal outcome. A reply with tool calls is discarded unless its stop reason is `tool_use`."""
    max_tool_calls = MAX_TOOL_CALLS_PER_REPLY if reply.stop_reason == "tool_use" else 0
    if reply.stop_reason not in COMPLETE_STOP_REASONS or len(reply.tool_uses) > max_tool_calls:
        return DISCARDED_OUTCOME
    if reply.text or reply.tool_uses:
        return KEPT_OUTCOME
    return DISCARDED_OUTCOME if reply.stop_reason == "pause_turn" else EMPTY_OUTCOME
