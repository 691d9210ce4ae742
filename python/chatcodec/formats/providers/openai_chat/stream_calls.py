"""Tells which call each piece of a Chat Completions stream belongs to.

OpenAI numbers its calls. Other servers give every call the same index or none, count the index up
within one call, leave out ids, or give each piece a new one.
"""

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.shared.arguments import Arguments
from chatcodec.formats.shared.nodes import Node
from chatcodec.formats.shared.stored_dicts import json_text
from chatcodec.formats.shared.turns import merged
from chatcodec.formats.streaming import CustomInput, Delta


class Call:
    def __init__(self, position: int, is_custom: bool = False) -> None:
        self.position = position
        self.id: str | None = None
        self.name = ""
        self.arguments = Arguments()
        self.custom = CustomInput() if is_custom else None
        self.rest: Json = {}

    @property
    def is_whole(self) -> bool:
        return self.arguments.is_whole

    def feed(self, function: Node) -> Delta:
        name = function.take("name")
        if isinstance(name, str) and name != self.name:
            self.name += name
        piece = function.take("arguments" if self.custom is None else "input") or ""
        piece = piece if isinstance(piece, str) else json_text(piece)
        if self.custom is not None:
            return self.delta(self.custom.add(piece))
        return self.delta("" if self.arguments.repeats(piece) else self.arguments.add(piece))

    def end(self, has_ended: bool) -> list[Delta]:
        rest = (
            self.arguments.rest() if self.custom is None else self.custom.end() if has_ended else ""
        )
        return [self.delta(rest)] if rest else []

    def delta(self, text: str) -> Delta:
        return Delta("tool_call", text, self.position, self.id, self.name or None)

    def function(self, has_ended: bool) -> Json:
        return {"name": self.name, "arguments": self.arguments.text(has_ended)}

    def assemble(self, has_ended: bool) -> Json:
        if self.custom is None:
            return merged({"id": self.id, "function": self.function(has_ended)}, self.rest)
        # Only a string is valid input, and free text cannot show that it was cut off.
        custom = {"name": self.name, "input": self.custom.text if has_ended else [self.custom.text]}
        return merged({"id": self.id, "type": "custom", "custom": custom}, self.rest)


class Calls:
    def __init__(self) -> None:
        self.all: list[Call] = []
        self._at: dict[int, Call] = {}
        self._by_id: dict[str | None, Call] = {}
        self._maybe_open: list[Call] = []

    def feed(self, fragment: Node) -> Delta:
        index, call_id = fragment.optional("index", int), fragment.identifier("id")
        kind = fragment.take("type")
        is_custom = kind == "custom" or (fragment.has("custom") and not fragment.has("function"))
        body = fragment.child("custom" if is_custom else "function")
        call = self._find(index, call_id, body, is_opening=kind is not None)
        if call is None:
            call = Call(len(self.all), is_custom)
            self.all.append(call)
            self._maybe_open.append(call)
        if index is not None:
            self._at[index] = call
        if call.id is None and call_id is not None:
            call.id, self._by_id[call_id] = call_id, call
        delta = call.feed(body)
        call.rest = merged(call.rest, fragment.rest())
        return delta

    def passes_on(self, index: int) -> bool:
        """Whether the call at this index gives further pieces of its arguments as they come."""
        call = self._at.get(index)
        return call is not None and call.custom is None and call.arguments.is_passed_on

    def have_ended(self, finish_reason: str | None) -> list[bool]:
        """For each call, whether no arguments at all would mean that it takes none."""
        # A call with no name holds a piece that may be any other's.
        if finish_reason is None or not all(call.name or not call.arguments for call in self.all):
            return [False] * len(self.all)
        is_cut = finish_reason in ("length", "content_filter", "error")
        return [not is_cut or call is not self.all[-1] for call in self.all]

    def _find(
        self, index: int | None, call_id: str | None, body: Node, is_opening: bool
    ) -> Call | None:
        """The call that a piece continues, or `None` if it starts one."""
        name = body.value.get("name")
        here = self._at.get(index) if index is not None else self.all[-1] if self.all else None
        if call_id is not None and (same_id := self._by_id.get(call_id)):
            here = here if here is not None and here.id == call_id else same_id
            is_elsewhere = index is not None and self._at.get(index) is not here
            return None if name and _starts_another(here, body, is_elsewhere, True) else here
        if not name:
            if here is not None and (index is not None or call_id is not None):
                return here
            return self._only_open(here) if call_id is None and any(body.value.values()) else here
        if here is None or (call_id and here.id):
            return None
        # A different name starts a new call, unless the piece can be the rest of a split name.
        opens = name != here.name and (is_opening or index is None or "id" in body.value)
        return None if _starts_another(here, body, opens, False) else here

    def _only_open(self, last: Call | None) -> Call | None:
        """The call for a piece that names none. With several open, it starts an invalid call."""
        if last is not None and not last.name:
            return last
        while self._maybe_open and self._maybe_open[-1].is_whole:
            self._maybe_open.pop()
        while len(self._maybe_open) > 1 and self._maybe_open[-2].is_whole:
            del self._maybe_open[-2]
        if not self._maybe_open:
            return last
        *earlier, newest = self._maybe_open[-2:]
        # An earlier call with no arguments may simply take none, if the newest has begun its own.
        return newest if not earlier or (newest.arguments and not earlier[0].arguments) else None


def _starts_another(call: Call, body: Node, opens: bool, has_its_id: bool) -> bool:
    """Whether a piece with a name is another call, and not more of this one."""
    if not call.name:
        return False
    if body.value["name"] != call.name:
        return opens or bool(call.arguments)
    piece = body.value.get("arguments") or ""
    piece = piece if isinstance(piece, str) else json_text(piece)
    if not call.is_whole:
        return opens and not call.arguments
    if call.arguments.repeats(piece):
        return opens or not (has_its_id or call.id)
    return opens or (bool(piece.strip()) and call.arguments.text(True) != "{}")
