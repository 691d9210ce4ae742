"""A trajectory's steps to messages. Subagents' trajectories become other branches."""

from collections.abc import Iterator
from typing import Any

from chatcodec.errors import Report
from chatcodec.formats.frameworks.shared.stored_dicts import named_call
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.logs.shared.log import refuse, sole_conversation
from chatcodec.formats.logs.shared.parts import as_text, read_role, result_part
from chatcodec.formats.logs.shared.records import Record, conversation_of, digest
from chatcodec.formats.logs.shared.usage import Counts
from chatcodec.formats.shared.media import source_of_url
from chatcodec.formats.shared.nodes import Node, get_as, mismatch, nodes
from chatcodec.formats.shared.stored_dicts import keep_extra, text_part, thinking_part

NAME = "atif"
# The keys of a step's `metrics.extra` under which Harbor's agents put the counts that it lacks.
CACHE_WRITES, REASONING = "cache_creation_input_tokens", "reasoning_tokens"
# What is written for an empty history, since a trajectory needs a step.
NO_STEP: Json = {"step_id": 1, "source": "system", "message": ""}

_ROLES = {"system": "system", "user": "user", "agent": "assistant"}


def read_trajectory(value: Any, report: Report = refuse) -> Conversation:
    trajectory = sole_conversation(value)
    records = list(_records(trajectory, True, report))
    about = trajectory.rest()
    if tools := get_as(agent := get_as(about, "agent", dict), "tool_definitions", list):
        others = {key: item for key, item in agent.items() if key != "tool_definitions"}
        about |= {"agent": others, "tools": tools}
    return conversation_of(NAME, records, about, report)


def _records(trajectory: Node, is_current: bool, report: Report) -> Iterator[Record]:
    members = trajectory.value
    model = get_as(get_as(members, "agent", dict), "model_name", str) or None
    name, above = digest(members.get("session_id"), members.get("trajectory_id")), None
    steps = trajectory.required("steps", list)
    for at, step in enumerate(() if steps == [NO_STEP] else steps):
        # Ids of sessions and steps recur from one run to the next.
        name = digest(name, step)
        time = step.get("timestamp") if isinstance(step, dict) else None
        above = Record((*trajectory.path, "steps", at), name, time, [], is_current, above)
        yield above.read(step, lambda node: _read_step(node, model), report)
    key = "subagent_trajectories"
    for subagent in nodes(get_as(members, key, list), (*trajectory.path, key)):
        yield from _records(subagent, False, report)


def _read_step(step: Node, default_model: str | None) -> list[Json]:
    role = read_role(step, "source", _ROLES)
    step.drop("step_id")
    parts = _read_content(step, "message")
    message: Json = {"role": role, "content": parts}
    calls = list(map(_read_call, step.items("tool_calls")))
    if thought := step.optional("reasoning_content", str):
        parts.insert(0, thinking_part(thought))
    parts += calls
    has_no_model = not step.has("model_name")
    if role == "assistant":
        message["model"] = step.optional("model_name", str) or default_model
        message["usage"] = _read_usage(step.child("metrics"))
    results = _read_results(list(step.child("observation").items("results")), calls)
    inherits = has_no_model and bool(message.get("model"))
    return [keep_extra(message, NAME, step.rest(), default_model=inherits), *results]


def _read_content(node: Node, key: str) -> list[Json]:
    content = node.take(key)
    if isinstance(content, list):
        return list(map(_read_part, nodes(content, (*node.path, key), "a content part")))
    if key == "message" and not isinstance(content, str | None):
        raise mismatch("a string or an array", content, (*node.path, key))
    return as_text(None if content == "" else content)


def _read_part(part: Node) -> Json:
    kind = part.required("type", str)
    if kind == "text":
        return text_part(part.required("text", str))
    if kind not in ("image", "audio"):
        raise part.error("expected text, image or audio, found another type", "type")
    source = part.child("source", required=True)
    path, mime_type = source.required("path", str), source.optional("media_type", str)
    place = source_of_url(path) if path.startswith("data:") or "://" in path else {"path": path}
    return keep_extra({"type": kind, "mime_type": mime_type} | place, NAME, source.rest())


def _read_call(node: Node) -> Json:
    call_id, name = node.identifier("tool_call_id"), node.required("function_name", str)
    return keep_extra(named_call(call_id, name, node.take("arguments")), NAME, node.rest())


def _read_results(results: list[Node], calls: list[Json]) -> list[Json]:
    """Results that name no call answer the last calls that have none. Any more are the user's."""
    named = [result.identifier("source_call_id") for result in results]
    names = {call["id"]: call["name"] for call in calls}
    waiting = [call["id"] for call in calls if call["id"] not in named]
    unnamed = iter(waiting[max(len(waiting) - named.count(None), 0) :])
    answers, others = [], []
    for result, given in zip(results, named, strict=True):
        content = _read_content(result, "content")
        if call_id := given or next(unnamed, None):
            has_extra = isinstance(result.value.get("extra"), dict)
            failed = has_extra and result.child("extra").take("is_error") is True
            part = result_part(call_id, names.get(call_id), content, failed)
            part = keep_extra(part, NAME, result.rest(), unnamed=not given)
            answers.append({"role": "tool", "content": [part]})
        else:
            message = {"role": "user", "content": content}
            others.append(keep_extra(message, NAME, result.rest(), observation=True))
    return answers + others


def _read_usage(metrics: Node) -> Json | None:
    extra = metrics.child("extra")
    counts = map(metrics.count, ("prompt_tokens", "completion_tokens", "cached_tokens"))
    written, reasoning = (
        extra.count(key) if type(extra.value.get(key)) is int else 0
        for key in (CACHE_WRITES, REASONING)
    )
    given, made, read = counts
    return Counts(given, made, read, written, reasoning).stored(metrics.take("cost_usd"))
