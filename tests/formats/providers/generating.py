"""Generated histories that are hard on the providers' writers. They need no SDK."""

from hypothesis import strategies as st

import chatcodec as cc
from chatcodec.testing import histories
from tests.formats.providers.building import MP4, PDF, PNG, WAV

IDS = st.sampled_from([None, "a", "b", "a b", "a_b", "functions.look:0", "x" * 70, "é"])
TEXTS = st.sampled_from(["", " \n", "Hello ", "\ud83d", "two\nlines"])
CONTENT = TEXTS | st.sampled_from(
    [
        cc.Image(PNG),
        cc.Image(url="https://example.com/a.png"),
        cc.Image(file_id="file-1", extensions={"openai-chat": {}}),
        cc.Document(PDF, filename="a.b_c.pdf"),
        cc.Document(b"words", mime_type="text/plain"),
        cc.Document(url="s3://bucket/a.pdf"),
        cc.Audio(WAV),
        cc.Video(MP4),
        cc.Text("cached", extensions={"anthropic": {"cache_control": {"type": "ephemeral"}}}),
    ]
)
THINKING = st.sampled_from(
    [
        cc.Thinking("plain"),
        cc.Thinking("signed", extensions={"anthropic": {"signature": "c2ln"}}),
        cc.Thinking("", extensions={"openai-responses": {"id": "rs_1", "encrypted_content": "x"}}),
    ]
)
CALLS = st.builds(
    cc.ToolCall, IDS, st.sampled_from(["look", "a.b", ""]), st.sampled_from([{}, {"a": 1}, '{"a'])
)
RESULTS = st.builds(
    cc.ToolResult,
    IDS,
    value=st.sampled_from([None, "", 0, [1], {"$ref": "#"}]),
    content=st.lists(CONTENT, max_size=2),
    is_error=st.booleans(),
)
ROLES = st.sampled_from(["user", "user", "system", "developer", "critic", "content-stream", "ui"])
TANGLED = st.lists(
    st.builds(cc.Message, ROLES, st.lists(CONTENT, max_size=2))
    | st.builds(cc.AssistantMessage, st.lists(CONTENT | THINKING | CALLS | CALLS, max_size=3))
    | st.builds(cc.AssistantMessage, st.lists(TEXTS | CALLS | RESULTS, max_size=4))
    | st.builds(cc.ToolMessage, st.lists(RESULTS | CONTENT, max_size=3)),
    max_size=7,
).map(cc.MessageList)

MARKS = st.sampled_from(
    [
        None,
        {"anthropic": {"cache_control": {"type": "ephemeral"}}},
        {"bedrock": {"$form": {"cache_point": {"type": "default"}}}},
    ]
)
OPENINGS = st.lists(THINKING, max_size=1) | st.sampled_from(
    [
        [cc.Thinking("signed", extensions={"bedrock": {"signature": "c2ln"}})],
        [cc.Thinking("signed", extensions={"gemini": {"thoughtSignature": "c2ln"}})],
        [
            cc.Raw("gemini", {"executableCode": {"language": "PYTHON", "code": "print(4)"}}),
            cc.Raw("gemini", {"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": "4"}}),
        ],
    ]
)


@st.composite
def live_histories(draw, **sizes):
    """Paired histories as agents keep them, with cache marks, signatures and raw blocks."""
    history = draw(histories(paired=True, **sizes))
    for index, message in enumerate(history):
        if message.is_assistant:
            parts = [*draw(OPENINGS), *message.contents, *message.tool_calls]
            history[index] = message.replace(parts=parts)
        elif not message.is_tool:
            text, *others = message.parts
            history[index] = message.replace(
                parts=[cc.Text(text.text, extensions=draw(MARKS)), *others]
            )
    return history
