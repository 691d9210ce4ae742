"""After `map_text` the old words are nowhere, and all that is no text is as it was."""

import base64
import json
import re
from contextlib import suppress
from itertools import islice

import pytest
from hypothesis import given

import chatcodec as cc
from chatcodec import reference, testing
from chatcodec.declarations import PROVIDERS, WRITTEN
from tests.formats.providers.rules import check_rules
from tests.formats.providers.sdk_types import check_types

SECRET = "zoë@example.com"
SIGNED = {"anthropic": {"signature": "c2ln"}}


def redact(text):
    return re.sub(rf"\b{SECRET}", "[email]", text)


def holding(word):
    """A history with the word in each place that can hold text."""
    cited = {"type": "char_location", "cited_text": f"Ask {word}", "document_title": word}
    fetched = {"type": "text", "media_type": "text/plain", "data": word}
    encoded = base64.b64encode(word.encode()).decode()
    blocks = [
        {"type": "server_tool_use", "id": "s1", "name": "web_fetch", "input": {"name": word}},
        {"type": "web_fetch_tool_result", "tool_use_id": "s1", "content": {"source": fetched}},
        {"type": "mcp_call", "arguments": json.dumps({"to": f"a\n{word}"}, ensure_ascii=False)},
        {"type": "file", "source": {"media_type": "text/csv", "data": encoded}},
    ]
    return cc.MessageList(
        [
            cc.UserMessage(
                [
                    word,
                    cc.Document(word.encode()),
                    cc.Document(url=f"data:text/csv;base64,{encoded}"),
                ],
                id="1",
                metadata={"to": [word]},
            ),
            cc.AssistantMessage(
                [
                    cc.Text("See.", extensions={"anthropic": {"citations": [cited]}}),
                    *(cc.Raw("anthropic", block) for block in blocks),
                ],
                id="2",
                reasoning_content=word,
                annotations=[cited],
                tool_calls=[
                    cc.ToolCall("a", "f", {"id": [word]}),
                    cc.ToolCall("b", "f", f"{{ {word}"),
                ],
            ),
            cc.ToolMessage(
                [cc.ToolResult("a", value={"type": word}), cc.ToolResult("b", content=word)], id="3"
            ),
        ],
        {"title": word, "chatgpt": {"branches": [cc.UserMessage(word, id="4").to_dict()]}},
    )


@pytest.mark.parametrize("backend", [cc, reference])
def test_every_place_is_changed(backend):
    history = backend.loads(cc.dumps(holding(SECRET)))
    assert cc.dumps(history.map_text(redact)) == cc.dumps(holding("[email]"))
    assert cc.dumps(history) == cc.dumps(holding(SECRET))


def test_escapes_in_a_results_json_hide_no_word():
    result = cc.Message.tool_reply("a", "f", json.dumps({"to": f"a\n{SECRET}", "n": "é"}))
    assert result.map_text(redact).text == r'{"to": "a\n[email]", "n": "\u00e9"}'


def test_changed_thinking_loses_its_signature_and_other_thinking_keeps_it():
    kept = cc.Thinking("Harmless.", extensions=SIGNED)
    message = cc.AssistantMessage([cc.Thinking(SECRET, extensions=SIGNED), kept])
    assert message.map_text(redact).parts == (cc.Thinking("[email]"), kept)


def test_tokens_that_spell_the_old_text_and_the_providers_object_go():
    logprobs = {"content": [{"token": "zoë"}, {"token": "@example.com"}]}
    choice = {"message": {"role": "assistant", "content": SECRET}, "logprobs": logprobs}
    [reply] = cc.parse({"choices": [choice]})
    changed = reply.map_text(redact)
    assert (changed.response, b"example" in changed.to_json()) == (None, False)
    assert reply.map_text(str) is reply


def test_each_distinct_text_is_given_once():
    seen = []
    holding("word").map_text(lambda text: seen.append(text) or text)
    assert sorted(seen) == ["Ask word", "See.", "a\nword", "word", "{ word"]


def test_the_function_must_give_a_string():
    with pytest.raises(TypeError, match="not NoneType"):
        cc.UserMessage("Hi").map_text(lambda text: None)


@given(testing.histories())
def test_a_function_that_changes_nothing_leaves_the_bytes(history):
    assert cc.dumps(history.map_text(lambda text: text)) == cc.dumps(history)


@given(testing.histories())
def test_ids_and_calls_stay_and_texts_change(history):
    changed = history.map_text(lambda text: "x")
    assert changed.check() == history.check()
    for old, new in zip(history, changed, strict=True):
        assert (new.id, new.role, new.name, new.usage) == (old.id, old.role, old.name, old.usage)
        assert [type(part) for part in new.parts] == [type(part) for part in old.parts]
        assert {p.text for p in new.parts if isinstance(p, cc.Text | cc.Thinking)} <= {"x", ""}


@pytest.mark.parametrize("format", WRITTEN)
def test_no_format_keeps_a_copy(format):
    read = cc.loads(cc.dumps(holding(SECRET), format=format, on_loss="ignore"), format=format)
    assert b"example.com" in cc.dumps(read)
    changed = read.map_text(lambda text: text.replace("example.com", "host"))
    for target in {"chatcodec", format, *PROVIDERS}:
        written = cc.dumps(changed, format=target, on_loss="ignore")
        assert b"example.com" not in written
        assert base64.b64encode(SECRET.encode()) not in written


def strings_in(value):
    if isinstance(value, str):
        return [value]
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [text for item in items for text in strings_in(item)]


def is_valid(request, format):
    """Some recorded requests are in a dialect, or newer than the SDK's types."""
    try:
        check_rules(request, format)
        check_types(request, format)
    except (AssertionError, ValueError):
        return False
    return True


def assert_all_prose_changes(history, formats):
    """Every space between two words is marked, so any that is left was missed."""
    changed = history.map_text(lambda text: text.replace(" ", "·"))
    assert cc.dumps(history.map_text(lambda text: text)) == cc.dumps(history)
    missed = [t for t in strings_in(json.loads(cc.dumps(changed))) if re.search(r"\w \w", t)]
    assert missed == []
    for format in formats:
        # Only text is changed, so the request keeps its structure, whatever the function does.
        shouted = cc.render(history.map_text(str.upper), format, on_loss="ignore")
        was_valid = is_valid(cc.render(history, format, on_loss="ignore"), format)
        assert is_valid(shouted, format) or not was_valid


@pytest.mark.parametrize("provider", PROVIDERS)
def test_recorded_traffic_keeps_no_old_words(recorded, provider):
    for case in recorded(provider):
        history = cc.parse(case["request"], provider)
        with suppress(cc.DecodeError, KeyError):
            history += cc.parse(case["response"], provider)
        assert_all_prose_changes(history.repair(), [provider])


def test_sample_files_keep_no_old_words(shared):
    read = 0
    for folder in ("logs", "llmrb", "loom", "ollmchat", "spring-ai", "datasets"):
        for path in sorted((shared / "samples" / folder).rglob("*.json*")):
            with suppress(cc.DecodeError, OSError):
                for history in islice(cc.iter_conversations(path), 3):
                    assert_all_prose_changes(history, [])
                    read += 1
    assert read > 30
