"""What holds for all the logs of `documents.py`, and what is special to each."""

import gzip
import json
from copy import deepcopy
from html import escape

import pytest

import chatcodec as cc
from chatcodec.declarations import PROVIDERS, TRANSCRIPTS
from tests.formats.logs import building
from tests.formats.logs import documents as made
from tests.formats.logs.building import START, jsonl, said
from tests.formats.logs.documents import ANSWERED, ARGUMENTS, ASKED, DOCUMENTS, RETURNED, THOUGHT
from tests.formats.providers.rules import check_rules

each_format = pytest.mark.parametrize("format", DOCUMENTS)
SAID = [("user", ASKED), ("assistant", ""), ("tool", RETURNED), ("assistant", ANSWERED)]
SPELLINGS = {
    "as logged": lambda data: data,
    "Windows": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
    "UTF-16": lambda data: data.decode().encode("utf-16"),
    "gzip": gzip.compress,
}


def saved(format, value=None):
    value = DOCUMENTS[format] if value is None else value
    return jsonl(value) if format in TRANSCRIPTS else json.dumps(value, indent=2).encode()


def branches(history, format):
    return said(cc.parse(history.metadata[format]["branches"]))


@each_format
def test_it_is_detected_and_read_with_its_calls_and_counts(format):
    history = cc.loads(saved(format))
    assert cc.dumps(history) == cc.dumps(cc.loads(saved(format), format=format))
    [call] = history[1].tool_calls
    assert (call.name, call.arguments) == ("ls", ARGUMENTS)
    if format == "cursor":
        assert said(history) == [turn for turn in SAID if turn[0] != "tool"]
        return
    assert (said(history), history.check(), history[1].reasoning_content) == (SAID, [], THOUGHT)
    assert history[0].created_at.timestamp() == START.timestamp() + 1
    usage = history.usage
    wanted = (0, 0, 0) if format in ("droid", "claude-ai") else (300, 30, 40)
    assert (usage.input_tokens, usage.output_tokens, usage.cache_read_tokens) == wanted


@each_format
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_reader_gives_the_same_bytes(format, spelling, tmp_path):
    wanted, path = cc.loads(saved(format)), tmp_path / "log"
    path.write_bytes(SPELLINGS[spelling](saved(format)))
    [only] = cc.iter_conversations(path)
    for history in (cc.load(path), only, cc.load(path, recover=True)):
        assert (cc.dumps(history), history.source[:3]) == (
            cc.dumps(wanted),
            (str(path), None, format),
        )
    assert cc.dumps(list(cc.iter_messages(path))) == cc.dumps(list(wanted))
    assert cc.tail(path, 2) == wanted[-2:]


@each_format
@pytest.mark.parametrize("provider", PROVIDERS)
def test_it_goes_on_under_any_provider(format, provider):
    history = [*cc.loads(saved(format)).repair(), cc.UserMessage("And now?")]
    body = cc.request(history, provider, model="m", on_loss="ignore")
    check_rules(json.loads(body), provider)
    assert ANSWERED in cc.loads(body).text


@each_format
def test_a_file_that_is_cut_off_is_never_half_read(format):
    data = saved(format)
    cut = data[: data.index(ANSWERED.encode())]
    if format in TRANSCRIPTS:
        with pytest.warns(cc.RecoveryWarning, match="line"):
            assert said(cc.loads(cut))[:2] == SAID[:2]
    else:
        with pytest.raises(cc.DecodeError):
            cc.loads(cut)


@each_format
def test_an_invalid_message_is_named_or_else_skipped(format):
    spelled = (
        f'"{ASKED}"' if format != "cursor" else json.dumps(f"<user_query>\n{ASKED}\n</user_query>")
    )
    data = saved(format).replace(spelled.encode(), b"7")
    with pytest.raises(cc.FormatError, match=r"found a whole number at \$.*(text|content|message)"):
        cc.loads(data)
    with pytest.warns(cc.RecoveryWarning, match="skipped an invalid message"):
        assert said(cc.loads(data, recover=True))[-1] == SAID[-1]


@pytest.mark.parametrize("format", ["claude-ai", "open-webui", "atif", "opencode"])
def test_an_export_of_many_is_a_data_set(format, tmp_path):
    path = tmp_path / "export.json"
    path.write_text(json.dumps([DOCUMENTS[format]] * 3))
    rows = [(said(each), each.source.row) for each in cc.iter_conversations(path)]
    assert rows == [(SAID, 0), (SAID, 1), (SAID, 2)]
    with pytest.raises(cc.FormatError, match="iter_conversations"):
        cc.load(path)


@pytest.mark.parametrize("format", ["opencode", "cline"])
def test_a_long_session_is_read_whole_by_iter_messages(format, tmp_path):
    value = deepcopy(DOCUMENTS[format])
    first = json.dumps(value["messages"][0]).replace(ASKED, "x" * 100_000)
    ids = ('"m1"', '"msg_ses_11"')
    value["messages"] += [
        json.loads(first.replace(ids[0], f'"n{at}"').replace(ids[1], f'"n{at}"'))
        for at in range(25)
    ]
    if format == "opencode":
        value["info"]["revert"] = {"messageID": "n1"}
    path = tmp_path / "long.json"
    path.write_text(json.dumps(value))
    assert cc.dumps(list(cc.iter_messages(path))) == cc.dumps(list(cc.load(path)))


@pytest.mark.parametrize(
    ("lines", "known"),
    [
        (building.claude_session(), "assistant"),
        (building.rollout(*building.codex_lines()), "response_item"),
        (building.pi_session(), "message"),
        (DOCUMENTS["gemini-cli"], "gemini"),
        (DOCUMENTS["copilot-cli"][:3], "assistant.message"),
    ],
)
def test_a_message_of_an_unknown_type_is_no_bookkeeping(lines, known):
    at = max(at for at, it in enumerate(lines) if it.get("type") == known and is_dialogue(it))
    data = jsonl([*lines[:at], lines[at] | {"type": "reply"}, *lines[at + 1 :]])
    with pytest.raises(cc.FormatError, match=rf"known type of message.* at \$\[{at}\]\.type"):
        cc.loads(data)


def is_dialogue(line):
    return "payload" not in line or "role" in line["payload"]


def test_an_opencode_part_of_an_unknown_type_is_a_reported_loss():
    value = made.opencode()
    value["messages"][2]["parts"].append({"type": "prose", "text": "More."})
    with pytest.raises(cc.LossError, match="raw block"):
        cc.dumps(cc.parse(value), format="openai-chat", on_loss="raise")


def test_an_export_of_opencode_2():
    def entry(number, kind, **members):
        return {"id": f"msg_{number}", "type": kind, "time": {"created": made.ms(number)}} | members

    state = {"status": "completed", "input": ARGUMENTS, "content": [made.text(RETURNED)]}
    calling = [
        {"type": "reasoning", "text": THOUGHT},
        {"type": "tool", "id": "c1", "name": "ls", "state": state},
    ]
    tokens = {"input": 60, "output": 7, "reasoning": 3, "cache": {"read": 40, "write": 0}}
    messages = [
        entry(1, "user", text=ASKED, files=[{"data": "AAAA", "mime": "image/png"}]),
        entry(2, "model-switched", model={"id": "m"}),
        entry(3, "assistant", content=calling, model={"id": "m"}, tokens=tokens),
        entry(4, "assistant", content=[made.text(ANSWERED)], finish="stop"),
        entry(5, "shell", command="pwd", output={"output": "/work"}),
        entry(6, "compaction", status="completed", summary="Listed.", recent=""),
        entry(7, "idle", outcome="succeeded"),
    ]
    history = cc.loads(json.dumps({"info": {"id": "ses_1"}, "messages": messages}))
    assert said(history) == [*SAID, ("user", "$ pwd\n/work"), ("user", "Listed.")]
    assert history[1].parts == cc.loads(saved("opencode"))[1].parts
    assert (history.usage.input_tokens, history.usage.output_tokens) == (100, 10)
    assert (history[0].parts[1].data, history[1].model) == (bytes(3), "m")
    assert (history.check(), history.last.is_compaction) == ([], True)


@pytest.mark.parametrize("place", [4, 5])
def test_copilots_reasoning_event_belongs_to_the_reply_beside_it(place):
    lines = made.copilot_cli()
    lines.insert(place, made.copilot(8, "assistant.reasoning", content="Count."))
    lines.insert(3, made.copilot(9, "assistant.reasoning", content=THOUGHT))
    thoughts = [it.reasoning_content for it in cc.loads(jsonl(lines)) if it.is_assistant]
    assert thoughts == [THOUGHT, "Count."]


@pytest.mark.parametrize(
    ("result", "text"), [({"textResultForLlm": RETURNED}, RETURNED), ({"n": 1}, '{"n":1}')]
)
def test_a_copilot_result_of_another_shape_is_not_empty(result, text):
    lines = made.copilot_cli()
    lines[3]["data"]["result"] = result
    assert cc.loads(jsonl(lines))[2].text == text


def test_gemini_cli_rewinds_and_its_older_files():
    header, *lines = made.gemini_cli()
    again = made.gemini(4, "gemini", "Just one.")
    history = cc.loads(jsonl([header, *lines, {"$rewindTo": "g3"}, again]))
    assert said(history) == [*SAID[:3], ("assistant", "Just one.")]
    assert branches(history, "gemini-cli") == SAID[3:]
    older = header | {"messages": [lines[0], lines[2], lines[4]]}
    assert said(cc.loads(json.dumps(older, indent=2))) == SAID


def test_what_opencode_reverted_is_another_branch():
    value = made.opencode()
    value["info"]["revert"] = {"messageID": "msg_ses_13"}
    history = cc.loads(json.dumps(value))
    assert (said(history), branches(history, "opencode")) == (SAID[:3], SAID[3:])


def test_a_copilot_subagent_is_another_branch():
    lines = made.copilot_cli()
    lines.insert(3, made.copilot(9, "assistant.message", content="Sub.", parentToolCallId="c1"))
    history = cc.loads(jsonl(lines))
    assert (said(history), branches(history, "copilot-cli")) == (SAID, [("assistant", "Sub.")])


def test_open_webuis_older_replies_are_html():
    value = made.open_webui()
    arguments, result = escape(json.dumps(json.dumps(ARGUMENTS))), escape(json.dumps(RETURNED))
    reply = value["chat"]["history"]["messages"]["b"]
    del reply["output"]
    reply["content"] = (
        f'<details type="reasoning" done="true">\n<summary>Hm</summary>\n> {THOUGHT}\n</details>\n'
        f'<details type="tool_calls" id="c1" name="ls" arguments="{arguments}" result="{result}">'
        f"\n<summary>Tool</summary>\n</details>\n{ANSWERED}"
    )
    history = cc.loads(json.dumps(value))
    assert (said(history), history[1]) == (SAID, cc.loads(saved("open-webui"))[1])


def test_another_program_with_droids_header_is_refused():
    lines = [made.droid()[0], {"type": "user_message", "content": ASKED}]
    with pytest.raises(cc.FormatError, match=r"another program's message at \$\[1\]"):
        cc.loads(jsonl(lines))


def test_droids_counts_come_from_the_file_beside_it(tmp_path):
    path, settings = tmp_path / "s.jsonl", tmp_path / "s.settings.json"
    path.write_bytes(saved("droid"))
    tokens = {"inputTokens": 261, "outputTokens": 31, "cacheReadTokens": 40}
    settings.write_text(json.dumps({"model": "m", "providerLock": "p", "tokenUsage": tokens}))
    for history in (cc.load(path), *cc.iter_conversations(tmp_path), cc.tail(path, 9)):
        assert history.usage == cc.Usage(301, 31, cache_read_tokens=40)
        assert history.last.model == "m"
    settings.write_text('{"model": ')
    with pytest.warns(cc.RecoveryWarning, match="s.settings.json"):
        assert said(cc.load(path)) == SAID


def test_cline_3_is_told_by_its_name_and_counted_from_the_file_beside_it(tmp_path):
    path = tmp_path / "api_conversation_history.json"
    path.write_text(json.dumps([{"role": role, "content": parts} for role, parts in made.TURNS]))
    shown = [
        {"ts": made.ms(index), "type": "say", "say": "api_req_started", "text": json.dumps(counts)}
        | {"conversationHistoryIndex": index}
        for index, counts in ((-1, {"tokensIn": 100, "tokensOut": 10}), (1, {"tokensIn": 200}))
    ]
    (tmp_path / "ui_messages.json").write_text(json.dumps(shown))
    [history] = cc.iter_conversations(tmp_path)
    assert (said(history), history.source.format) == (SAID, "cline")
    assert [it.usage.input_tokens for it in history if it.usage] == [100, 200]


def test_cline_3_may_answer_a_native_call_with_text():
    messages = [{"role": role, "content": parts} for role, parts in made.TURNS]
    messages[2]["content"] = [made.text(f"[ls] Result:\n{RETURNED}")]
    history = cc.loads(json.dumps(messages), format="cline")
    assert (said(history)[2], history.check()) == (("tool", f"[ls] Result:\n{RETURNED}"), [])


def test_each_claude_ai_upload_with_no_content_is_named_once():
    value = made.claude_ai()
    image, pdf = {"file_name": "a.png"}, {"file_name": "b.pdf"}
    lists = {"files": [image], "files_v2": [image, pdf], "attachments": [{"file_name": "c.zip"}]}
    value["chat_messages"][0] |= lists
    assert [it.data["name"] for it in cc.parse(value)[0].parts[1:]] == ["a.png", "b.pdf", "c.zip"]


def objects_in(value):
    if isinstance(value, dict):
        yield value
    for item in value.values() if isinstance(value, dict) else value if type(value) is list else ():
        yield from objects_in(item)


def counted_plainly(format, value):
    """The calls, the input and the output, straight from the raw JSON."""

    def having(key):
        return [it[key] for it in objects_in(value) if it.get(key)]

    def total(objects, *keys):
        return sum(it.get(key, 0) for it in objects for key in keys)

    uses = having("type").count("tool_use")
    if format == "gemini-cli":
        last = {it["id"]: it for it in objects_in(value) if it.get("type") == "gemini"}.values()
        tokens = [it["tokens"] for it in last if it.get("tokens")]
        calls = sum(len(it.get("toolCalls", ())) for it in last)
        return calls, total(tokens, "input", "tool"), total(tokens, "output", "thoughts")
    if format == "opencode":
        tokens = [it["tokens"] for it in having("info") if "tokens" in it]
        given = total(tokens, "input") + total([it["cache"] for it in tokens], "read", "write")
        return len(having("callID")), given, total(tokens, "output", "reasoning")
    if format == "copilot-cli":
        usage = [it["usage"] for models in having("modelMetrics") for it in models.values()]
        calls = sum(map(len, having("toolRequests")))
        return calls, total(usage, "inputTokens"), total(usage, "outputTokens")
    if format == "droid":
        usage = having("tokenUsage")
        given = total(usage, "inputTokens", "cacheReadTokens", "cacheCreationTokens")
        return uses, given, total(usage, "outputTokens")
    counts = (
        [it["usage"] for it in value["history"]["messages"].values() if "usage" in it]
        if format == "open-webui"
        else having("metrics")
    )
    given = total(counts, "inputTokens", "prompt_tokens")
    calls = uses + len(having("function_name"))
    return calls, given, total(counts, "outputTokens", "completion_tokens")


@each_format
def test_real_files_have_the_calls_and_tokens_that_a_plain_script_counts(format, shared):
    paths = [
        it
        for it in (shared / "samples/logs" / format).rglob("*.json*")
        if "settings" not in it.name
    ]
    assert paths
    for path in paths:
        data = path.read_bytes()
        value = (
            [*map(json.loads, data.splitlines())] if path.suffix == ".jsonl" else json.loads(data)
        )
        if format == "droid":
            value.append(json.loads(path.with_suffix(".settings.json").read_bytes()))
        history = cc.load(path)
        for provider in PROVIDERS:
            going_on = [*history.repair(), cc.UserMessage("And now?")]
            body = cc.request(going_on, provider, model="m", on_loss="ignore")
            check_rules(json.loads(body), provider)
        history += cc.parse(history.metadata.get(format, {}).get("branches", []))
        calls, usage = sum(len(it.tool_calls) for it in history), history.usage
        assert (calls, usage.input_tokens, usage.output_tokens) == counted_plainly(format, value), (
            path
        )
