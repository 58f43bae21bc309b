"""Keyword-based intent detection. An intent carries over to the next message while the reply ends in a question."""

import re
from dataclasses import dataclass
from enum import StrEnum

from support_agent.demo.offline.state import ChatState

REFUND_PATTERN = r"refund|refnd|refud|re-fund|reimburs|money back|pay me back|(?:[$€£][\d.,]+|dollars|euros) back"
REASON_PATTERNS = {
    "duplicate_charge": r"twice|duplicate|double|two (?:times|charges|payments)|2 ?(?:x|times|charges)\b|charged again",
    "not_received": r"never (?:arrived|came|got|received|showed|turned)|\b(?:lost|stolen|missing)\b"
    r"|(?:not|n'?t) (?:yet )?(?:arrived?|come|received?|show(?:n|ed)? up|get it|got it)",
    "damaged": r"damag|broke|crack|smash|shatter|dent(?:ed)?\b|\btorn\b|ripped|chipped|leak|faulty|defect|scratch"
    r"|(?:not|n'?t|stopped) work",
}
OPTION_PATTERN = (
    r"(?:different|another|other|wrong|next) (?:size|colou?r)|size (?:up|down)|\b(?:bigger|smaller|larger)\b"
)
GREETING_PREFIX = r"^\W*(?:(?:hi|hello|hey|and|so)\W+)?"
# In priority order: the first match wins.
INTENT_PATTERNS = {
    "photo": r"^\(photo attached\b",
    "identity": r"(?:are|r) (?:you|u) (?:an? )?(?:real|human|person|bot|robot|ai|claude)\b|(?:who|what) are you",
    "escalate": r"\b(?:human|(?:a|real|live|actual) person|manager|representative|operator)\b|^\W*(?:agent|person)\b"
    r"|(?:talk|speak|chat) (?:to|with) (?:an? |the |your )?(?:some|agent|staff|supervisor|team)",
    "dismiss": r"never ?mind|forget (?:it|that)|^\W*(?:no|nope|nah)\W*(?:thanks?(?: you)?)?\W*$",
    "action_status": r"(?:where|status|news|update|happen|when will|has|did)\b.{0,25}"
    r"\bmy (?:refund|request|money|credit)"
    r"|(?:is|was|been) (?:it |that |this )?(?:approved|refunded)",
    "policy": r"polic(?:y|ies)|warrant|guarantee|opening hours|(?:are you|you're) open"
    r"|how (?:long|many days)(?!.*\bmy (?:order|parcel|package))|how (?:do|does) (?!i\b)|who pays"
    r"|do (?:you|u) (?:ship|deliver|accept|take|offer|allow)|how much (?:is|does) (?:shipping|delivery|postage)",
    "refund_question": rf"{GREETING_PREFIX}(?:can|could|may|do|would|will|am|is|how (?:do|can)) (?:i|it)\b[^$€£\d]*"
    rf"(?:{REFUND_PATTERN})[^$€£]*$",
    "credit": r"credit\b(?! card)|voucher|gift card",
    "address": r"add?ress?\b|(?:ship|send|deliver) (?:\S+ ){1,3}to \d|\bi(?: have|'ve)? (?:just )?moved",
    "cancel": r"cancel|\bcancle|call off|stop (?:my|the|that) order|ordered .{0,30}by (?:mistake|accident)",
    "exchange": rf"exchang|\bswap|\bswitch|{OPTION_PATTERN}|too (?:small|big|large|tight)"
    r"|change .{1,40} (?:to|for)\b",
    "return": r"\bretu?rn|\bretrun|(?:send|ship|give|take)(?:ing)? (?!me\b)(?:\S+ ){0,4}back",
    "refund": rf"{REFUND_PATTERN}|{REASON_PATTERNS['duplicate_charge']}|{REASON_PATTERNS['damaged']}",
    "stock": r"in stock|availab|come in\b|do (?:you|u) (?:have|sell)(?!.*(?:discount|code|coupon))"
    r"|(?:what|which) (?:sizes|colou?rs)",
    "discount": r"discount|coupon|promo",
    "order_list": r"\b(?:my|past|recent|all) orders|order history|what (?:did|have) i (?:order|buy|bought)",
    "order_status": r"\bwh?ere?'?s?\b|track|status|shipped|arriv|deliver|\beta\b|\blate\b"
    rf"|{REASON_PATTERNS['not_received']}",
    "thanks": r"^\W*(?:(?:ok|okay|many)\W+)?(?:thanks?|thx|cheers|bye|great|perfect|ok\W*$)",
    "hello": r"^\W*(?:hi+|hello|hey|good \w+|help)(?: there| me)?\W*$|what can you do",
}
ACTION_INTENTS = ("refund", "credit", "cancel", "address", "return", "exchange")
NEGATED_KEYWORD = re.compile(
    r"\b(?:don'?t|do not|not|no|rather than|instead of) (?:want |need )?(?:an? |to |the |store )*"
    r"(cancel|refund|return|exchange|credit)"
)
NEW_QUESTION = re.compile(r"\W*(?:what|how|do|does|can|is|are)\b(?: \S+){3}")
AFFIRMATIVE = re.compile(r"\W*(?:y|yes|yeah|yep|yup|ok|okay|sure|please do|go ahead)\b")


class Offer(StrEnum):
    """Yes/no questions. An affirmative answer selects the intent whose name is the lowercased member name."""

    ESCALATE = "Would you like me to call a person?"
    CREDIT = "Would you like to ask a supervisor for store credit instead?"
    CANCEL = "Would you like to request a cancellation instead?"


@dataclass(frozen=True)
class Intent:
    name: str
    # The customer's messages about this intent, newest first.
    messages: tuple[str, ...] = ()
    # The model's latest clarifying question about this intent.
    question: str = ""

    @property
    def text(self) -> str:
        return normalize_text("\n".join(self.messages))

    def has_match(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.text))

    @property
    def reason(self) -> str:
        return next((reason for reason, pattern in REASON_PATTERNS.items() if self.has_match(pattern)), "")


def normalize_text(text: str) -> str:
    return text.casefold().replace("’", "'")


def detect_intent(chat: ChatState) -> Intent:
    intent, question = Intent(""), ""
    for exchange in chat.exchanges:
        intent = _classify_answer(intent, question, exchange.asked) if question else _classify_message(exchange.asked)
        question = exchange.answered if exchange.answered.endswith("?") else ""
    return intent


def _classify_message(message: str) -> Intent:
    text = normalize_text(message)
    reason = Intent("", (message,)).reason
    for keyword in set(NEGATED_KEYWORD.findall(text)):
        text = text.replace(keyword, "")
    matched_names = [name for name, pattern in INTENT_PATTERNS.items() if re.search(pattern, text)]
    name = matched_names[0] if matched_names else ""
    if (name == "refund_question" and reason) or (name in ("return", "cancel") and reason == "duplicate_charge"):
        name = "refund"
    elif name in ACTION_INTENTS and "cancel" in matched_names and {"address", "exchange"} & set(matched_names):
        name = "conflict"
    return Intent(name, (message,))


def _classify_answer(previous: Intent, question: str, message: str) -> Intent:
    """Decides whether `message`, sent after `question`, continues the `previous` intent or starts a new one."""
    detected = _classify_message(message)
    messages = (message, *previous.messages)
    if offer := next((offer for offer in Offer if question.endswith(offer)), None):
        return Intent(offer.name.lower(), messages) if AFFIRMATIVE.match(normalize_text(message)) else detected
    if previous.name in ("refund_question", "conflict") and detected.name in ACTION_INTENTS:
        return Intent(detected.name, messages, question)
    name = "refund" if previous.name == "refund_question" else previous.name
    # A bare reason ("it never arrived", "it is broken") answers the question, although it also matches an intent.
    is_reason = name in ACTION_INTENTS and detected.reason and not detected.has_match(REFUND_PATTERN)
    is_answer = not (detected.name or NEW_QUESTION.match(detected.text))
    return Intent(name, messages, question) if is_answer or is_reason or detected.name == name else detected
