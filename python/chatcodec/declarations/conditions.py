"""Parses the conditions that declarations put on JSON, such as `type=message and not role`.

| Written        | Holds for                                      |
| -------------- | ---------------------------------------------- |
| `a|b`          | an object that has the key `a` or `b`          |
| `a.b`          | one whose `a` is an object with the key `b`    |
| `a[]`, `a[].b` | one whose `a` is an array with such an item    |
| `a{b and c}`   | one whose `a` is an object that meets the rest |
| `a=x|y`        | one whose `a` is the string `x` or `y`         |
| `a:string`     | one whose `a` is of a type in `_TYPES`         |
| `@name`        | whatever meets the condition of that name      |

`not`, `and`, `or` and parentheses work as in Python. In keys and strings, `*` is any text, `#` is
a digit, `except(a|b)` is any other, and single quotes go around odd characters.
Rust counterpart: `rust/core/build/conditions.rs`.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

Test: TypeAlias = Callable[[Any], bool]

_TOKEN = re.compile(r"'[^']*'|\[\]|[\w*#$/-]+|\S")
_TYPES: dict[str, Test] = {
    "string": lambda value: type(value) is str,
    "array": lambda value: type(value) is list,
    "object": lambda value: type(value) is dict,
    "true": lambda value: value is True,
    "truthy": bool,
}


class Condition(NamedTuple):
    """A compiled condition: its test, and facts that let a caller skip it for many objects."""

    holds: Test
    # An object that passes has one of these keys. Empty if that is not known.
    keys: frozenset[str] = frozenset()
    # Set if the condition is nothing but a test of the member under one of those keys.
    member: "Condition | None" = None
    # Whether only strings pass.
    is_text: bool = False


ANYTHING = Condition(lambda value: True)


class Parser:
    """Parses one condition. `named` gives the condition for an `@name`."""

    def __init__(self, text: str, named: Callable[[str], Condition]) -> None:
        self._text, self._named = text, named
        self._tokens = _TOKEN.findall(text)[::-1]

    def parse(self) -> Condition:
        condition = self._any(self.outer_term)
        self._expect("")
        return condition

    def outer_term(self) -> Condition:
        """Parse a term outside all braces. Detection overrides this to read a scope first."""
        return self._member()

    def word(self) -> str:
        if not self._tokens or not re.match(r"['\w*#$/-]", self._tokens[-1]):
            raise ValueError(f"expected a word in the condition {self._text!r}")
        return str(self._tokens.pop().strip("'"))

    def test(self) -> Condition:
        """Parse the test that follows a key, such as `=x`, `:string` or `.b`."""
        if self.take("."):
            return self._member()
        if self.take("[]"):
            item = self.test().holds
            return Condition(lambda value: type(value) is list and any(map(item, value)))
        if self.take("{"):
            inner = self._any(self._member)
            self._expect("}")
            return Condition(lambda value: type(value) is dict and inner.holds(value), inner.keys)
        if self.take(":"):
            tests = [_TYPES[name] for name in self._alternatives()]
            return Condition(lambda value: any(test(value) for test in tests))
        if self.take("="):
            matches, _ = self._words()
            return Condition(lambda value: type(value) is str and matches(value), is_text=True)
        return ANYTHING

    def _any(self, term: Callable[[], Condition]) -> Condition:
        left = self._all(term)
        if not self.take("or"):
            return left
        right = self._any(term)
        first, second = left.holds, right.holds
        keys = left.keys | right.keys if left.keys and right.keys else frozenset()
        return Condition(lambda value: first(value) or second(value), keys)

    def _all(self, term: Callable[[], Condition]) -> Condition:
        left = self._one(term)
        if not self.take("and"):
            return left
        right = self._all(term)
        first, second = left.holds, right.holds
        return Condition(lambda value: first(value) and second(value), left.keys or right.keys)

    def _one(self, term: Callable[[], Condition]) -> Condition:
        if self.take("not"):
            holds = self._one(term).holds
            return Condition(lambda value: not holds(value))
        if not self.take("("):
            return term()
        inner = self._any(term)
        self._expect(")")
        return inner

    def _member(self) -> Condition:
        if self.take("@"):
            return self._named(self.word())
        matches, keys = self._words()
        member = self.test()
        if keys and member is ANYTHING:
            return Condition(lambda it: type(it) is dict and not keys.isdisjoint(it), keys, member)

        def holds(value: Any) -> bool:
            if type(value) is dict:
                for key in keys or filter(matches, value):
                    if key in value and member.holds(value[key]):
                        return True
            return False

        return Condition(holds, keys, member if keys else None)

    def _words(self) -> tuple[Test, frozenset[str]]:
        """A test of a key or a string, and all the words that pass it, if they can be listed."""
        if self.take("except"):
            self._expect("(")
            matches, _ = self._words()
            self._expect(")")
            return lambda word: not matches(word), frozenset()
        words = frozenset(self._alternatives())
        if not any("*" in word or "#" in word for word in words):
            return words.__contains__, words
        pattern = "|".join(map(re.escape, words)).replace(r"\*", ".*").replace(r"\#", "[0-9]")
        fullmatch = re.compile(pattern, re.DOTALL).fullmatch
        return lambda word: fullmatch(word) is not None, frozenset()

    def _alternatives(self) -> list[str]:
        words = [self.word()]
        while self.take("|"):
            words.append(self.word())
        return words

    def take(self, token: str) -> bool:
        is_next = self._tokens[-1:] == [token]
        if is_next:
            self._tokens.pop()
        return is_next

    def _expect(self, token: str) -> None:
        if not self.take(token) and (token or self._tokens):
            raise ValueError(f"expected {token or 'the end'} in the condition {self._text!r}")
