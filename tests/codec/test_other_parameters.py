"""Parameters go back to their own format, and are a reported loss at any other."""

import json

import pytest

import chatcodec as cc
from chatcodec import reference
from chatcodec.declarations import WRITTEN

ASK = {"role": "user", "content": "Hi."}
CHAT = {"model": "m", "user": "kim", "temperature": 0, "messages": [ASK]}
TOOLS = [{"type": "function", "function": {"name": "f"}}]


def lost(history, format, backend=cc):
    losses = []
    backend.dumps(history, format=format, on_loss=losses.append)
    return [loss.path for loss in losses]


@pytest.mark.parametrize("backend", [cc, reference])
@pytest.mark.parametrize("format", WRITTEN)
def test_settings_and_tools_are_reported_and_bookkeeping_is_not(backend, format):
    history = backend.loads(json.dumps(CHAT | {"tools": TOOLS}), format="openai-chat")
    keys = () if format in ("chatcodec", "openai-chat") else ("temperature", "tools")
    assert lost(history, format, backend) == [f'$.metadata["openai-chat"].{key}' for key in keys]


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize("is_read", [False, True])
def test_the_plainest_call_warns(is_stored, is_read):
    history = cc.loads(json.dumps(CHAT))
    history = cc.loads(cc.dumps(history)) if is_stored else history
    assert not is_read or history.metadata
    with pytest.warns(cc.LossWarning, match="another format's parameters at .*temperature"):
        cc.dumps(history, format="anthropic")


def test_what_the_target_is_given_in_its_own_form_is_no_loss():
    history = cc.parse(CHAT | {"tools": TOOLS})
    history.metadata["anthropic"] = {"temperature": 0, "tools": [{"name": "f", "input_schema": {}}]}
    assert lost(history, "anthropic") == []


def test_a_conversion_reports_a_setting_once(tmp_path):
    request = {"input": "Hi.", "temperature": 0, "text": {"verbosity": "low"}, "store": False}
    cc.save(tmp_path / "in.json", cc.parse(request, "openai-responses"))
    losses = []
    cc.convert(tmp_path / "in.json", tmp_path / "out.json", to="gemini", on_loss=losses.append)
    assert [loss.path for loss in losses] == ["$.temperature", "$.text"]


@pytest.mark.parametrize("format", WRITTEN[1:])
def test_a_setting_beside_stored_messages_is_reported(format, tmp_path):
    document = {"messages": [cc.UserMessage("Hi.").to_dict()], "source": "a", "temperature": 1}
    (source := tmp_path / "in.json").write_text(json.dumps(document))
    assert lost(cc.load(source), format) == ["$.metadata.chatcodec.temperature"]
    done = cc.convert(source, tmp_path / "out.json", to=format, on_loss="ignore")
    assert done.losses == {f"{format} has no place for the column $.temperature": 1}
