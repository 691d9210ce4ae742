"""Detects a document's format, by the `detect` rules in the formats' declarations.

A rule is a confidence and a condition, such as `certain if part.type=tool_use`. Each format's first
rule that holds gives its confidence, and the highest wins. The conditions are those of
`declarations/conditions.py`, except that a term starts with one of the scopes of `Signature`, and
holds if any value in that scope passes.

Rust counterpart: `formats/detection.rs`.
"""

from enum import IntEnum
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

from chatcodec.declarations import DECLARATIONS, LIST_KEYS, condition, named_condition
from chatcodec.declarations.conditions import ANYTHING, Condition, Parser, Test


class Confidence(IntEnum):
    NO = 0
    # It is read in this format only if no other reads it, and no key holds a conversation.
    FALLBACK = 1
    # It could be read, but nothing in it points to this format.
    POSSIBLE = 2
    # It has something that few formats share.
    LIKELY = 3
    # It has something that no other format has.
    CERTAIN = 4
    # The same, and it outweighs the top-level keys, where an application may put anything.
    DECISIVE = 5


_NO, _FALLBACK = Confidence.NO, Confidence.FALLBACK


class Detection(NamedTuple):
    confidence: Confidence
    # The formats with that confidence. Empty unless it is at least `POSSIBLE`.
    formats: list[str]
    fallback: str | None


class Scope:
    """Some of a document's values, with all the keys and `type`s that those have."""

    __slots__ = ("keys", "types", "values")

    def __init__(self, values: list[Any]) -> None:
        self.values = values
        objects = [value for value in values if type(value) is dict]
        self.keys: set[str] = set().union(*objects)
        typed = objects if "type" in self.keys else ()
        self.types = {kind for item in typed if type(kind := item.get("type")) is str}


_NOTHING = Scope([])


class Signature:
    """A document's values, grouped into scopes for the rules. All its messages are included."""

    def __init__(self, value: Any) -> None:
        is_object = isinstance(value, dict)
        key = list_key_of(value) if is_object else None
        listed = value if key is None else value[key]
        items = listed if isinstance(listed, list) else [listed]
        messages = [item for item in items if type(item) is dict]
        contents = (message.get("content") for message in messages)
        parts = [part for content in contents if type(content) is list for part in content]

        # The document if it is an object. `request` is the same, unless the document is a message.
        self.document = Scope([value]) if is_object else _NOTHING
        self.request = _NOTHING if "role" in self.document.keys else self.document
        # The key that holds the messages. A bare list, one message and a reply have none.
        self.list_key = _NOTHING if key is None else Scope([key])
        # The objects in the list; the first; the only one. An object with no list counts as one.
        self.message = self.document if is_object and key is None else Scope(messages)
        self.first = self.message if len(messages) < 2 else Scope(messages[:1])
        self.only = self.message if len(messages) < 2 else _NOTHING
        # The items of the messages' `content` arrays.
        self.part = Scope(parts) if parts else _NOTHING
        self.keys = self.document.keys | self.message.keys | self.part.keys
        self.answers: dict[Test, bool] = {}

    def meets(self, format: str, text: str) -> bool:
        """Whether it meets a detection condition, whose `@name`s are that format's."""
        return bool(text) and _compiled(format, text).holds(self)


def list_key_of(value: dict[str, Any]) -> str | None:
    if "role" not in value:
        for key in LIST_KEYS:
            if isinstance(value.get(key), list):
                return key
    return None


def detect(signature: Signature) -> Detection:
    found = {
        name: confidence
        for name, keys in _needed_keys().items()
        if not (keys and keys.isdisjoint(signature.keys))
        and (confidence := confidence_in(name, signature))
    }
    for state in signature.request.values if not signature.list_key.values else ():
        for name, declared in DECLARATIONS.items():
            is_asked = declared.items.under_any_key and name not in found
            if is_asked and (key := state_key(state, name)) is not None:
                found[name] = confidence_in(name, Signature(state[key]))
    fallbacks = [name for name in found if found[name] is _FALLBACK]
    best = max(found.values(), default=_FALLBACK)
    formats = [] if best is _FALLBACK else [name for name in found if found[name] is best]
    return Detection(best if formats else _NO, formats, fallbacks[-1] if fallbacks else None)


def confidence_in(format: str, signature: Signature) -> Confidence:
    for test, confidence in _rules_of(format):
        if test.holds(signature):
            return confidence
    return _NO


def state_key(state: dict[str, Any], format: str) -> str | None:
    """The key of an application's state whose list is in this format, if no other has messages."""
    lists = {key: Signature(item) for key, item in state.items() if isinstance(item, list)}
    ours = [key for key, signature in lists.items() if confidence_in(format, signature)]
    others = [key for key in lists if key not in ours and "role" in lists[key].message.keys]
    return ours[0] if len(ours) == 1 and not others else None


@cache
def _rules_of(format: str) -> list[tuple[Condition, Confidence]]:
    rules = (rule.partition(" if ") for rule in DECLARATIONS[format].detect)
    return [
        (_compiled(format, text) if text else ANYTHING, Confidence[name.upper()])
        for name, _, text in rules
    ]


@cache
def _needed_keys() -> dict[str, frozenset[str]]:
    """For each format, keys of which any of its documents has one. Empty if they are not known."""
    needed = {name: [it.keys for it, level in _rules_of(name) if level] for name in DECLARATIONS}
    return {name: frozenset().union(*sets if all(sets) else ()) for name, sets in needed.items()}


@cache
def _compiled(format: str, text: str) -> Condition:
    return _RuleParser(format, text).parse()


class _RuleParser(Parser):
    def __init__(self, format: str, text: str) -> None:
        super().__init__(text, lambda name: condition(*named_condition(format, name)))
        self._format = format

    def outer_term(self) -> Condition:
        if self.take("@"):
            return _remembered(_compiled(*named_condition(self._format, self.word())))
        scope, test = self.word(), self.test()
        return Condition(_in_scope(scope, test), test.keys)


def _remembered(named: Condition) -> Condition:
    """Cache a named condition for each document. Several formats use it, and it may be slow."""
    holds = named.holds

    def answer(signature: Signature) -> bool:
        if (known := signature.answers.get(holds)) is None:
            known = signature.answers[holds] = holds(signature)
        return known

    return Condition(answer, named.keys)


def _in_scope(name: str, test: Condition) -> Test:
    """A test of a scope. Most need only its sets of keys and types, and not each value."""
    scope_of, (holds, keys, member, _) = attrgetter(name), test
    if member is ANYTHING:
        return lambda signature: not keys.isdisjoint(scope_of(signature).keys)
    if member is not None and member.is_text and keys == {"type"}:
        return lambda signature: any(map(member.holds, scope_of(signature).types))

    def in_any(signature: Signature) -> bool:
        scope = scope_of(signature)
        if not scope.values or (keys and keys.isdisjoint(scope.keys)):
            return False
        return any(map(holds, scope.values))

    return in_any
