"""The formats' declarations: their conditions, and that both backends detect alike from them."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec import reference
from chatcodec.declarations import DECLARATIONS, PROVIDERS, condition
from chatcodec.formats.detection import Signature, confidence_in
from tests.formats.logs.building import claude_session, codex_lines, jsonl, pi_session, rollout
from tests.formats.providers.building import exchange

PACKAGE = Path(cc.__file__).parent


@pytest.mark.parametrize(
    ("text", "passing", "failing"),
    [
        ("a|b", {"b": None}, {"c": 1}),
        ("a.b", {"a": {"b": 0}}, {"a": [{"b": 0}]}),
        ("a[]", {"a": [None]}, {"a": []}),
        ("a[].b=x|y", {"a": [1, {"b": "y"}]}, {"a": [{"b": ["y"]}]}),
        ("a[]{b and c}", {"a": [{"b": 1, "c": 1}]}, {"a": [{"b": 1}, {"c": 1}]}),
        ("a{not b}", {"a": {}}, {"a": 1}),
        ("a:string|array", {"a": []}, {"a": {}}),
        ("a:true", {"a": True}, {"a": 1}),
        ("a:truthy", {"a": 1}, {"a": ""}),
        ("a=*_##", {"a": "x\n_12"}, {"a": "x_1a"}),
        ("'a.b'='x y'", {"a.b": "x y"}, {"a": {"b": "x y"}}),
        ("except(a|b)", {"a": 1, "c": 1}, {"a": 1}),
        ("a=except(x)", {"a": "y"}, {"a": 1}),
        ("a or b and c", {"a": 1}, {"b": 1}),
        ("not (a or b) and c", {"c": 1}, {"b": 1, "c": 1}),
        ("@anthropic/reply", {"type": "message", "usage": {}}, {"type": "message"}),
    ],
)
def test_a_condition_means_what_the_table_says(text, passing, failing):
    holds = condition("", text).holds
    assert (holds(passing), holds(failing)) == (True, False)


@pytest.mark.parametrize("text", ["a b", "a{b", "(a", "a and", "a|", "a="])
def test_a_malformed_condition_is_quoted(text):
    with pytest.raises(ValueError, match=re.escape(repr(text))):
        condition("", text)


@pytest.mark.parametrize("format", DECLARATIONS)
def test_no_format_claims_what_is_no_conversation(format):
    declared, signature = DECLARATIONS[format], Signature({"colour": "red"})
    assert not confidence_in(format, signature)
    # These are otherwise parsed only when they are first needed.
    signature.meets(format, declared.items.plain_lines)
    for text in (declared.items.joins, declared.tools.definition, declared.tools.bare_function):
        condition(format, text)


@pytest.mark.one_backend
def test_the_layers_below_the_formats_name_no_provider():
    names = re.compile("|".join(name.partition("-")[0] for name in PROVIDERS), re.IGNORECASE)
    folders = ("message", "history", "framing", "declarations", "files")
    files = [file for folder in folders for file in (PACKAGE / folder).rglob("*.py")]
    assert [file.name for file in files if names.search(file.read_text("utf-8"))] == []


def outcome(backend, data):
    try:
        history = backend.loads(data)
    except (cc.ChatCodecError, cc.RecoveryWarning) as error:
        return type(error), str(error)
    return history.metadata, [message.to_dict() | {"id": None} for message in history]


@pytest.mark.parametrize(
    "kind", ["reasoning", "hook_call", "item_reference", "mcp_approval_request"]
)
@pytest.mark.parametrize("lines", [claude_session(), rollout(*codex_lines()), pi_session()])
def test_one_unknown_line_does_not_make_a_log_a_providers(lines, kind):
    data = jsonl([*lines[:2], {"type": kind}, *lines[2:]])
    assert cc.loads(data) == cc.loads(jsonl(lines))


@pytest.mark.parametrize("format", ["auto", "openai-responses"])
def test_a_row_with_an_answer_is_not_taken_for_a_request(format):
    row = json.dumps({"prompt": "Q", "completion": "A", "input": "x", "model": "m"})
    assert cc.loads(row, format=format).text == "user: Q\nassistant: A"


def test_a_stored_history_may_have_kept_the_ai_sdks_keys():
    usage = {"input_tokens": 1, "total_tokens": 1}
    stored = {"id": "a", "role": "assistant", "content": "A", "usage": usage}
    [message] = cc.loads(json.dumps([stored | {"toolInvocations": [{"a": 1}]}]))
    assert (message.usage.input_tokens, message.extensions) == (1, {})


def words_in(pattern):
    files = (PACKAGE / "formats").rglob("*.toml")
    rules = [re.sub(r"#\s.*", "", file.read_text("utf-8")) for file in files]
    found = (word for text in rules for run in re.findall(pattern, text) for word in run.split("|"))
    return sorted({word.strip().replace("*", "x").replace("#", "1") for word in found})


KEYS = st.sampled_from(words_in(r"(?:[.{|]|and |or |not )([\w|-]+)"))
STRINGS = st.sampled_from(words_in(r"=([\w*#|\s-]+?)(?= and| or|[\"})])"))
VALUES = st.recursive(
    STRINGS | st.sampled_from([None, True, 0, 1, ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)
HISTORY = exchange(cc.ToolResult("a", content="seen"))
SEEDS = [
    *(
        cc.dumps(messages, format=name, on_loss="ignore")
        for name, declared in DECLARATIONS.items()
        if declared.is_written
        for messages in (HISTORY, HISTORY[:1])
    ),
    *(json.dumps(lines[:4]) for lines in (claude_session(), rollout(*codex_lines()), pi_session())),
    '{"model":"m","input":"Q"}',
    '{"choices":[{"message":{"role":"assistant","content":"A"}}]}',
    '{"model":"m","done":true,"message":{"role":"assistant","content":"A"}}',
]


def objects_in(value):
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value:
        yield from objects_in(inner) if isinstance(inner, list | dict) else ()


@pytest.mark.skipif(cc.BACKEND != "rust", reason="it compares Rust with Python")
@pytest.mark.parametrize("seed", SEEDS, ids=range(len(SEEDS)))
@given(data=st.data())
def test_rust_claims_no_document_that_python_reads_otherwise(seed, data):
    value = json.loads(seed)
    for _ in range(data.draw(st.integers(1, 3))):
        changed = data.draw(st.sampled_from(list(objects_in(value))))
        changed[data.draw(st.just("type") | KEYS)] = data.draw(VALUES)
    text = json.dumps(value)
    assert outcome(cc, text) == outcome(reference, text)
