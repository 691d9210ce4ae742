"""Any string of any source arrives in the dialogue, or is reported, or the input is refused."""

import json
import re

import pytest
from hypothesis import given, settings

import chatcodec as cc
from chatcodec.declarations import FORMATS, PROVIDERS, WRITTEN
from chatcodec.message.roles import CONTENT_ROLES, HIDDEN_ROLES
from chatcodec.testing import histories
from tests.codec.support import detect
from tests.formats.frameworks.fixtures import FIXTURES
from tests.formats.logs import building as logs
from tests.formats.logs.documents import DOCUMENTS
from tests.formats.planting import planted, vanished

# Each is a pattern for whole steps of a place. These strings are not text for a model.
EXEMPT = {
    "ids, times and tags": r"""
        [\w.-]*(ids?|type|kind|role|status|state|model|timestamp|_at|edAt|time)$ | from$ | object$
        | (model_?(name|slug|version)|provider(_name)?|api|phase|namespace|outcome|recipient)$
        | modality$""",
    "signatures": r"\w*signature$ | encrypted_\w+",
    # `test_arrival` follows media by its bytes.
    "media, and its label": r"""
        (data|bytes|dataAsByteArray|url|uri|format|detail|filename|path)$
        | (document|media|experimental_attachments)/name | <document>title""",
    "why a reply ended": r"\w*(finish|stop|done)_?(reason|message|sequence)$ | incomplete_details",
    "billing, caching and moderation": r"""
        usage\w* | metrics | service_tier | system_fingerprint | \w*cache_?\w+ | logprobs\w*
        | \w+_filter_results | safetyRatings | promptFeedback""",
    "citations": "annotations | citations | groundingMetadata",
    "a result's copy of its call's name": r"""
        <(tool|ipython|tool_result|tool-return|toolResult|tool_call_response)>(tool_?)?name
        | (function_?response|(tool)?responses|<(user|tool)>content)/name""",
    "messages for display": f"<({'|'.join(HIDDEN_ROLES - CONTENT_ROLES)})>\\w+",
    "the name on an answer for display": f"<({'|'.join(CONTENT_ROLES)})>name",
    "a gateway's routing": "^/provider",
    "an application's own data": r"metadata | extensions | <data-\w+>data",
}
# The same for one format.
EXEMPT_IN = {
    "openai-chat": r"^/(method|_pagination_key|audit_data|created|span_\w+)",  # Batches, spans.
    "openai-responses": "^/include",
    "ollama": "^/schema",  # The recording's client sent it, and Ollama has no such key.
    "langchain": "<invalid_tool_call>error",  # The parser's complaint.
    "llmrb": "original_tool_calls",  # A copy of the calls.
    # Version 4 repeats its parts in the first three.
    "vercel-ai": r"^/<\w+>(content|reasoning|toolInvocations) | details | ^/trigger",
    "otel": r"^/<SpanKind.\w+>name",
    "ollmchat": "^/(title|agent-name|project-path|model-usage|queued-messages)",
    "pydantic-ai": "scope",
    # Logs have titles, settings and what was shown to the user.
    "claude-code": "cwd | toolUseResult | summary | lastPrompt",
    # Its events repeat the items.
    "codex": "cwd | <(user|agent)_message>message",
    "chatgpt": "^/title",
    "pi": "cwd | details | thinkingLevel | <session_info>name",
    "gemini-cli": r"""
        projectHash | lastUpdated | directories | summary | resultDisplay | displayName
        | toolCalls/description""",
    "opencode": r"^/info | info/<\w+>(agent|mode|finish|path) | <step-finish>reason | state/title",
    # `transformedContent` is the user's text again, with the time and the program's reminders.
    "copilot-cli": r"""
        <(session|subagent)\.\w+>data | <tool.execution_start>data | toolTelemetry | error/code
        | detailedContent | intentionSummary | delivery | reasoning(Opaque|WireField)
        | transformedContent""",
    "droid": r"<session_start>\w+ | <todo_state>todos",
    "cline": "^/agent | modelInfo",
    "atif": "^/agent/(name|version|extra) | ^/schema_version",
    # `text` repeats the blocks, and `files_v2` the files.
    "claude-ai": r"""
        ^/(name|summary) | ^/chat_messages/(text|files_v2) | (thumbnail|preview)_\w+""",
    # `messages` repeats the current branch.
    "open-webui": "^(/chat)?/(title|messages) | models | lastSentence",
}


def is_text(place, format):
    patterns = "|".join([*EXEMPT.values(), EXEMPT_IN.get(format, "(?!)")])
    return not re.search(rf"(?ix) (^|(?<=[/>])) ({patterns}) (?![\w-])", place)


def check(sources):
    """Each source is a document and its format. Returns the places that were read, each once."""
    tried, failures = set(), []
    for document, format in sources:
        if format == "gemini-cli" and isinstance(document, list):
            # A message's last copy replaces the others.
            document = list({line.get("id", at): line for at, line in enumerate(document)}.values())
        words = {}
        planted(document, lambda _: True, words)
        new = {it for it in words.values() if (format, it) not in tried and is_text(it, format)}
        for place, targets in unless_refused(document, format, sorted(new)).items():
            tried.add((format, place))
            if targets:
                failures.append(f"{format} {place}: {sorted(targets)}")
    assert not failures, "\n".join(failures)
    return tried


def unless_refused(document, format, places):
    """Plant all the places at once, or by halves if the reader refuses that."""
    if not places:
        return {}
    words = {}
    changed = planted(document, set(places).__contains__, words)
    try:
        cc.loads(json.dumps(changed), format=format)
    except cc.DecodeError:
        half = len(places) // 2
        halves = (places[:half], places[half:]) if half else ()
        return {k: v for it in halves for k, v in unless_refused(document, format, it).items()}
    return vanished(changed, format, words)


@pytest.mark.parametrize("format", PROVIDERS)
def test_recorded_requests_and_replies(recorded, format):
    documents = [case["request"] for case in recorded(format)]
    for reply in (case["response"] for case in recorded(format) if "response" in case):
        # A reply of Responses repeats its request's parameters.
        keys = ("object", "output") if format == "openai-responses" else reply
        documents.append({key: reply[key] for key in keys if key in reply})
    assert len(check((document, format) for document in documents)) > 10


def documents_in(path):
    """None if the file is damaged on purpose, or of a format that is refused."""
    try:
        text = path.read_text(encoding="utf-8")
        lines = text.split("\n") if path.suffix == ".jsonl" else None
        value = [json.loads(line) for line in lines if line] if lines else json.loads(text)
        for document in value if path.parent.name in ("datasets", "batch") else [value]:
            cc.loads(json.dumps(document))
            yield document, detect(document)
    except ValueError:
        return


def test_sample_files(shared):
    paths = sorted(set(shared.glob("samples/**/*.json*")) - set(shared.glob("samples/providers/*")))
    formats = {format for format, _ in check(it for path in paths for it in documents_in(path))}
    assert formats >= {"llmrb", "loom", "ollmchat", "spring-ai", "sharegpt", "langchain", "pi"}


def test_the_formats_that_are_only_read_and_those_with_no_samples():
    alpaca = {"system": "S", "history": [["Q", "A"]], "instruction": "I", "input": "N"}
    sources = [
        *((document, format) for format, document in FIXTURES.values()),
        (logs.claude_session(), "claude-code"),
        (logs.rollout(*logs.codex_lines()), "codex"),
        (logs.chat(), "chatgpt"),
        (logs.pi_session(), "pi"),
        *((document, format) for format, document in DOCUMENTS.items()),
        (alpaca | {"output": "O"}, "alpaca"),
    ]
    assert {format for format, _ in check(sources)} >= set(FORMATS) - set(WRITTEN)


@pytest.mark.parametrize("format", WRITTEN)
@settings(max_examples=max(settings().max_examples // 6, 5))
@given(histories(paired=True, max_size=4, metadata=False) | histories(max_size=3, metadata=False))
def test_generated_documents(format, history):
    check([(json.loads(cc.dumps(history, format=format, on_loss="ignore")), format)])


def test_a_word_that_vanishes_is_found():
    document = {"messages": [{"role": "user", "content": "Hi.", "note": "A"}], "remark": "B"}
    with pytest.raises(AssertionError, match=r"(?s)(?=.*/remark: \['anthropic)(?=.*>note: \[)"):
        check([(document, "openai-chat")])
