import json
from uuid import UUID

import pytest

from approvals.journal.models import Entry
from support_agent.agent.llm.client import call_model
from support_agent.agent.llm.prompts import get_current_prompt
from support_agent.agent.models import Conversation
from support_agent.agent.services.escalation import take_over_conversation
from support_agent.agent.services.turns import run_turn
from support_agent.tools.registry import TOOLS
from tests.support.harness import assert_ok, build_line, build_refund_call, run_concurrently
from tests.support.model import ScriptedError, ScriptedReply, build_text_block, build_tool_use


class WorkerKilled(BaseException):
    """Simulates SIGKILL: no `except Exception` handler catches it."""


@pytest.fixture
def order(harness):
    return harness.create_order(build_line("desk", 45000))


@pytest.fixture
def chat(harness, order):
    return harness.start_chat(order)


def get_request_text(request):
    return "\n".join(block.get("text", "") for message in request["messages"] for block in message["content"])


def test_a_conversation_is_busy_from_the_message_until_the_reply(harness, chat):
    assert_ok(chat.post_message("Hello"))
    assert chat.get_conversation()["busy"]
    harness.run_due_jobs()
    assert not chat.get_conversation()["busy"]
    assert chat.get_messages("assistant") == ["Can I help with anything else?"]


def test_parallel_tool_calls_are_answered_together_and_in_order(harness, chat, order):
    calls = [
        build_tool_use("get_order", order_id=order["number"]),
        build_tool_use("get_order", order_id="nope"),
        build_tool_use("list_orders"),
    ]
    chat.run_turn("Check these", ScriptedReply([build_text_block("One moment."), *calls]))

    results = harness.model.requests[-1]["messages"][-1]["content"]
    assert [result["tool_use_id"] for result in results] == [call["id"] for call in calls]
    assert [result.get("is_error") for result in results] == [None, True, None]


def test_requests_are_strict_and_cacheable(harness, chat):
    chat.run_turn("Hello")
    chat.run_turn("Again")
    first, second = harness.model.requests

    assert first["system"][0]["cache_control"] == first["cache_control"] == {"type": "ephemeral"}
    assert (second["system"], second["tools"]) == (first["system"], first["tools"])
    assert second["messages"][0] == first["messages"][0]
    assert second["messages"][1]["content"][0]["type"] == "thinking"
    assert all(tool["strict"] and tool["input_schema"]["additionalProperties"] is False for tool in first["tools"])
    for keyword in ("minimum", "maximum", "exclusiveMinimum", "minLength", "maxLength", "maxItems", "oneOf"):
        assert f'"{keyword}":' not in json.dumps(first["tools"])


@pytest.mark.parametrize("stop_reason", ["max_tokens", "schema_enforcement_failed", "end_turn", "something_new", None])
def test_a_tool_call_runs_only_when_the_stop_reason_is_tool_use(harness, chat, order, stop_reason):
    incomplete_reply = ScriptedReply([build_text_block("Here it co"), build_refund_call(order, 12)], stop_reason)
    chat.run_turn("Refund it", incomplete_reply, "What went wrong?")

    assert chat.get_conversation()["actions"] == []
    assert chat.get_messages("assistant") == ["What went wrong?"]
    assert "none of it ran" in get_request_text(harness.model.requests[-1])
    assert harness.model.requests[1]["max_tokens"] > harness.model.requests[0]["max_tokens"]


@pytest.mark.parametrize(
    "script",
    [
        [ScriptedReply([build_text_block("Partial")], "refusal")],
        [ScriptedReply([build_text_block("Partial")], "model_context_window_exceeded")],
        [ScriptedReply([build_text_block("Partial")], "max_tokens")] * 3,
        [ScriptedReply([])],
        [ScriptedReply([build_text_block("  ")])],
        [ScriptedError(401)],
        [ScriptedError(429, retry_after=600)],
        [ScriptedError(529)] * 10,
    ],
    ids=["refusal", "context window", "truncated", "empty", "blank", "invalid key", "long retry-after", "overloaded"],
)
def test_a_model_failure_escalates_and_informs_the_customer(chat, script):
    chat.run_turn("Hello?", *script)

    conversation = chat.get_conversation()
    assert (conversation["busy"], conversation["needs_human"], chat.get_messages("assistant")) == (False, True, [])
    assert "A person has been called" in chat.get_messages("system")[-1]
    chat.run_turn("Still there?", "Yes.")
    assert chat.get_messages("assistant") == ["Yes."]


def test_a_short_outage_is_retried_and_journaled(chat):
    chat.run_turn("Hello?", ScriptedError(529), "Hello!")

    assert (chat.get_messages("assistant"), chat.get_conversation()["needs_human"]) == (["Hello!"], False)
    assert [entry.outcome for entry in Entry.objects.filter(kind="model_call").order_by("seq")] == ["error", "kept"]


def test_a_lone_surrogate_in_a_reply_does_not_break_later_turns(chat):
    chat.run_turn("Hello", "Hi \ud83d")
    chat.run_turn("Hello?", "Still here.")
    assert chat.get_messages("assistant") == ["Hi ?", "Still here."]


def test_a_paused_turn_is_continued(chat):
    chat.run_turn("Hello", ScriptedReply([build_text_block("First.")], "pause_turn"), "Second.")
    assert chat.get_messages("assistant") == ["First.", "Second."]


def test_an_empty_reply_after_a_card_does_not_escalate(chat, order):
    chat.run_turn("Refund it", build_refund_call(order, 100), ScriptedReply([]))
    assert (len(chat.get_conversation()["actions"]), chat.get_conversation()["needs_human"]) == (1, False)


def test_model_calls_are_limited_to_eight_per_turn(harness, chat):
    for turn_count in (1, 2):
        chat.run_turn("Find it", *[build_tool_use("get_order", order_id=f"X-{index}") for index in range(20)])
        assert len(harness.model.requests) == 8 * turn_count
    assert chat.get_conversation()["needs_human"]


def test_a_tool_call_that_fails_permanently_three_times_aborts_the_turn(harness, chat):
    chat.run_turn("Refund it", *[build_tool_use("issue_refund") for _ in range(8)])

    assert len(harness.model.requests) == 3
    assert (chat.get_conversation()["needs_human"], chat.get_conversation()["actions"]) == (True, [])


def test_entries_appended_during_a_model_call_are_placed_after_its_reply(harness, chat, order):
    action = chat.propose_and_confirm(build_refund_call(order, 45000))

    def post_message_and_reject():
        assert_ok(chat.post_message("One more thing"))
        assert_ok(harness.sam.submit_decision("reject", action))

    def reply_after_concurrent_writes():
        run_concurrently(post_message_and_reject)
        return "First answer."

    harness.model.script.extend([reply_after_concurrent_writes, "Second answer."])
    assert_ok(chat.post_message("Any news?"))
    harness.run_due_jobs()

    assert chat.get_messages("assistant")[-2:] == ["First answer.", "Second answer."]
    last_message = json.dumps(harness.model.requests[-1]["messages"][-1])
    assert "One more thing" in last_message
    assert "is now rejected" in last_message


def test_concurrent_workers_run_a_turn_once(harness, chat):
    assert_ok(chat.post_message("Hello"))
    run_concurrently(*[lambda: run_turn(UUID(chat.id))] * 4)
    assert (len(harness.model.requests), len(chat.get_messages("assistant"))) == (1, 1)


def test_a_crashed_turn_resumes_with_one_card_and_one_reply(harness, chat, order, monkeypatch):
    calls = []

    def crash_on_second_call(*args, **kwargs):
        calls.append(args)
        if len(calls) == 2:
            raise WorkerKilled
        return call_model(*args, **kwargs)

    monkeypatch.setattr("support_agent.agent.services.turns.call_model", crash_on_second_call)
    with pytest.raises(WorkerKilled):
        chat.run_turn("Refund it", build_refund_call(order, 45000), "The card is ready.")
    harness.run_due_jobs()
    assert chat.get_conversation()["busy"]  # until the lease expires

    with harness.travel_forward(seconds=31):
        harness.run_due_jobs()
    conversation = chat.get_conversation()
    assert (conversation["busy"], len(conversation["actions"])) == (False, 1)
    assert chat.get_messages("assistant") == ["The card is ready."]


def test_a_worker_that_lost_its_lease_sends_no_second_reply(harness, chat):
    def reply_after_losing_lease():
        with harness.travel_forward(seconds=31):
            run_concurrently(harness.run_due_jobs)
        return "The slow reply."

    chat.run_turn("Hello", reply_after_losing_lease, "The quick reply.")
    assert chat.get_messages("assistant") == ["The quick reply."]


def test_a_turn_that_always_crashes_escalates(harness, chat, monkeypatch):
    monkeypatch.setattr("support_agent.agent.services.turns.build_model_messages", lambda *args: 1 / 0)
    assert_ok(chat.post_message("Hello"))
    for minutes in range(4):
        with harness.travel_forward(minutes=minutes):
            harness.run_due_jobs()
    assert (chat.get_conversation()["busy"], chat.get_conversation()["needs_human"]) == (False, True)


def test_a_reply_after_a_takeover_is_journaled_but_not_published(harness, chat, order):
    supervisor = harness.sam.user

    def reply_after_takeover():
        run_concurrently(lambda: take_over_conversation(Conversation.objects.get(), supervisor))
        return ScriptedReply([build_text_block("Too late."), build_refund_call(order, 100)])

    chat.run_turn("Hello", reply_after_takeover)

    conversation = chat.get_conversation()
    assert (chat.get_messages("assistant"), conversation["actions"], conversation["busy"]) == ([], [], False)
    assert "Too late." in Entry.objects.get(kind="model_call", outcome="unsent").content


def test_a_deploy_changes_the_prompt_only_for_new_conversations(harness, chat, order, monkeypatch):
    chat.run_turn("Hello")
    monkeypatch.delitem(TOOLS, "get_product")
    assert '"name": "get_product"' not in get_current_prompt().tools

    assert chat.get_tool_error(build_tool_use("get_product", product_id="x")) == "UNKNOWN_TOOL"
    assert harness.model.requests[-1]["tools"] == harness.model.requests[0]["tools"]
    harness.start_chat(order).run_turn("Hello")
    assert harness.model.requests[-1]["tools"] != harness.model.requests[0]["tools"]


def test_thinking_blocks_that_the_api_rejects_are_dropped(harness, chat):
    chat.run_turn("Hello", "Hi.")
    chat.run_turn("More", ScriptedError(400, "The block is bound to a different conversation."), "Of course.")
    chat.run_turn("And more", "Certainly.")

    assert chat.get_messages("assistant") == ["Hi.", "Of course.", "Certainly."]
    replies = harness.model.requests[-1]["messages"][1::2]
    assert [reply["content"][0]["type"] for reply in replies] == ["text", "thinking"]


def test_daily_model_spend_is_capped(harness, chat, settings):
    settings.DAILY_MODEL_BUDGET_USD = 0.005  # each scripted call costs $0.003
    for _ in range(3):
        chat.run_turn("Hello")
    assert (len(harness.model.requests), chat.get_conversation()["needs_human"]) == (2, True)


def test_the_model_keeps_replying_after_it_escalates(chat):
    assert chat.call_tool(build_tool_use("escalate_to_human", summary="Wants to change their account's email."))["ok"]
    assert chat.get_conversation()["needs_human"]
    assert "reference H-" in chat.get_messages("system")[-1]

    chat.run_turn("Meanwhile, a question", "Go ahead.")
    assert chat.get_messages("assistant")[-1] == "Go ahead."
