"""Histories that no provider's reader would make, by the case's name."""

from base64 import b64decode

import chatcodec as cc
from chatcodec import AssistantMessage as Assistant
from chatcodec import ToolCall as Call
from chatcodec import ToolMessage as Tool
from chatcodec import ToolResult as Result
from chatcodec import UserMessage as User
from tests.golden.providers import inputs

PNG, PDF, WAV, MP4 = map(b64decode, (inputs.PNG, inputs.PDF, inputs.WAV, inputs.MP4))
KINDS = {cc.Image: "png", cc.Audio: "wav", cc.Video: "mp4", cc.Document: "pdf"}
ASK = User("Q")
WITH_REASONING = cc.parse(
    [
        inputs.REASONING,
        inputs.output_message(inputs.OUTPUT_TEXT, id="msg_1", phase="final_answer"),
        inputs.function_call("a", id="fc_1"),
    ],
    "openai-responses",
)[0]


def exchange(*results):
    return [ASK, Assistant([Call(result.id, "f", {}) for result in results]), Tool(list(results))]


HISTORIES = {
    "nothing": [],
    "only a system message": [cc.SystemMessage("S")],
    "blank messages": [
        cc.SystemMessage(""),
        User(None),
        Assistant(" \n"),
        User(["", "Q"]),
        Assistant(None),
        Tool(None),
    ],
    "adjacent turns": [
        cc.SystemMessage("S"),
        cc.Message("developer", "D"),
        Assistant("A"),
        Assistant(["B", "C"]),
        ASK,
        User(["R", "S"], name="ada"),
        cc.SystemMessage("Later."),
        cc.Message("critic", "C"),
    ],
    "display roles": [
        ASK,
        cc.Message("ui", "U"),
        cc.Message("think-stream", "Hm."),
        cc.Message("content-stream", "A"),
        cc.Message("done"),
        ASK,
        cc.Message("content-stream", "B"),
        Assistant("B"),
        cc.Message("ui-waiting"),
    ],
    "summary and instructions": [
        cc.SystemMessage("S", instructions=True),
        ASK,
        Assistant("Summary.", compaction=True),
        cc.SystemMessage("S", instructions=True),
        ASK,
    ],
    "awkward text": [
        User("\ud83d \x00 \u2028 \\ud83d"),
        Assistant(Call("a", "f", {"\ude00": [1.0, 1e22, 2**70]})),
        Tool(Result("a", value={"k": "\ud83d"})),
    ],
    "thinking": [
        User([cc.Thinking("Mine."), Call("u", "f", {}), "Q"]),
        Assistant([cc.Thinking("One."), "A", cc.Thinking("Two."), cc.Thinking("")]),
        ASK,
        Assistant(cc.Thinking("Alone.")),
    ],
    "item ids without their reasoning": [
        ASK,
        WITH_REASONING.replace(parts=WITH_REASONING.parts[1:]),
        Tool(Result("a", content="ok")),
    ],
    "awkward ids": exchange(
        *(Result(id, content="ok") for id in ("a b", "a_b", "functions.f:0", "x" * 70, "é", None))
    ),
    "an id in two turns": exchange(Result("a", content="1")) + exchange(Result("a", content="2")),
    "awkward names": [
        ASK,
        Assistant([Call("a", "", {}), Call("b", "a.b c", {}), Call("c", "n" * 70, {})]),
        Tool([Result(id, content="ok") for id in "cab"]),
    ],
    "values": exchange(
        Result("a"),
        Result("b", value="text"),
        Result("c", value=0),
        Result("d", value={"$ref": "#"}),
        Result("e", value=[1], content="both"),
        Result("f", content=" "),
    ),
    "errors": exchange(
        Result("a", is_error=True),
        Result("b", content="no", is_error=True),
        Result("c", value={"code": 1}, is_error=True),
    ),
    "calls in adjacent messages": [
        ASK,
        Assistant(Call("a", "f", {})),
        Assistant(["A", Call("b", "f", {})]),
        Assistant("B"),
        Tool(["Note.", Result("a", content="1")]),
        ASK,
        Tool(Result("b", content="2")),
    ],
    "a result in the assistant's message": [
        ASK,
        Assistant([Call("a", "f", {}), Result("a", content="ok"), "A"]),
    ],
    "media in results": exchange(
        Result("a", content=[cc.Image(PNG)]),
        Result("b", content=["See", cc.Document(PDF), cc.Audio(WAV), cc.Raw("acme", 1)]),
    ),
    "media of other roles": [
        cc.SystemMessage(["S", cc.Image(PNG)]),
        ASK,
        Assistant(["A", cc.Image(PNG)]),
        Assistant("B"),
        ASK,
    ],
    "media as bytes": [
        User(
            [
                cc.Image(PNG),
                cc.Audio(WAV),
                cc.Video(MP4),
                cc.Document(PDF),
                cc.Document(PDF),
                cc.Image(url=f"data:image/png;base64,{inputs.PNG}"),
            ]
        )
    ],
    "media of unusual types": [
        User(
            [
                cc.Image(b"<svg/>", mime_type="image/svg+xml"),
                cc.Image(b"?"),
                cc.Audio(b"?", mime_type="audio/ogg"),
                cc.Document(b"a,b", filename="a.csv"),
                cc.Document(b"\xff", mime_type="application/zip"),
                cc.Document(b"words", mime_type="text/plain; charset=utf-8"),
            ]
        )
    ],
    "media by URL": [User([kind(url=f"{inputs.URL}.{suffix}") for kind, suffix in KINDS.items()])],
    "media by private URL": [
        User(
            [
                cc.Image(url="s3://b/a.png"),
                cc.Document(url="gs://b/a.pdf"),
                cc.Image(url="file:///a.png"),
            ]
        )
    ],
    "media by file id": [User([kind(file_id="file-1") for kind in KINDS])],
    "media by path": [
        User(
            [
                cc.Document(path="note.txt"),
                cc.Image(path="missing.png"),
                cc.Document(path="../history.py"),
            ]
        )
    ],
    "raw and unknown parts": cc.loads(
        '[{"id":"m","role":"user","content":["Q",{"type":"raw","provider":"acme","data":1},{"type":"raw","provider":"ollama","data":{}},{"type":"hologram"}],"later":1}]'
    ),
}
