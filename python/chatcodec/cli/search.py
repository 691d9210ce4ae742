"""Finds the lines of messages that match a pattern, and passes over JSON that cannot have one."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from typing import Any

from chatcodec._backend import current_backend
from chatcodec.formats.shared.nodes import json_in
from chatcodec.message import Message, Part, Text, Thinking, ToolCall, ToolResult

# JSON escapes the first of these, and readers add the others around a log's text.
_NOT_VERBATIM = re.compile(r'[\0-\x1f"\\/\ud800-\udfff`*]')
# The only letters beyond ASCII that match one of ASCII's when case is ignored.
_OTHER_CASES = {"i": "\u0130\u0131", "k": "\u212a", "s": "\u017f"}
_MOST_WORDS = 16
_SHORTEST_RARE_WORD = 3
_Find = Callable[[str, int], re.Match[str] | None]
_parser: Any = import_module("re._parser")


class Search:
    def __init__(self, pattern: str, is_fixed: bool, ignores_case: bool) -> None:
        source = re.escape(pattern) if is_fixed else pattern
        try:
            self.pattern = re.compile(source, re.MULTILINE | (re.IGNORECASE if ignores_case else 0))
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"invalid pattern: {error}; -F searches for plain text") from None
        folds = self._folds = bool(self.pattern.flags & re.IGNORECASE)
        words = _required_words(_parser.parse(source, self.pattern.flags), folds)
        # Plain words are found many times quicker than a pattern, unless they are everywhere.
        self._find_word: _Find | None = None
        if min(map(len, words), default=0) >= _SHORTEST_RARE_WORD:
            plain = (re.escape(word.lower() if folds else word) for word in words)
            self._find_word = re.compile("|".join(plain)).search
        if folds:
            letters = "".join(words).lower()
            words += [other for it in _OTHER_CASES if it in letters for other in _OTHER_CASES[it]]
        text = "\n".join(words)
        self._words = text.encode().lower() if folds else text.encode()
        self._characters = "".join(set(text + text.swapcase() if folds else text) - {"\n"})
        # With these, a line may match although the whole text does not.
        self._sees_neighbours = re.search(r"\\[AZz]|\(\?<?[!>]|[*+?}]\+", source) is not None

    def candidates(self, texts: list[bytes]) -> Sequence[int]:
        """The positions of the JSON texts that may have a match."""
        if not self._words:
            return range(len(texts))
        return current_backend.may_contain(texts, self._words, self._characters, self._folds)

    def matches(self, message: Message) -> Iterator[tuple[Part, list[str]]]:
        """The lines that match in each of the message's texts."""
        for part in message.parts:
            for text in _texts_of(part):
                lines = self._possible_lines(text.replace("\r\n", "\n"))
                if found := list(filter(self.pattern.search, lines)):
                    yield part, found

    def _possible_lines(self, text: str) -> Iterable[str]:
        if self._find_word is not None and (text.isascii() or not self._folds):
            return _lines_with(self._find_word, text, text.lower() if self._folds else text)
        if not self._sees_neighbours:
            found = self.pattern.search(text)
            text = text[text.rfind("\n", 0, found.start()) + 1 :] if found else ""
        return text.removesuffix("\n").split("\n") if text else ()


def _lines_with(find_word: _Find, text: str, folded: str) -> Iterator[str]:
    end = 0
    while found := find_word(folded, end):
        start = text.rfind("\n", 0, found.start()) + 1
        if (end := text.find("\n", found.end())) < 0:
            end = len(text)
        yield text[start:end]


def _required_words(nodes: Iterable[tuple[Any, Any]], folds: bool) -> list[str]:
    """Words of which every match has one, as long as can be found. Empty if there are none."""
    choices: list[list[str]] = []
    run = ""
    for operation, argument in nodes:
        name = operation.name
        if name == "LITERAL" and _is_verbatim(chr(argument), folds):
            run += chr(argument)
            continue
        choices.append([run] if run else [])
        run = ""
        if name == "SUBPATTERN" and not argument[1] & re.IGNORECASE:
            choices.append(_required_words(argument[3], folds))
        elif name.endswith("_REPEAT") and argument[0]:
            choices.append(_required_words(argument[2], folds))
        elif name == "BRANCH":
            each = [_required_words(branch, folds) for branch in argument[1]]
            words = [word for words in each for word in words]
            choices.append(words if all(each) and len(words) <= _MOST_WORDS else [])
    choices.append([run] if run else [])
    return max(choices, key=lambda words: min(map(len, words), default=0))


def _is_verbatim(character: str, folds: bool) -> bool:
    """Whether JSON has it as it is or as `\\uXXXX`, and comparing bytes can find it."""
    has_other_cases = not character.isascii() and character.lower() != character.upper()
    return not _NOT_VERBATIM.match(character) and not (folds and has_other_cases)


def _texts_of(part: Part) -> Iterator[str]:
    match part:
        case Text(text) | Thinking(text):
            yield text
        case ToolCall():
            yield from _values_in(part.arguments if part.is_valid else part.raw_arguments)
        case ToolResult():
            texts = [item.text for item in part.content or () if isinstance(item, Text)]
            said = list(_values_in(texts))
            yield from said
            # A result may have its value as text too.
            whole = "\n".join(said)
            yield from (text for text in _values_in(part.value) if text not in whole)


def _values_in(value: Any) -> Iterator[str]:
    """Tools often give JSON as text, where escapes would hide lines and letters."""
    if isinstance(value, str):
        is_json = "\\" in value and value.lstrip().startswith(("{", "["))
        decoded = json_in(value) if is_json else None
        yield from [value] if decoded is None else _values_in(decoded)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _values_in(item)
    elif value is not None:
        yield current_backend.encode_json(value).decode()
