"""Seeded, realistic histories of `role` and `content` dicts, for benchmarks."""

import json
from collections.abc import Callable, Iterator
from itertools import islice
from random import Random
from typing import Any

Turns = Iterator[dict[str, Any]]

_THINGS = [
    *("the night train", "a sourdough starter", "the quarterly budget", "my bicycle chain"),
    *("the garden wall", "a standing desk", "the guest list", "our backup routine"),
    *("the reading group", "a second-hand piano", "the kitchen tiles", "the ferry booking"),
]
_QUESTIONS = (
    "What should I check first about {thing}?",
    "I have {number} days to sort out {thing}. Where would you start?",
    "Could you explain why {thing} keeps causing trouble, in plain words?",
    "Thanks, that helps. Is there a cheaper way to deal with {thing}?",
    "Write a short note to my neighbour about {thing}.",
)
_ANSWERS = (
    "Start with {thing}, because everything else depends on it.",
    "Most people allow about {number} minutes for this, and a little more the first time.",
    "If that does not settle it, write down what changed and when you first noticed.",
    "There is a trade-off here: the quick fix is cheap, but you will be back within a year.",
    "It is worth asking for {number} days' notice, so that nobody has to rush.",
    "Keep the receipts for {thing} in one place; you may need them later.",
    "A common mistake is to change several things at once, which hides the real cause.",
    "Once that is done, {thing} should need no more than an occasional look.",
    "I can't be sure without more detail, but the likeliest explanation is ordinary wear.",
)
_NAMES = ("invoice", "parcel", "session", "ledger", "route", "sensor", "ticket", "batch")
_CODE = (
    'def load_{name}(path: str) -> dict:\n    """Read one {name} from disk."""\n'
    '    with open(path, encoding="utf-8") as file:\n        return json.load(file)\n',
    'if {name}["status"] == "open" and {name}["age"] > {number}:\n'
    '    log.warning("stale {name}: %s", {name}["id"])\n    continue\n',
    'PATTERN = re.compile(r"^{name}-(\\d+)\\s+\\"(.*)\\"$")\n',
    "class {name}_cache:\n    def __init__(self):\n        self.limit = {number}\n"
    "        self.items = []\n\n    def clear(self):\n        del self.items[:]\n",
    "for index, {name} in enumerate(pending):\n    total += {name}.amount * {number}\n"
    '    print(index, total, sep="\\t")\n',
)
_LANGUAGES = (
    (
        *("请帮我安排下周{number}个人的行程。", "先确认出发时间，再预订车票会比较稳妥。"),
        *("如果下雨，可以改去附近的博物馆。", "这道菜大约需要{number}分钟，火不要太大。"),
    ),
    (
        *("駅までの行き方を教えてください。", "歩いて{number}分ほどかかります。"),
        *("念のため、前日に予約を確認しておきましょう。", "ありがとうございます、助かりました。"),
    ),
    (
        *("Как лучше хранить яблоки зимой?", "Обычно хватает {number} минут."),
        *("Сначала проверьте, закрыто ли окно.", "Спасибо, теперь всё понятно."),
    ),
    (
        *("Où puis-je déposer mon vélo près de la gare ?", "Comptez environ {number} minutes."),
        *("Il vaut mieux réserver dès la veille, surtout l’été.", "Très bien, c’est noté 🙂"),
    ),
)


def sample_history(count: int, seed: int = 0, style: str = "chat") -> list[dict[str, Any]]:
    """`count` messages, the same for the same arguments.

    | Style          | JSON a message | Holds                                        |
    | -------------- | -------------- | -------------------------------------------- |
    | `chat`         | about 290 B    | English prose, few escapes                   |
    | `agent`        | about 950 B    | code and JSON in calls and results, escapes  |
    | `multilingual` | about 200 B    | Chinese, Japanese, Russian and French        |
    """
    if style not in STYLES:
        raise ValueError(f"expected a style among {', '.join(STYLES)}, found {style!r}")
    return list(islice(STYLES[style](Random(seed)), count))


def _filled(random: Random, templates: tuple[str, ...], fewest: int, most: int) -> list[str]:
    return [
        template.format(
            thing=random.choice(_THINGS), name=random.choice(_NAMES), number=random.randint(2, 90)
        )
        for template in random.choices(templates, k=random.randint(fewest, most))
    ]


def _prose(random: Random, most_sentences: int) -> str:
    sentences = _filled(random, _ANSWERS, 1, most_sentences)
    paragraphs = [" ".join(sentences[start : start + 5]) for start in range(0, len(sentences), 5)]
    return "\n\n".join(paragraphs)


def _chat(random: Random) -> Turns:
    yield {"role": "system", "content": "You are a patient assistant. Give practical advice."}
    while True:
        yield {"role": "user", "content": " ".join(_filled(random, _QUESTIONS, 1, 2))}
        yield {"role": "assistant", "content": _prose(random, 10)}


def _multilingual(random: Random) -> Turns:
    while True:
        language = random.choice(_LANGUAGES)
        yield {"role": "user", "content": " ".join(_filled(random, language, 1, 2))}
        yield {"role": "assistant", "content": " ".join(_filled(random, language, 2, 8))}


def _agent(random: Random) -> Turns:
    yield {"role": "system", "content": "You maintain a Python service. Test before you answer."}
    while True:
        task = f"The {random.choice(_NAMES)} report is wrong since Monday. Find out why and fix it."
        yield {"role": "user", "content": task}
        for _ in range(random.randint(3, 9)):
            name, arguments, result = _tool_use(random)
            call_id = f"call_{random.getrandbits(96):024x}"
            function = {"name": name, "arguments": json.dumps(arguments)}
            yield {
                "role": "assistant",
                "content": _prose(random, 3) if random.random() < 0.6 else None,
                "tool_calls": [{"id": call_id, "type": "function", "function": function}],
            }
            yield {"role": "tool", "tool_call_id": call_id, "content": result}
        yield {"role": "assistant", "content": _prose(random, 8)}


def _tool_use(random: Random) -> tuple[str, dict[str, Any], str]:
    """A tool's name, its arguments and its result."""
    subject = random.choice(_NAMES)
    path = f"service/{subject}.py"
    match random.randrange(3):
        case 0:
            return "read_file", {"path": path}, "\n".join(_filled(random, _CODE, 4, 34))
        case 1:
            code = "\n".join(_filled(random, _CODE, 2, 17))
            return "write_file", {"path": path, "text": code}, f"Wrote {len(code)} bytes to {path}."
        case _:
            rows = [
                {
                    "id": f"{subject}-{random.randrange(10**6)}",
                    "amount": random.randrange(10**5) / 100,
                    "status": random.choice(("open", "paid", "void")),
                }
                for _ in range(random.randint(2, 42))
            ]
            query = {"sql": f"SELECT * FROM {subject} ORDER BY created", "limit": len(rows)}
            return "run_query", query, json.dumps({"rows": rows})


STYLES: dict[str, Callable[[Random], Turns]] = {
    "chat": _chat,
    "agent": _agent,
    "multilingual": _multilingual,
}
