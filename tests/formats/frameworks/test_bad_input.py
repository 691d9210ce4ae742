"""Wrong shapes are refused with a path, and whatever is accepted can be written anywhere."""

import copy
import json
import random
from contextlib import suppress

import pytest

import chatcodec as cc
from chatcodec.declarations import WRITTEN
from tests.formats.frameworks.fixtures import FIXTURES
from tests.formats.frameworks.support import FORMATS, SAMPLES, read, sample_data, story, written

SECRET = "private words"
WRONG = (None, True, -1, 1.5, 10**30, "", SECRET, [], [[]], [SECRET], [{}], {}, {"type": []})
ABSENT = object()


def places(value, path=()):
    if isinstance(value, dict | list):
        for step in value if isinstance(value, dict) else range(len(value)):
            yield (*path, step)
            yield from places(value[step], (*path, step))


def mutants(data, count):
    """Copies with one value replaced or removed, the same ones on every run."""
    changes = [(path, wrong) for path in places(data) for wrong in (*WRONG, ABSENT)]
    for (*outer, last), wrong in random.Random(0).sample(changes, min(count, len(changes))):
        mutant = holder = copy.deepcopy(data)
        for step in outer:
            holder = holder[step]
        if wrong is ABSENT:
            del holder[last]
        else:
            holder[last] = wrong
        yield mutant


def refusal(data, format):
    """The error, or `None` if the data is read, in which case it must also come back."""
    try:
        history = read(data, format=format)
    except cc.FormatError as error:
        return error
    again = cc.loads(cc.dumps(history, format=format, on_loss="ignore"), format=format)
    assert [message.text for message in again] == [message.text for message in history]
    return None


def check_mutants(data, format, count=150):
    errors = [error for mutant in mutants(data, count) if (error := refusal(mutant, format))]
    assert errors
    for error in errors:
        assert error.path.startswith("$")
        assert SECRET not in str(error)


@pytest.mark.parametrize(("name", "format"), SAMPLES.items())
def test_a_mutated_sample_is_read_or_refused(shared, name, format):
    check_mutants(sample_data(shared, name), format)


@pytest.mark.parametrize(("format", "data"), FIXTURES.values(), ids=FIXTURES)
def test_a_mutated_fixture_is_read_or_refused(format, data):
    check_mutants(data, format, 400)
    for mutant in mutants(data, 200):
        with suppress(cc.DecodeError):
            read(mutant)


@pytest.mark.parametrize(("format", "data"), FIXTURES.values(), ids=FIXTURES)
def test_a_fixtures_damaged_extension_never_breaks_its_writer(format, data):
    for mutant in mutants(json.loads(cc.dumps(read(data))), 400):
        with suppress(cc.DecodeError):
            cc.dumps(read(mutant, format="chatcodec"), format=format, on_loss="ignore")


@pytest.mark.parametrize("target", WRITTEN)
@pytest.mark.parametrize("name", FIXTURES)
def test_a_fixture_translates_to_every_format(name, target):
    history = read(FIXTURES[name][1])
    again = cc.loads(cc.dumps(history, format=target, on_loss="ignore"))
    assert again.check() == []
    assert story(again)[1] == story(history)[1]
    assert again.last.text == "Cold."


def test_a_mutated_sharegpt_record_is_read_or_refused(shared):
    check_mutants(sample_data(shared, "datasets/sharegpt_toolcall_zh.json")[0], "sharegpt")


@pytest.mark.parametrize("name", SAMPLES)
def test_detection_of_a_mutated_sample_fails_only_with_our_errors(shared, name):
    loaded = 0
    for mutant in mutants(sample_data(shared, name), 40):
        try:
            history = read(mutant)
        except cc.DecodeError:
            continue
        loaded += 1
        cc.dumps(history, format=WRITTEN[loaded % len(WRITTEN)], on_loss="ignore")
    assert loaded


@pytest.mark.parametrize(("name", "format"), SAMPLES.items())
def test_a_damaged_extension_never_breaks_a_writer(shared, name, format):
    stored = json.loads(cc.dumps(read(sample_data(shared, name))))
    documents = []
    for mutant in mutants(stored, 100):
        try:
            history = read(mutant, format="chatcodec")
        except cc.DecodeError:
            continue
        documents.append(cc.dumps(history, format=format, on_loss="ignore"))
    assert documents


@pytest.mark.parametrize(
    ("format", "data", "path"),
    [
        ("llmrb", {"schema_version": 3, "messages": []}, "$.schema_version"),
        ("llmrb", [{"role": "user", "content": ["a", [7]]}], "$[0].content[1][0]"),
        (
            "llmrb",
            [{"role": "assistant", "usage": {"input_tokens": -1}}],
            "$[0].usage.input_tokens",
        ),
        ("loom", [{"role": "robot", "content": []}], "$[0].role"),
        (
            "loom",
            {"chat": [{"role": "user", "content": [{"kind": 1}]}]},
            "$.chat[0].content[0].kind",
        ),
        ("ollmchat", {"messages": [{"role": "user", "images": [1]}]}, "$.messages[0].images[0]"),
        ("spring-ai", [{"messageType": "ROBOT"}], "$[0].messageType"),
        ("langchain", [{"type": "human", "data": {"content": 1}}], "$[0].data.content"),
        ("langchain", [{"type": "tool", "data": {"content": ""}}], "$[0].data.tool_call_id"),
        ("pydantic-ai", [{"kind": "request", "parts": [{}]}], "$[0].parts[0].part_kind"),
        ("sharegpt", {"conversations": [{"from": "gpt", "value": 1}]}, "$.conversations[0].value"),
    ],
)
def test_an_error_names_the_place(format, data, path):
    with pytest.raises(cc.FormatError) as caught:
        read(data, format=format)
    assert caught.value.path == path


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("data", [[1], [{}], {"title": "x"}])
def test_what_is_no_conversation_is_refused(format, data):
    with pytest.raises(cc.FormatError):
        read(data, format=format)


def _with_call(format, call):
    """An assistant's message that holds this call, as the format spells it."""
    return {
        "llmrb": {"role": "assistant", "tools": [call]},
        "loom": {"role": "assistant", "content": [{"kind": "tool_call", **call}]},
        "ollmchat": {"role": "assistant", "tool-calls": [call]},
        "spring-ai": {"messageType": "ASSISTANT", "toolCalls": [call]},
    }[format]


@pytest.mark.parametrize("format", ["llmrb", "loom", "ollmchat", "spring-ai"])
def test_a_malformed_call_loads_and_stays_invalid(format):
    call = {"id": "c1", "name": ["weather"], "args": "secret"}
    history = read([_with_call(format, call)], format=format)
    for loaded in (history, read(written(history, format, "ignore"), format=format)):
        [found] = loaded.last.tool_calls
        assert (found.id, found.is_valid, "secret" in found.raw_arguments) == ("c1", False, True)
