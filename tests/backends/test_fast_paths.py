"""Each fast path in Rust gives the same results and errors as its Python definition."""

import pickle
import sys
from contextlib import suppress
from types import MappingProxyType

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec import reference
from chatcodec.history import fitting, message_list, problems, repairing, sending, tokens, trimming
from chatcodec.message.roles import HIDDEN_ROLES
from chatcodec.testing import histories
from tests.backends.support import needs_rust, nested
from tests.history.building import any_history

pytestmark = [needs_rust, pytest.mark.one_backend]

TEXTS = st.sampled_from(["", "a", "é\n", '"\\ud', "😀", "\ud83d", "\ud83d\ude00"])
WRONG = st.sampled_from([None, 7, -1, 2**63, True, b"a", [], {}, [None], {1: 2}, float("nan")])
OBJECTS = st.sampled_from(
    [
        *({"k": 1}, {"k": 1.0}, {"a": None, "k": ["é"]}, {"k": ["é"], "a": None}),
        *(MappingProxyType({"k": 1}), {"k": nested(255)}, {"k": nested(256)}),
    ]
)
LATER = b"""{"id":"m","role":"assistant","content":[{"type":"hologram","k":1},
{"type":"tool_call","name":"f","extensions":{"x":1},"later":2},"a"],
"usage":{"input_tokens":1,"later":3},"metadata":{"k":1,"z":2},"later":4}"""
PARTS = st.sampled_from(
    [
        *(cc.Text("a"), cc.Text("a", extensions={"k": 1}), cc.Text("a", extensions={"k": 1.0})),
        *(cc.Thinking("a"), cc.Thinking("", extensions={"k": 1}), cc.Raw("p", None)),
        *(cc.Image(b"\xff\0", mime_type="é"), cc.Document(url="u", filename="f")),
        *(
            cc.ToolCall("c", "f", {"k": 1}),
            cc.ToolCall(None, "f", "{"),
            cc.ToolResponse("c", "f", "a"),
        ),
        *(cc.ToolResult("c", "f", "a"), cc.ToolResult(None, content=["a", cc.Audio(path="p")])),
        *cc.Message.from_json(LATER).parts,
    ]
)
CONTENT = st.recursive(TEXTS | PARTS, lambda inner: st.lists(inner, max_size=3), max_leaves=4)
USAGES = st.sampled_from([cc.Usage(), cc.Usage(1), cc.Usage(1, 2, cost=0), {"input_tokens": 1}])
FIELDS = {
    "content": CONTENT,
    "tool_calls": st.lists(PARTS.filter(lambda part: type(part) is cc.ToolCall), max_size=2),
    "usage": USAGES,
    "annotations": st.lists(OBJECTS, max_size=1),
    **dict.fromkeys(("id", "reasoning_content", "name", "model", "stop_reason"), TEXTS),
    **dict.fromkeys(("compaction", "instructions"), st.booleans()),
    **dict.fromkeys(("metadata", "extensions"), OBJECTS),
    "role": st.sampled_from(["assistant", "AI", "user", "tool", "ui", "é", ""]),
    "parts": CONTENT,
}
MESSAGES = st.just(LATER) | st.builds(
    lambda parts: cc.AssistantMessage(parts, metadata={"k": 1}).to_json(), CONTENT
)
VIEWS = (
    *("role", "text", "parts", "content", "contents", "tool_calls", "tool_results", "usage"),
    *("name", "model", "stop_reason", "annotations", "metadata", "extensions", "extra"),
    *("reasoning_content", "is_tool_call", "is_tool_return", "is_compaction", "is_instructions"),
)


@st.composite
def keywords(draw, strategies):
    """A few of these, and now and then a wrong one."""
    names = draw(st.lists(st.sampled_from(sorted(strategies)), max_size=4, unique=True))
    return {
        name: draw(WRONG if draw(st.integers(0, 9)) == 9 else strategies[name]) for name in names
    }


def serialized(value):
    """Unlike `==`, this sees classes, slots, key order and the spelling of numbers."""
    if isinstance(value, cc.Part | cc.Usage):
        slots = [name for base in type(value).__mro__ for name in getattr(base, "__slots__", ())]
        return type(value), [serialized(getattr(value, name)) for name in slots]
    return list(map(serialized, value)) if isinstance(value, tuple) else repr(value)


def outcome(work, *arguments, **options):
    try:
        made = work(*arguments, **options)
    except (TypeError, ValueError) as error:
        return type(error), str(error)
    if isinstance(made, cc.Part | cc.Usage):
        return serialized(made), repr(made), serialized(pickle.loads(pickle.dumps(made)))
    stored = (
        made.to_json() if made.created_at is None else made.to_json().replace(made.id.encode(), b"")
    )
    return type(made).__name__, stored, [serialized(getattr(made, view)) for view in VIEWS]


@given(st.sampled_from(["Message", "UserMessage", "AssistantMessage"]), keywords(FIELDS), CONTENT)
def test_constructors(name, fields, content):
    positional = () if "content" in fields else ("ai", content)[name != "Message" :]
    ours, theirs = (
        outcome(getattr(backend, name), *positional, **fields) for backend in (cc, reference)
    )
    assert ours == theirs


@given(MESSAGES, keywords(FIELDS), keywords(dict.fromkeys(["k", "é", "self"], OBJECTS | TEXTS)))
def test_changed_copies(stored, fields, items):
    ours, theirs = cc.Message.from_json(stored), reference.Message.from_json(stored)
    assert outcome(ours.replace, **fields) == outcome(theirs.replace, **fields)
    assert outcome(ours.with_metadata, **items) == outcome(theirs.with_metadata, **items)


@given(histories())
def test_views(history):
    for ours, theirs in zip(
        cc.loads(cc.dumps(history)), reference.loads(cc.dumps(history)), strict=True
    ):
        assert outcome(lambda: ours) == outcome(lambda: theirs)  # noqa: B023


ARGUMENTS = OBJECTS | st.sampled_from([" ", "{", '{"k": 1e2}', "[]", '{"k":"\ud83d"}'])
COUNTS = st.sampled_from([0, 1, 1000, 2**63 - 1])
VALUES = {
    cc.Text: ([TEXTS], {"extensions": OBJECTS}),
    cc.Thinking: ([], {"text": TEXTS, "extensions": OBJECTS}),
    cc.ToolCall: (
        [TEXTS] * 2,
        {"arguments": ARGUMENTS, "raw_arguments": TEXTS, "extensions": OBJECTS},
    ),
    cc.ToolResult: (
        [TEXTS, TEXTS, OBJECTS | TEXTS],
        {"content": CONTENT, "is_error": st.booleans(), "extensions": OBJECTS},
    ),
    cc.Usage: ([COUNTS] * 2, dict.fromkeys(["total_tokens", "cache_read_tokens", "cost"], COUNTS)),
}


@pytest.mark.parametrize("cls", VALUES)
@given(data=st.data())
def test_parts_and_usage(cls, data):
    positional = [data.draw(st.one_of(each, each, each, WRONG)) for each in VALUES[cls][0]]
    named = data.draw(keywords(VALUES[cls][1]))
    assert outcome(cls, *positional, **named) == outcome(type.__call__, cls, *positional, **named)


def stored(messages, known_ids):
    """With the new ids left out."""
    return [
        m.to_json() if m.id in known_ids else m.to_json().replace(m.id.encode(), b"")
        for m in messages
    ]


@given(any_history, st.booleans(), st.integers(0, 12), st.integers(0, 200))
def test_history_operations(history, reload, max_messages, max_tokens):
    history = cc.loads(cc.dumps(history)) if reload else history
    native, ids = cc.Message._backend, {message.id for message in history}
    assert native.check(history) == problems.check(history)
    assert stored(native.repair(history), ids) == stored(repairing.repair(history), ids)
    assert stored(native.for_model(history), ids) == stored(sending.for_model(history), ids)
    limits = max_messages, max_tokens
    start = trimming.oldest_fitting(history, *limits, tokens.count_message)
    assert native.oldest_fitting(history, *limits) in (start, None)
    for start in range(len(history) + 1):
        ours, theirs = native.tail_from(history, start), trimming.tail_from(history, start)
        assert list(map(id, ours)) == list(map(id, theirs))
    assert native.outline(history) == fitting.outline(history)
    estimates = list(map(tokens.count_message, history))
    assert tokens.estimates(history) == estimates

    def fitted(limit, **options):
        return stored(history.fit(limit, **options), ids)

    # A counter of one's own keeps `fit` from its fast path.
    for limit in (max_tokens, max(sum(estimates) - 1, 0), 10**6):
        with suppress(cc.WindowError):
            assert fitted(limit) == fitted(limit, count_tokens=tokens.count_message)
    assert outcome(lambda: history.usage) == outcome(message_list.total_usage, history)


@given(histories())
def test_the_estimate_is_the_same_to_the_token(history):
    for message in (m for m in history if m.role not in sending.SYSTEM_ROLES):
        count, alone = tokens.count_message(message), cc.MessageList([message])
        starts = [trimming.oldest_fitting(alone, 1, n, tokens.estimate) for n in (count - 1, count)]
        assert starts == [1, 0]


def test_both_know_the_same_display_roles_and_spaces():
    hidden = cc.MessageList(cc.Message(role) for role in HIDDEN_ROLES)
    assert hidden.for_model() == sending.for_model(hidden) == []
    for gap in map(chr, [*range(0x100), 0x1680, 0x180E, *range(0x2000, 0x2060), 0x3000, 0xFEFF]):
        shown = cc.MessageList(
            [cc.Message("content-stream", f"a{gap}b"), cc.AssistantMessage("ab")]
        )
        assert len(shown.for_model()) == 2 - gap.isspace()


def calls_during(work):
    """The Python functions that run, and the modules of the built-in ones."""
    seen = []

    def note(frame, event, function):
        if event == "call":
            seen.append(frame.f_code.co_name)
        elif event == "c_call":
            owner = getattr(function, "__self__", None)
            seen.append("rust" if isinstance(owner, cc.Message) else function.__module__)

    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return seen


def agent_step(backend, call, result, usage):
    reply = backend.AssistantMessage(
        ["é", cc.Thinking("b")], tool_calls=[call], usage=usage, model="m"
    )
    answer = backend.Message("tool", result).with_metadata(k=1).replace(name="n")
    return reply.replace(content="c").parts, reply.usage, reply.model, answer.content


def test_an_agents_usual_step_runs_no_python_of_ours():
    def step():
        call = cc.ToolCall("c", "f", {"k": 1}, extensions={"p": 1})
        return call.arguments, agent_step(cc, call, cc.ToolResult("c", content="a"), cc.Usage(1, 2))

    assert set(calls_during(step)) <= {"step", "agent_step", "model", "rust", "sys"}


def test_the_references_messages_never_call_rust():
    values = (
        cc.ToolCall("c", "f", {"k": 1}, extensions={"p": 1}),
        cc.ToolResult("c", "f", "é"),
        cc.Usage(1),
    )

    def use(backend):
        agent_step(backend, *values)
        message = backend.Message.from_json(LATER)
        failed = backend.Message.tool_call_fail(values[0], "é")
        assert (
            message.replace(content=message.content, reasoning_content="é")
            != message
            == message.to_dict()
        )
        assert failed.mutate().build() == backend.Message.from_dict(failed.to_dict())
        assert backend.UserMessage("[1]", {"k": "é"}).parse_json() == [1]
        return (
            [getattr(message, view) for view in VIEWS],
            repr(failed),
            hash(message),
            failed.responses,
        )

    assert "chatcodec._native" in calls_during(lambda: use(cc))
    assert {"chatcodec._native", "rust"}.isdisjoint(calls_during(lambda: use(reference)))


def test_the_references_messages_mix_with_the_packages_own():
    call = cc.ToolCall("c", "f")
    reply = reference.AssistantMessage(cc.Text("a"), tool_calls=[call], usage=cc.Usage(1, 2))
    history = cc.MessageList([cc.UserMessage("a"), reply])
    assert (reply.parts, history.usage) == ((cc.Text("a"), call), cc.Usage(1, 2))
    assert [problem.kind for problem in history.check()] == ["unanswered_call"]
    assert history.repair().trim(max_messages=2).for_model()[0] is reply
