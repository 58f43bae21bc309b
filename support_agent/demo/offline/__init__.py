"""The offline model: English keyword rules behind the Messages API, so the demo needs no key. It is not an LLM."""
