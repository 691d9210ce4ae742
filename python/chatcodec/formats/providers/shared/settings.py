"""Adds the settings that a provider requires of a request, and removes those that it refuses."""

from chatcodec._json import value_at
from chatcodec.declarations import condition
from chatcodec.declarations.fields import Declaration
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.output import Output


def fit_settings(body: Json, declared: Declaration, output: Output) -> None:
    """Change the top-level keys of `body`. The objects under them are not changed."""
    request = declared.request
    for key in output.server.refused_keys:
        body.pop(key, None)
    budget = value_at(body, (*request.thinking, "budget_tokens")) if request.thinking else None
    if budget and condition(declared.name, request.forces_call).holds(body):
        # The program relies on the call that it forced, so thinking gives way.
        *outer, last = request.thinking
        owner = body
        for key in outer:
            owner[key] = dict(owner[key])
            owner = owner[key]
        del owner[last]
        output.lose("thinking beside a forced tool: turned off", f"$.{'.'.join(request.thinking)}")
        budget = None
    if request.default_max_tokens and value_at(body, request.max_tokens) is None:
        # Thinking counts towards the limit, which must be above its budget.
        [key] = request.max_tokens
        body[key] = request.default_max_tokens + (budget if isinstance(budget, int) else 0)
