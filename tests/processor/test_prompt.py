import pytest

import chatcodec as cc
from chatcodec.processor import JSONOutputParser, PromptBuilder
from tests.processor.scripted import calling, roles


def filled(template, **values):
    return PromptBuilder(user_template=template).format(**values).last.text


def test_the_history_goes_between_system_and_user():
    history = [cc.AssistantMessage("a"), calling(("f", {})), cc.Message("ui", "spinner")]
    builder = PromptBuilder("You are {who}.", "{question}")
    prompt = builder.format(history, who="Bo", question="Why?")
    assert prompt == [cc.SystemMessage("You are Bo."), *history, cc.UserMessage("Why?")]
    assert len(history) == 3
    assert builder.prompt_key_set == {"who", "question"}


def test_one_template_is_needed():
    with pytest.raises(ValueError, match="both empty"):
        PromptBuilder()
    with pytest.raises(TypeError, match="user_template"):
        PromptBuilder("a", None)


@pytest.mark.parametrize(
    ("template", "value", "text"),
    [
        ("{a}", None, "None"),
        ("{a} {a}", "{a} {{b}} \\1", "{a} {{b}} \\1 {a} {{b}} \\1"),
        ("{{a}} {a}", 1, "{a} 1"),
        ('{{"k": {a}}}', 1, '{"k": 1}'),
        ("  {a}\n", " ", "   \n"),
        ("{a}", "", ""),
    ],
)
def test_values_stay_text(template, value, text):
    assert filled(template, a=value) == text


@pytest.mark.parametrize("key", ["b:>5", "b!r", "b.x", " b ", "", '"k": 1', "b.__class__"])
def test_all_between_the_braces_is_the_key(key):
    with pytest.raises(ValueError, match="missing keys") as caught:
        filled("{" + key + "}", b="x")
    assert repr(key) in str(caught.value)


@pytest.mark.parametrize("template", ["{b} }", "{b} {", "{{{b}}}"])
def test_bad_braces_are_placed(template):
    with pytest.raises(ValueError, match=r"at character \d of user_template"):
        filled(template, b="x")


def test_defaults_fill_only_absent_keys_and_surplus_is_logged(caplog):
    builder = PromptBuilder(user_template="{a} {b}", key_defaults={"a": 1, "b": 2})
    assert builder.format(b=None, spare=3).last.text == "1 None"
    assert "'spare'" in caplog.text


def test_the_historys_system_message_is_not_doubled(caplog):
    builder = PromptBuilder("Ours.", "Hi")
    assert roles(builder.format([cc.SystemMessage("Ours.")])) == ["system", "user"]
    assert not caplog.text
    assert builder.format([cc.SystemMessage("Theirs.")]).text == "system: Theirs.\nuser: Hi"
    assert "system_template is not sent" in caplog.text


def test_a_summary_does_not_displace_the_template():
    summary = cc.SystemMessage("So far...", compaction=True)
    assert PromptBuilder("Ours.").format([summary]) == [cc.SystemMessage("Ours."), summary]


def test_extra_contents_are_never_dropped():
    image = cc.Image(url="https://example.com/a.png")
    assert PromptBuilder("s", "u").format(None, [image]).last == cc.UserMessage(["u", image])
    assert PromptBuilder("s").format(None, ["a", image]).last == cc.UserMessage(["a", image])
    assert PromptBuilder("s").format(None, "abc").last == cc.UserMessage("abc")
    assert roles(PromptBuilder("s").format(None, [])) == ["system"]


def test_a_history_may_be_any_iterable_or_plain_data():
    builder, message = PromptBuilder("s"), cc.UserMessage("Hi")
    for history in (iter([message]), (message,), message, [{"role": "user", "content": "Hi"}]):
        assert builder.format(history)[1:] == [message]
    with pytest.raises(TypeError, match="found str"):
        builder.format("Hi")


def test_the_json_parser_reads_between_the_outer_braces():
    assert JSONOutputParser().parse('So:\n```json\n{"a": {"b": "}"}}\n```') == {"a": {"b": "}"}}


@pytest.mark.parametrize("text", ["secret", "} secret {", "{secret}", '{"a":1} {"secret":2}'])
def test_the_json_parser_refuses_without_quoting(text):
    with pytest.raises(ValueError, match="expected") as caught:
        JSONOutputParser().parse(text)
    assert "secret" not in str(caught.value)


def test_a_placeholder_may_be_called_self():
    assert filled("{self}", self="me") == "me"
