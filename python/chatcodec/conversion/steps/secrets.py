"""Finds secrets of well-known shapes, and the user's own patterns, and replaces them.

Each shape takes linear time: it starts only where a run of its characters does, and its repeats are
possessive or bounded.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from chatcodec._backend import current_backend
from chatcodec.history import MessageList

REDACTED = "[redacted]"


class _Shape(NamedTuple):
    name: str
    # A text with none of these, in lower case, is not searched.
    hints: Sequence[str]
    pattern: re.Pattern[str]
    # The group that is replaced.
    group: str | int = 0


# In JSON or code inside a text, a key may directly follow an escape such as `\n` or `%3D`.
_START = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt])|(?<=%3D)|(?<=%20)|(?<=[ :]-))"
_WORD = "[A-Za-z0-9_-]"
_ALNUM = "[A-Za-z0-9]"
_END = f"(?!{_ALNUM})"
# Words joined by dashes, as in a class's name, have no long run with a digit or a capital.
_IS_RANDOM = rf"(?={_WORD}{{0,64}}?(?={_ALNUM}{{10}})[a-z]{{0,40}}+[A-Z0-9])"
_PEM = "-----{} [A-Z0-9 ]{{0,30}}PRIVATE KEY(?: BLOCK)?-----"
_GAP = "(?:(?!-----).){0,160}?"
# From the end of a name, which may be in quotes, to where its value or the value's quote starts.
_IS = r"""\\?["']?[ \t]{0,8}+[:=][ \t]{0,8}+"""
_QUOTE = r"""\\?["']"""
_UNQUOTED = r"""[^\s"'`\\]"""


def _key(name: str, hints: str, pattern: str) -> _Shape:
    return _Shape(name, hints.split(), re.compile(f"{_START}(?:{pattern})"))


_SHAPES = (
    _Shape(
        "private key",
        ["private key"],
        # The lines may be numbered, quoted or cut off. A header alone is code that looks for one.
        re.compile(
            rf"(?s){_PEM.format('BEGIN')}(?:[\sA-Za-z0-9+/=\\]++{_PEM.format('END')}"
            rf"|(?:{_GAP}[A-Za-z0-9+/=]{{40,}}+)++(?:{_GAP}{_PEM.format('END')})?)"
        ),
    ),
    _key("Anthropic key", "sk-ant-", rf"sk-ant-{_WORD}{{20,}}+"),
    _key(
        "OpenAI-style key",
        "sk-",
        rf"sk-(?:(?:proj|svcacct|admin|or-v1)-|{_IS_RANDOM}){_WORD}{{20,}}+",
    ),
    _key("AWS key", "akia asia", rf"(?:AKIA|ASIA)[A-Z0-9]{{16}}{_END}"),
    _key(
        "GitHub token",
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
        rf"gh[pousr]_{_ALNUM}{{30,}}+|github_pat_\w{{22,}}+",
    ),
    _key("GitLab token", "glpat-", rf"glpat-{_WORD}{{20,}}+"),
    _key(
        "Google key",
        "aiza ya29. gocspx-",
        rf"AIza{_WORD}{{30,}}+|ya29\.[\w.-]{{20,}}+|GOCSPX-{_WORD}{{20,}}+",
    ),
    _key("Slack token", "xox xapp-", rf"(?:xox[abeoprs]|xapp)-[0-9]{_WORD}{{10,}}+"),
    _key("Stripe key", "_live_ _test_ whsec_", rf"(?:[sr]k_(?:live|test)|whsec)_{_ALNUM}{{16,}}+"),
    _key("Hugging Face token", "hf_", rf"hf_{_ALNUM}{{30,}}+"),
    _key("npm or PyPI token", "npm_ pypi-", rf"npm_{_ALNUM}{{36,}}+|pypi-Ag{_WORD}{{40,}}+"),
    _key(
        "other vendor's key",
        "gsk_ xai- pplx- r8_ sg. dop_v1_ shpat_",
        rf"(?:gsk_|xai-|pplx-|r8_|dop_v1_|shpat_){_ALNUM}{{32,}}+"
        rf"|SG\.{_WORD}{{16,}}+\.{_WORD}{{16,}}+",
    ),
    _key("JSON Web Token", "eyj", rf"eyJ{_WORD}{{8,}}+\.e{_WORD}{{2,}}+\.{_WORD}*+"),
    _Shape(
        "webhook",
        ["hooks.slack.com/", "/api/webhooks/"],
        re.compile(
            r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/"
            r"(?P<secret>[\w/-]{24,}+)"
        ),
        "secret",
    ),
    _Shape(
        "password in a URL",
        ["://"],
        # Not a port before a query, or a placeholder such as `${PASSWORD}`.
        re.compile(
            r"""://[^\s/:"'<>]*+:(?!\d*+[?#,]|\$[{(]|\$[A-Z_]++@|[{*\[]|%[s(])"""
            r"""(?P<secret>[^\s/"'<>]+)(?=@[\w\[])"""
        ),
        "secret",
    ),
    _Shape(
        "token in a URL",
        ["://", "sig=", "signature="],
        re.compile(
            r"(?:https?://(?=\w{32,}+@)|[?&](?:sig|X-Amz-Signature|X-Goog-Signature)=)"
            r"(?P<secret>[\w%+/=-]{32,}+)"
        ),
        "secret",
    ),
    _Shape(
        "password for curl",
        ["curl "],
        re.compile(
            r"""\bcurl [^\n]{0,200}?(?<= )(?:-u|--user) \\?["']?[\w.@-]{1,64}+:(?![$<{\[])"""
            rf"(?P<secret>{_UNQUOTED}++)"
        ),
        "secret",
    ),
    _Shape(
        "authorization header",
        ["bearer ", "authorization"],
        re.compile(
            r"""(?i:\bbearer (?=[\w.~+/-]{0,64}?[0-9]|(?-i:[a-zA-Z]{20}))"""
            r"""|\bauthorization[\\"':= ]{1,8}+(?:basic|token) )(?P<secret>[\w.~+/-]{16,}+=*+)"""
        ),
        "secret",
    ),
    _Shape(
        "assigned secret",
        ["secret", "passw"],
        # Only quotes, or a variable of the shell, tell a value with symbols from code.
        re.compile(
            rf"(?:(?i:passw(?:or)?d|secret(?:_key)?){_IS}{_QUOTE}|(?:PASSW(?:OR)?D|SECRET)=)"
            rf"(?![$<{{\[%(]|[\w.]++[(\[])(?={_UNQUOTED}{{0,64}}?[0-9])(?={_UNQUOTED}{{0,64}}?[A-Za-z])"
            rf"(?P<secret>{_UNQUOTED}{{8,}}+)"
        ),
        "secret",
    ),
    _Shape(
        "assigned secret",
        ["key", "secret", "token", "passw"],
        # The value has letters and digits, and is no call, attribute or class.
        re.compile(
            r"(?i)(?:(?:(?:api|secret|access|account|private)[_-]?key|secret|passw(?:or)?d"
            r"|(?:access|auth|api|bot|refresh|session)[_-]?token|(?<![a-z_])token"
            rf"|(?-i:_TOKEN|_KEY(?==))){_IS}|--(?:api-key|password|token) |<password>)(?:{_QUOTE})?"
            r"(?-i:(?![A-Z]\w{1,40}(?:Key|Token|Secret)\b))"
            r"(?=[a-z+/_-]{0,64}+[0-9])(?=[0-9+/_-]{0,64}+[a-z])(?![a-z0-9]{0,20}+_[a-z]{2,20}+[_\W])"
            r"(?P<secret>[a-z0-9+/_~-]{12,256}+[a-z0-9+/_~=-]*+)(?![(\[]|\.\w)"
        ),
        "secret",
    ),
)
_HINTS = {hint for shape in _SHAPES for hint in shape.hints}
_BASE64 = re.compile(r"[A-Za-z0-9+/]{64,}+=*+")


class Redactor:
    """`counts` has the number replaced of each shape. It never has a secret, or a pattern."""

    def __init__(self, patterns: Sequence[re.Pattern[str]] = ()) -> None:
        self.counts: Counter[str] = Counter()
        self._own = [_Shape(f"pattern {at}", (), it) for at, it in enumerate(patterns, 1)]

    def __call__(self, conversation: MessageList) -> MessageList:
        redacted = conversation.map_text(lambda text: self._replaced(text, self._own))
        # `map_text` leaves alone ids, URLs and keys, and shows a value without its key.
        for at, message in enumerate(redacted):
            if _has_secret(message.to_json()):
                stored = message.to_dict()
                if (new := self._swept(stored)) != stored:
                    redacted[at] = current_backend.decode_message(current_backend.encode_json(new))
        if redacted.metadata and _has_secret(current_backend.encode_json(redacted.metadata)):
            redacted.metadata = self._swept(redacted.metadata)
        return redacted

    def _swept(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {self._swept(name): self._swept(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self._swept(item) for item in value]
        if not isinstance(value, str) or (key == "data" and _BASE64.fullmatch(value)):
            return value
        # The key is redacted by itself, so here it only tells what the value is.
        label = f'{key}: "' if key and not _has_secret(key.encode(errors="replace")) else ""
        return self._replaced(label + value).removeprefix(label)

    def _replaced(self, text: str, own: Sequence[_Shape] = ()) -> str:
        for shape in (*_hinted(text), *own):
            text = shape.pattern.sub(partial(_replacement, shape, self.counts), text)
        return text


def _has_secret(json: bytes) -> bool:
    text = json.decode()
    return any(shape.pattern.search(text) for shape in _hinted(text))


def _hinted(text: str) -> list[_Shape]:
    found = set(filter(text.lower().__contains__, _HINTS))
    return [shape for shape in _SHAPES if not found.isdisjoint(shape.hints)] if found else []


def _replacement(shape: _Shape, counts: Counter[str], found: re.Match[str]) -> str:
    start, end = found.span(shape.group)
    if start == end:
        return ""
    counts[shape.name] += 1
    return found.string[found.start() : start] + REDACTED + found.string[end : found.end()]
