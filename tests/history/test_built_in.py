"""Built-in calls and running results, in the shapes of the providers' SDK types."""

import json

import pytest

import chatcodec as cc
from tests.history.building import stored

ASK, STOP = ({"role": "user", "content": text} for text in ("Look.", "Stop."))
SEARCH = {"type": "server_tool_use", "id": "c1", "name": "web_search", "input": {}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "c1", "content": []}
TOOL_USE = {"type": "tool_use", "id": "t1", "name": "export", "input": {}}


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def result(text, **more):
    return {"type": "tool_result", "tool_use_id": "t1", "content": text} | more


def items(kind, output=None):
    answer = output or {"type": f"{kind}_output", "call_id": "c1"}
    return "openai-responses", {"type": kind, "call_id": "c1"}, answer


def gemini(call, answer):
    return "gemini", *({"role": "model", "parts": [part]} for part in (call, answer))


PAIRS = {
    "search": ("anthropic", assistant(SEARCH), assistant(FOUND)),
    "mcp": (
        "anthropic",
        assistant(SEARCH | {"type": "mcp_tool_use"}),
        assistant(FOUND | {"type": "mcp_tool_result"}),
    ),
    **{kind: items(kind) for kind in ("shell_call", "computer_call", "apply_patch_call")},
    "program": items("program"),
    "local shell": items("local_shell_call", {"type": "local_shell_call_output", "id": "c1"}),
    "local shell, as a function": items(
        "local_shell_call", {"type": "function_call_output", "call_id": "c1", "output": "a"}
    ),
    "tool search": items("tool_search_call", {"type": "tool_search_output", "call_id": "c1"}),
    "approval": (
        "openai-responses",
        {"type": "mcp_approval_request", "id": "c1"},
        {"type": "mcp_approval_response", "approval_request_id": "c1", "approve": True},
    ),
    "bedrock": (
        "bedrock",
        assistant({"toolUse": {"toolUseId": "c1", "name": "f", "type": "server_tool_use"}}),
        assistant({"toolResult": {"toolUseId": "c1", "content": [{"text": "a"}]}}),
    ),
    "gemini": gemini({"toolCall": {"id": "c1"}}, {"toolResponse": {"id": "c1"}}),
    "code": gemini({"executable_code": {"id": "c1"}}, {"code_execution_result": {"id": "c1"}}),
}
every_pair = pytest.mark.parametrize("pair", PAIRS.values(), ids=PAIRS)


def messages_of(pair):
    format, *ends = pair
    return [cc.parse([end], format)[0] for end in ends]


def problems(*messages):
    return [(problem.kind, problem.call_id) for problem in cc.MessageList(messages).check()]


@every_pair
def test_an_answered_call_is_left_alone(pair):
    history = cc.MessageList([cc.UserMessage("a"), *messages_of(pair), cc.UserMessage("b")])
    assert history.check() == []
    assert stored(history.repair()) == stored(history)


@every_pair
def test_a_lone_call_or_result_is_found_and_removed(pair):
    call, answer = messages_of(pair)
    stop = cc.UserMessage("Stop.")
    assert problems(call, stop) == [("unanswered_call", "c1")]
    assert problems(answer, stop) == [("orphaned_result", "c1")]
    assert cc.MessageList([call, stop]).repair() == [stop]
    assert cc.MessageList([answer, stop]).repair() == [stop]


@every_pair
def test_trim_keeps_both_or_neither(pair):
    history = cc.MessageList([*messages_of(pair), cc.UserMessage("b")])
    assert [len(history.trim(max_messages=n)) for n in range(4)] == [0, 1, 1, 3]


@every_pair
def test_a_repeated_id_is_renamed_at_both_ends(pair):
    history = cc.MessageList([*messages_of(pair), cc.UserMessage("b"), *messages_of(pair)])
    assert problems(*history) == [("repeated_id", "c1")]
    renamed = [data.replace(b'"c1"', b'"c1_2"') for data in stored(history[3:])]
    assert stored(history.repair()[3:]) == renamed


def test_a_late_output_moves_up_to_its_call():
    call, answer = messages_of(PAIRS["shell_call"])
    stop = cc.UserMessage("Stop.")
    assert problems(call, stop, answer) == [("misplaced_result", "c1")]
    assert stored(cc.MessageList([call, stop, answer]).repair()) == stored([call, answer, stop])


def test_calls_with_no_id_pair_with_results_of_their_own_kind():
    code, output = messages_of(gemini({"executableCode": {}}, {"codeExecutionResult": {}}))
    ordinary = cc.ToolMessage(cc.ToolResult(None, "code", 1))
    assert problems(code, output, code, output, cc.UserMessage("a")) == []
    assert problems(code, ordinary, cc.UserMessage("a")) == [
        ("unanswered_call", None),
        ("orphaned_result", None),
    ]


def test_code_that_a_user_quotes_is_only_content():
    parts = [{"executableCode": {"code": "1"}}, {"codeExecutionResult": {"output": "1"}}]
    assert cc.parse([{"role": "user", "parts": parts}], "gemini").check() == []


@pytest.mark.parametrize(
    "turns", [[assistant(SEARCH)], [assistant(SEARCH, TOOL_USE), user(result("a"))]]
)
def test_a_server_call_may_wait_until_the_user_speaks(turns):
    """https://platform.claude.com/docs/en/build-with-claude/handling-stop-reasons"""
    paused = cc.parse([ASK, *turns], "anthropic")
    assert paused.check() == []
    assert stored(paused.repair()) == stored(paused)
    repaired = cc.parse([ASK, *turns, STOP], "anthropic").repair()
    assert b"server_tool_use" not in cc.dumps(repaired, format="anthropic")


@pytest.mark.parametrize(("status", "is_sent"), [("in_progress", False), ("completed", True)])
def test_an_item_that_never_finished_is_not_sent_back(status, is_sent):
    """It lacks `action` (openai, types/responses/response_function_web_search_param.py)."""
    item = {"type": "web_search_call", "id": "ws_1", "status": status}
    repaired = cc.parse([ASK, item, STOP], "openai-responses").repair()
    assert (b"ws_1" in cc.dumps(repaired, format="openai-responses")) == is_sent


RUNNING = [
    *(ASK, assistant(TOOL_USE), user(result("Begun.", status="running"))),
    *({"role": "assistant", "content": "Waiting."}, user(result("42 rows.", status="completed"))),
]


def test_a_running_call_takes_later_results():
    """anthropic, types/tool_result_block_param.py"""
    history = cc.parse(RUNNING, "anthropic")
    assert history.check() == history[:3].check() == []
    assert cc.render(history.repair(), "anthropic")["messages"] == RUNNING
    assert [len(history.trim(max_messages=n)) for n in range(6)] == [0, 0, 0, 0, 4, 5]
    assert problems(*history, history[-1]) == [("orphaned_result", "t1")]


@pytest.mark.parametrize(
    "format", ["openai-chat", "openai-responses", "gemini", "bedrock", "ollama"]
)
def test_other_providers_get_one_result_and_the_later_one_as_text(format):
    request = cc.render(cc.parse(RUNNING, "anthropic"), format)
    again = cc.parse(request, format)
    assert again.check() == []
    assert again.last.is_user
    assert json.dumps(request).count("42 rows.") == again.last.text.count("42 rows.") == 1
