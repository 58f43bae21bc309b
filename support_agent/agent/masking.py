"""Card numbers are masked before a message is stored or sent to the model."""

import re

DIGIT_GROUPS_PATTERN = re.compile(r"\d+(?:[\s.‐-―－-]{1,3}\d+)*")
SECURITY_CODE_PATTERN = re.compile(r"(\b(?:cvv2?|cvc2?|csc|security code)\b\D{0,8})\d{3,4}\b", re.IGNORECASE)


def mask_card_numbers(text: str) -> str:
    text = DIGIT_GROUPS_PATTERN.sub(lambda match: _mask_digit_groups(match[0]), text)
    return SECURITY_CODE_PATTERN.sub(r"\1•••", text)


def _mask_digit_groups(digit_groups: str) -> str:
    """A card number may adjoin other numbers, such as its expiry date, so every range of groups is tested."""
    tokens = re.split(r"(\D+)", digit_groups)  # digit groups at even indexes, separators at odd indexes
    for start in range(0, len(tokens), 2):
        for end in reversed(range(start + 1, min(start + 38, len(tokens) + 1), 2)):
            if _is_card_number(digits := "".join(tokens[start:end:2])) and tokens[start]:
                tokens[start:end] = [f"[card ending {digits[-4:]}]"] + [""] * (end - start - 1)
                break
    return "".join(tokens)


def _is_card_number(digits: str) -> bool:
    """Checks the length, the first digit and the Luhn checksum."""
    if not (13 <= len(digits) <= 19 and digits.isdecimal() and 2 <= int(digits[0]) <= 6):
        return False
    weighted_digits = (int(digit) * (1 + index % 2) for index, digit in enumerate(reversed(digits)))
    return sum(value // 10 + value % 10 for value in weighted_digits) % 10 == 0
