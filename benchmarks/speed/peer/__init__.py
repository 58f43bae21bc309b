"""The same refund job on LangChain's agent and LangGraph, behind the product's own web and worker layers.

It shares the product's server, middleware, token check, live updates, Celery set-up, order look-up, prompt and tool
schemas. It is spared the rules, the journal, the reply check and the read of the charge before refunding, and its
customer confirms without resuming the graph.
"""
