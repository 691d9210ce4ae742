"""What the tests of the frameworks' formats share."""

import json

import chatcodec as cc
from chatcodec.declarations import FRAMEWORKS, WRITTEN
from tests.codec.support import detect

FORMATS = tuple(name for name in FRAMEWORKS if name in WRITTEN)
PROVIDERS = ("openai-chat", "openai-responses", "anthropic", "gemini", "ollama", "bedrock")

SAMPLES = {
    "llmrb/v1-anthropic-compaction.json": "llmrb",
    "llmrb/v1-google-old.json": "llmrb",
    "llmrb/v1-openai-tools.json": "llmrb",
    "llmrb/v2-all-features.json": "llmrb",
    "loom/old-flat-metrics.json": "loom",
    "loom/server-tools.json": "loom",
    "loom/state-multimodal.json": "loom",
    "loom/tools-thinking-metrics.json": "loom",
    "ollmchat/session-all-roles.json": "ollmchat",
    "ollmchat/session-tools.json": "ollmchat",
    "spring-ai/jackson-messages-2.0.json": "spring-ai",
    "spring-ai/parts-2.1.from-source.json": "spring-ai",
    "spring-ai/redis-documents-2.0.jsonl": "spring-ai",
    "reports/big-integers.json": "langchain",
    "reports/dangling-tool-call.json": "langchain",
    "reports/tool-calls-after-reload.json": "langchain",
    "reports/bytes-in-tool-result.json": "pydantic-ai",
}

PNG = b"\x89PNG\r\n\x1a\n\xfb\xff\xfe"
PNG_BASE64 = "iVBORw0KGgr7//4="

# Under these keys is the user's own JSON, in which null and empty are data.
_FREE_KEYS = ("args", "value", "structured_content", "artifact")


def sample_data(shared, name):
    text = (shared / "samples" / name).read_text(encoding="utf-8")
    if name.endswith(".jsonl"):
        return [json.loads(line) for line in text.split("\n") if line]
    return json.loads(text)


def read(data, **options):
    return cc.loads(json.dumps(data), **options)


def written(history, format, on_loss="raise"):
    return json.loads(cc.dumps(history, format=format, on_loss=on_loss))


def losses(history, format):
    """What was written, and the reason for each loss."""
    reported = []
    return written(history, format, reported.append), [loss.reason for loss in reported]


def round_trip(data, format):
    """Detect and read, save and load in the stored format, then write with no loss."""
    assert detect(data) == format
    history = read(data)
    saved = cc.dumps(history)
    reloaded = cc.loads(saved)
    assert cc.dumps(reloaded) == saved
    return written(reloaded, format)


def comes_back(data, format):
    """Assert that nothing is lost on a round trip, and return the history."""
    assert essence(round_trip(data, format)) == essence(data)
    return read(data)


def essence(value, key=None):
    """Without the differences that do not count: blank members, and the spacing of arguments."""
    if key == "arguments" and isinstance(value, str):
        try:
            return json.loads(value or "{}")
        except ValueError:
            return value
    if key == "arguments" or key in _FREE_KEYS:
        return value
    if isinstance(value, list):
        return [essence(item) for item in value]
    if not isinstance(value, dict):
        return value
    members = {name: essence(item, name) for name, item in value.items()}
    return {name: item for name, item in members.items() if item or type(item) in (int, float)}


def story(history):
    """What was said, called and answered, however a format divides it into messages."""
    said = [(m.role, m.text) for m in history if m.text and not m.is_tool]
    pairs = [
        (pair.call.name, pair.call.part.arguments, _without_error_mark(pair.results[0].part.text))
        for pair in _pairs(history)
    ]
    return said, pairs


def _pairs(history):
    from chatcodec.history.pairing import pair_up

    return [pair for pair in pair_up(history).pairs if not pair.call.built_in]


def _without_error_mark(text):
    if text.startswith('{"error":true,"type":"ToolError"'):
        text = json.loads(text)["message"]
    return text.removeprefix("ERROR: ")
