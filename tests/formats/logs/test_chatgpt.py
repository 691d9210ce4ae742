import json
from datetime import timedelta

import pytest

import chatcodec as cc
from chatcodec.declarations import PROVIDERS
from tests.formats.logs.building import START, chat, export, jsonl, node, said


def read(conversation, **options):
    return cc.loads(json.dumps(conversation), **options)


def chain(*steps):
    """Nodes that each follow the one before: a role, a content and any other members."""
    nodes = [node("n0", None)]
    for number, (role, content, *members) in enumerate(steps, 1):
        nodes.append(node(f"n{number}", f"n{number - 1}", role, content, **dict(*members)))
    return export(nodes, nodes[-1]["id"])


def test_the_list_ends_at_the_current_node():
    history = read(chat())
    assert said(history) == [("user", "Trip?"), ("assistant", "Oslo.")]
    assert (history[1].model, history[1].stop_reason) == ("gpt-4o", "stop")
    assert history[1].created_at == START + timedelta(seconds=3.25)
    assert history.metadata["chatgpt"]["title"] == "Trip"
    [other] = cc.parse(history.metadata["chatgpt"]["branches"])
    assert (other.text, other.extensions["chatgpt"]["follows"]) == ("Bergen.", history[0].id)
    assert cc.dumps(read(chat())) == cc.dumps(history)


def test_with_no_current_node_it_ends_at_the_newest():
    assert read(chat() | {"current_node": None}).last.text == "Bergen."


def test_an_export_of_one_loads_and_one_of_more_is_a_data_set():
    assert read([chat()]) == read(chat())
    with pytest.raises(cc.FormatError, match="iter_conversations"):
        read([chat(), chat()])


@pytest.mark.parametrize("name", ["conversations.json", "conversations.jsonl"])
@pytest.mark.parametrize("key", ["content", "type", "kind", "from"])
def test_a_conversation_may_have_a_key_that_messages_have(key, name, tmp_path):
    rows = [{key: "x", **chat(title)} for title in ("Trip", "Tour")]
    (path := tmp_path / name).write_bytes(
        jsonl(rows) if name.endswith("l") else json.dumps(rows).encode()
    )
    histories = list(cc.iter_conversations(path))
    assert histories == [read(row) for row in rows]
    assert [history[0].text for history in histories] == ["Trip?", "Tour?"]


def test_a_conversation_may_have_no_nodes():
    assert read({"title": "Empty", "conversation_id": "c", "create_time": 1.0}) == []


def test_tools_are_calls_and_results():
    def content(kind, **members):
        return {"content_type": kind} | members

    history = read(
        chain(
            ("user", content("user_editable_context", user_instructions="Be brief.")),
            ("user", "Sum it."),
            ("assistant", content("thoughts", thoughts=[{"summary": "Plan", "content": "Add."}])),
            ("assistant", content("reasoning_recap", content="Thought for 2s")),
            ("assistant", content("code", text="1+1"), {"recipient": "python"}),
            ("tool", content("system_error", name="Timeout", text="Slow"), {"name": "python"}),
            ("assistant", '{"q": "sum"}', {"recipient": "web"}),
            ("tool", content("tether_browsing_display", result="Hits"), {"name": "web"}),
            ("tool", content("tether_quote", title="Sums", text="Two"), {"name": "web"}),
            ("assistant", "2", {"metadata": {"citations": [{"start_ix": 0}]}}),
            ("tool", content("tether_quote", text="A file's text"), {"name": "file_search"}),
            ("assistant", content("hologram", depth=3)),
        )
    )
    assert said(history)[:2] == [("system", "Be brief."), ("user", "Sum it.")]
    assert history.check() == []
    assert history[2].reasoning_content == "Add."
    calls = [(call.name, call.arguments) for message in history for call in message.tool_calls]
    assert calls == [("python", {"code": "1+1"}), ("web", {"q": "sum"})]
    results = [(each.text, each.is_error) for message in history for each in message.tool_results]
    assert results == [("Timeout\nSlow", True), ("Hits\nSums\nTwo", False)]
    assert list(history[-3].annotations) == [{"start_ix": 0}]
    assert said(history)[-2] == ("tool", "A file's text")
    assert history[-1].parts == (cc.Raw("chatgpt", content("hologram", depth=3)),)


@pytest.mark.parametrize("format", PROVIDERS)
@pytest.mark.parametrize("pointer", ["file-service://file-1", "sediment://file_1"])
def test_an_upload_is_media_that_no_provider_is_sent(format, pointer):
    image = {"content_type": "image_asset_pointer", "asset_pointer": pointer, "width": 4}
    spoken = {"content_type": "audio_transcription", "text": "What is it?"}
    history = read(chain(("user", {"content_type": "multimodal_text", "parts": [image, spoken]})))
    assert history[0].parts[0] == cc.Image(url=pointer, extensions={"chatgpt": {"width": 4}})
    with pytest.warns(cc.LossWarning):
        sent = cc.dumps(history, format=format)
    assert b"What is it?" in sent
    assert pointer.encode() not in sent


@pytest.mark.parametrize(
    ("change", "cause", "path", "kept"),
    [
        (
            lambda c: c["mapping"]["n2"].update(parent="lost"),
            "no node",
            "$.mapping.n2.parent",
            "123",
        ),
        (lambda c: c["mapping"]["n1"].update(parent="n3"), "a cycle", "$.mapping.n1.parent", "123"),
        (lambda c: c.update(current_node="lost"), "no node", "$.current_node", "123"),
        (
            lambda c: c["mapping"]["n2"]["message"].update(author=7),
            "an object",
            "$.mapping.n2.message.author",
            "13",
        ),
    ],
)
def test_a_broken_tree_is_named_or_else_recovered(change, cause, path, kept, tmp_path):
    conversation = chain(("user", "1"), ("assistant", "2"), ("user", "3"))
    change(conversation)
    with pytest.raises(cc.FormatError, match=f"{cause}.*recover=True") as caught:
        read(conversation)
    assert caught.value.path == path
    with pytest.warns(cc.RecoveryWarning, match=cause):
        assert [message.text for message in read(conversation, recover=True)] == list(kept)

    # In a data set, a damaged conversation is skipped whole.
    file = tmp_path / "conversations.json"
    file.write_text(json.dumps([chat(), conversation]))
    with pytest.raises(cc.FormatError) as caught:
        list(cc.iter_conversations(file))
    assert caught.value.path == "$[1]" + path[1:]
    with pytest.warns(cc.RecoveryWarning, match=rf"{cause}.*\$\[1\]"):
        assert [len(each) for each in cc.iter_conversations(file, recover=True)] == [2]


def test_the_first_reasoning_models_thoughts_are_thinking():
    thought = "tool", "Recalling.", {"name": "a8km123"}
    history = read(chain(("user", "Capital?"), thought, ("assistant", "Oslo.")))
    assert said(history) == [("user", "Capital?"), ("assistant", "Oslo.")]
    assert history[1].parts == (cc.Thinking("Recalling."), cc.Text("Oslo."))


@pytest.mark.parametrize(
    ("marked", "wanted"),
    [
        ("Hourly. \ue200cite\ue202turn0search1\ue201", "Hourly. ([Ferries](https://example.com))"),
        ("\ue203Hourly.\ue204\ue200cite\ue202turn0news4\ue201\ue206", "Hourly."),
        ('To \ue200entity\ue202["city","Oslo","in Norway"]\ue201.', "To Oslo."),
        ("Hourly.【11†source】 【Note】", "Hourly. 【Note】"),
        ("Hourly.\ue200cite\ue202tur", "Hourly."),
    ],
)
def test_citation_markers_are_not_the_replys_words(marked, wanted):
    reference = {"matched_text": "\ue200cite\ue202turn0search1\ue201"}
    reference["alt"] = "([Ferries](https://example.com))"
    facts = {"metadata": {"content_references": [reference]}}
    history = read(chain(("user", marked), ("assistant", marked, facts)))
    assert said(history) == [("user", marked), ("assistant", wanted)]
    assert list(history[1].annotations) == [reference]
