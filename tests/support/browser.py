"""Checks that apply to every page, run in Chromium."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

expect.set_options(timeout=15_000)

# Preloading makes axe add inline styles, which the content security policy would report.
AXE_OPTIONS = {"resultTypes": ["violations"], "preload": {"assets": []}}
DARK_PHONE, LIGHT_DESKTOP = ("dark", 375), ("light", 1280)


def collect_browser_errors(context):
    """Returns a list to which every script error and content security policy violation is appended."""
    errors = []
    context.on("weberror", lambda error: errors.append(str(error.error)))
    context.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
    return errors


def find_serious_violations(page):
    violations = Axe().run(page, options=AXE_OPTIONS).response["violations"]
    return [
        (violation["id"], violation["nodes"][0]["html"])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ]


def assert_accessible(page):
    """Asserts no serious axe violation and no horizontal overflow, dark on a phone and light on a desktop."""
    for scheme, width in (DARK_PHONE, LIGHT_DESKTOP):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        assert find_serious_violations(page) == [], page.url
        assert page.evaluate("document.documentElement.scrollWidth") <= width, page.url
