from typing import get_args

import pytest
from anthropic.types.beta import BetaStopReason
from botocore.loaders import Loader
from google.genai.types import BlockedReason, FinishReason
from openai.types.chat.chat_completion import Choice
from openai.types.responses import ResponseStatus
from openai.types.responses.response import IncompleteDetails
from pydantic_ai import messages as pydantic_ai

import chatcodec as cc

NOT_CUT_SHORT = {
    *("stop", "STOP", "end_turn", "stop_sequence", "completed", "FINISH_REASON_UNSPECIFIED"),
    *("tool_use", "tool_call", "tool_calls", "function_call"),
    *("pause_turn", "compaction", "queued", "in_progress"),
}


def test_every_reason_that_an_sdk_knows_is_judged():
    bedrock = Loader().load_service_model("bedrock-runtime", "service-2")
    reasons = {
        *get_args(BetaStopReason),
        *get_args(Choice.model_fields["finish_reason"].annotation),
        *get_args(ResponseStatus),
        *get_args(get_args(IncompleteDetails.model_fields["reason"].annotation)[0]),
        *(reason.value for reason in (*FinishReason, *BlockedReason)),
        *bedrock["shapes"]["StopReason"]["enum"],
        *get_args(pydantic_ai.FinishReason),
    }
    finished = {r for r in reasons if not cc.AssistantMessage(stop_reason=r).is_unfinished}
    assert finished == NOT_CUT_SHORT


@pytest.mark.parametrize(
    ("reason", "expected"),
    [(None, False), ("", False), ("eos_token", False), ("LENGTH", True), ("content-filter", True)],
)
def test_other_forms_after_a_reload(reason, expected):
    [message] = cc.loads(cc.dumps([cc.AssistantMessage("A", stop_reason=reason)]))
    assert message.is_unfinished is expected


def test_a_bound_call_of_an_unfinished_reply_is_not_run():
    written = []
    tools = {"write": lambda path, text="": written.append((path, text))}
    reply = cc.AssistantMessage(cc.ToolCall("c1", "write", {"path": "a"}), stop_reason="length")
    [result] = [run() for run in reply.functions(tools)]
    assert (written, result.id, result.is_error) == ([], "c1", True)
    assert "length" in result.text
    reply.replace(stop_reason=None).functions(tools)[0]()
    assert written == [("a", "")]


def langchain_reply(**response_metadata):
    calls = [{"id": "c", "name": "f", "args": {}}]
    return {
        "type": "ai",
        "content": "",
        "tool_calls": calls,
        "response_metadata": response_metadata,
    }


def pydantic_ai_reply(state):
    call = {"part_kind": "tool-call", "tool_call_id": "c", "tool_name": "f", "args": {}}
    return {"kind": "response", "parts": [call], "state": state}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (langchain_reply(status="incomplete"), True),
        (langchain_reply(status="failed"), True),
        (langchain_reply(incomplete_details={"reason": "max_output_tokens"}), True),
        (langchain_reply(incomplete_details={"reason": "a new one"}), True),
        (langchain_reply(status="completed", incomplete_details=None), False),
        (langchain_reply(status="completed", finish_reason="length"), True),
        (pydantic_ai_reply("incomplete"), True),
        (pydantic_ai_reply("interrupted"), True),
        (pydantic_ai_reply("suspended"), False),
        (pydantic_ai_reply("complete"), False),
    ],
)
def test_frameworks_say_it_in_fields_of_their_own(reply, expected):
    [message] = cc.loads(
        cc.dumps(cc.parse([reply], "langchain" if "type" in reply else "pydantic-ai"))
    )
    assert message.is_unfinished is expected
    assert message.functions({"f": lambda: 1})[0]().is_error is expected
