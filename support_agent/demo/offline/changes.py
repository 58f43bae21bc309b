"""Intent handlers that propose a cancellation, an address change, a return or an exchange."""

import re

from babel import Locale

from support_agent.demo.offline.intents import Intent, Offer
from support_agent.demo.offline.resolution import resolve_items, resolve_order, resolve_quantity, tokenize_text
from support_agent.demo.offline.state import ChatState, EarlyReply, Json

OPTION_ALIASES = {"extra large": "xl", "x-large": "xl", "small": "s", "medium": "m", "large": "l", "gray": "grey"}
SIZE_ORDER = ["xs", "s", "m", "l", "xl"]
COUNTRY_ALIASES = {"us": "US", "usa": "US", "uk": "GB"}
ADDRESS = re.compile(r"(?<![\w#-])\d{1,5}[a-z]? (?!to\b)[^\W\d][^,\n]*[,\n].+", re.IGNORECASE | re.DOTALL)
POSTAL_CODE = re.compile(r"\b(?:\d{4,5}(?:-\d{4})?|[a-z]{1,2}\d[a-z\d]? ?\d[a-z][a-z\d])\b", re.IGNORECASE)


def propose_cancellation(chat: ChatState, intent: Intent) -> str:
    if intent.has_match(r"mistake|accident"):
        reason = "ordered_by_mistake"
    elif intent.has_match(r"need|want it|my mind|any ?more"):
        reason = "no_longer_needed"
    else:
        reason = "other"
    return chat.propose_action("cancel_order", resolve_order(chat, intent, "unshipped"), reason=reason)


def propose_return(chat: ChatState, intent: Intent) -> str:
    order = resolve_order(chat, intent, "delivered")
    items = [{"sku": item["sku"], "quantity": resolve_quantity(item, intent)} for item in resolve_items(order, intent)]
    return chat.propose_action("return_items", order, items=items)


def propose_address_change(chat: ChatState, intent: Intent) -> str:
    # Strip the address first: a street name can match a product, and a postal code can match an order number.
    stripped_messages = tuple(ADDRESS.sub("", message) for message in intent.messages)
    order = resolve_order(chat, Intent(intent.name, stripped_messages), "unshipped")
    if order["status"] != "unshipped":
        raise EarlyReply(
            f"Order {order['order_id']} is past the point where I can change its address. {Offer.ESCALATE}"
        )
    current_address = order["untrusted_text"]["shipping_address"]
    for message in intent.messages:
        if address := _parse_address(message, current_address):
            return chat.propose_action("change_address", order, address=address)
    raise EarlyReply("I need it with commas, like “5 Oak Street, Salem, OR 97301”. What is the new address?")


def propose_exchange(chat: ChatState, intent: Intent) -> str:
    order = resolve_order(chat, intent, "delivered", "unshipped")
    item = resolve_items(order, intent)[0]
    variants = chat.call_tool("get_product", product_id=item["sku"])["product"]["variants"]
    alternatives = [variant for variant in variants if variant["sku"] != item["sku"]]
    if not any(variant["available"] for variant in alternatives):
        raise EarlyReply(f"No other version of the {item['name']} is in stock. {Offer.ESCALATE}")
    current_options = next((_get_options(variant) for variant in variants if variant["sku"] == item["sku"]), set())
    matches = (_find_requested_variant(message, current_options, alternatives) for message in intent.messages)
    new_variant = next(filter(None, matches), None)
    if not (new_variant and new_variant["available"]):
        prefix = "That one is out of stock. " if new_variant else ""
        raise EarlyReply(f"{prefix}{describe_available_variants(alternatives)} Which would you like?")
    swap = {"sku": item["sku"], "new_sku": new_variant["sku"], "quantity": resolve_quantity(item, intent)}
    return chat.propose_action("exchange_items", order, swaps=[swap])


def describe_available_variants(variants: list[Json]) -> str:
    option_lists = (sorted(variant["options"].items()) for variant in variants if variant["available"])
    names = [" ".join(value for _, value in options) or "one version" for options in option_lists]
    return f"In stock: {', '.join(names) or 'none'}."


def _get_options(variant: Json) -> set[str]:
    return {value.casefold() for value in variant["options"].values()}


def _find_requested_variant(message: str, current_options: set[str], alternatives: list[Json]) -> Json | None:
    """Returns the alternative that has the options named in `message` and shares the most with `current_options`."""
    text = message.casefold()
    is_size_up = bool(re.search(r"too (?:small|tight)|bigger|larger|size up", text))
    is_size_down = bool(re.search(r"too (?:big|large)|smaller|size down", text))
    size_offset = is_size_up - is_size_down
    text = re.sub(r"too \w+", "", text)  # "too small" does not request size S
    text = re.sub("|".join(rf"\b{alias}\b" for alias in OPTION_ALIASES), lambda match: OPTION_ALIASES[match[0]], text)
    other_options = {option for variant in alternatives for option in _get_options(variant)} - current_options
    requested_options = tokenize_text(text) & other_options
    if not requested_options and size_offset and (size := next(iter(current_options & set(SIZE_ORDER)), None)):
        index = SIZE_ORDER.index(size) + size_offset
        requested_options = set(SIZE_ORDER[index : index + 1])
    if not requested_options:
        return None
    candidates = [variant for variant in alternatives if requested_options <= _get_options(variant)]
    return max(candidates, key=lambda variant: len(_get_options(variant) & current_options), default=None)


def _parse_address(message: str, defaults: Json) -> Json | None:
    """Parses "street, [unit,] city, [region] postal code, [country]". `defaults` supplies the name and country."""
    if not (match := ADDRESS.search(message)):
        return None
    text = re.sub(r"\b(?:instead|please|pls|thanks|thank you)\b.*", "", match[0], flags=re.IGNORECASE | re.DOTALL)
    street, *parts = filter(None, (part.strip(" .!?") for part in re.split(r"[,\n]", text)))
    address = {"name": defaults.get("name", ""), "line1": street, "country": defaults.get("country", "")}
    country_codes = {name.casefold(): code for code, name in Locale("en").territories.items()} | COUNTRY_ALIASES
    if parts and parts[-1].casefold() in country_codes:
        address["country"] = country_codes[parts.pop().casefold()]
    if parts and re.match(r"(?:apt|apartment|flat|unit|suite)\b", parts[0], re.IGNORECASE):
        address["line2"] = parts.pop(0)
    locality = ", ".join(parts)
    if not (postal_code := POSTAL_CODE.search(locality)):
        return None
    city = locality.replace(postal_code[0], "").strip(" ,")
    if region := re.search(r"[ ,]+([A-Za-z]{2})$", city):
        address["region"] = region[1].upper()
        city = city[: region.start()]
    return address | {"city": city, "postal_code": postal_code[0].upper()} if city else None
