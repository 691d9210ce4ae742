"""What a model's family is known to refuse, from its provider's declaration."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from chatcodec.declarations import DECLARATIONS
from chatcodec.declarations.fields import Models

ANY_MODEL = Models("")
_LONGEST_NAME = 300


def rules_for(format: str, model: object) -> Models:
    """All the rows that match the model's name, as one."""
    return _merged(format, model[:_LONGEST_NAME]) if isinstance(model, str) else ANY_MODEL


@lru_cache(maxsize=256)
def _merged(format: str, model: str) -> Models:
    declared = DECLARATIONS[format]
    lender = DECLARATIONS.get(declared.request.shares_models_with)
    borrowed = [row for row in lender.models if row.is_shared] if lender else []
    merged = ANY_MODEL
    for row in (*borrowed, *declared.models):
        if re.search(row.names, model.lower()):
            pairs: Iterable[tuple[Any, Any]] = zip(merged, row, strict=True)
            merged = Models._make([*a, *b] if isinstance(b, list) else b or a for a, b in pairs)
    return merged
