"""Turns to a trajectory. Harbor refuses unknown keys, so any such key goes under `extra`."""

from chatcodec.declarations import LOGS
from chatcodec.formats.frameworks.shared.ids import given_time
from chatcodec.formats.frameworks.shared.turns import (
    joined_text,
    joined_thinking,
    lose_name,
    plain_role,
    shown_parts,
)
from chatcodec.formats.interface import Json
from chatcodec.formats.logs.atif.reader import CACHE_WRITES, NAME, NO_STEP, REASONING
from chatcodec.formats.shared.media import WEB_IMAGES, essence_of, url_of
from chatcodec.formats.shared.nodes import get_as, without_blanks
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import HINTS, INVALID_ARGUMENTS
from chatcodec.formats.shared.tools import listed_tools
from chatcodec.formats.shared.turns import Turn, TurnPart, merged, without_lone_surrogates
from chatcodec.history import MessageList
from chatcodec.message import Usage
from chatcodec.vocabulary import BRANCHES

_AUDIO = ("wav", "mpeg", "mp4", "aac", "ogg", "flac", "webm", "aiff")
_TYPES = {"image": WEB_IMAGES, "audio": tuple(f"audio/{name}" for name in _AUDIO)}
_USUAL_TYPES = {"audio/mp3": "audio/mpeg", "audio/x-wav": "audio/wav", "audio/x-m4a": "audio/mp4"}
_SOURCES = {"system": "system", "assistant": "agent"}
_UNKNOWN = "unknown"

_ROOT_KEYS = (
    *("schema_version", "session_id", "trajectory_id", "agent", "steps", "notes"),
    *("final_metrics", "continued_trajectory_ref", "subagent_trajectories"),
)
_AGENT_KEYS = ("name", "version", "model_name", "tool_definitions")
_STEP_KEYS = (
    *("step_id", "timestamp", "source", "message", "observation", "is_copied_context"),
    "llm_call_count",
)
_REPLY_KEYS = ("model_name", "reasoning_effort", "reasoning_content", "tool_calls", "metrics")
_METRICS_KEYS = (
    *("prompt_tokens", "completion_tokens", "cached_tokens", "cost_usd", "prompt_token_ids"),
    *("completion_token_ids", "logprobs"),
)
_CALL_KEYS = ("tool_call_id", "function_name", "arguments")
_RESULT_KEYS = ("source_call_id", "content", "subagent_trajectory_ref")


def media_type_of(media: TurnPart) -> str | None:
    """The media's type, if the format has that one."""
    essence = essence_of(media.stored)
    essence = _USUAL_TYPES.get(essence, essence)
    return essence if essence in _TYPES.get(media.kind, ()) else None


def write_trajectory(turns: list[Turn], messages: MessageList, output: Output) -> Json:
    given = output.parameters or get_as(messages.metadata, NAME, dict)
    about = without_lone_surrogates(without_blanks(given, (BRANCHES, HINTS, "tools", "steps")))
    program = next((name for name in LOGS if name != NAME and name in messages.metadata), _UNKNOWN)
    agent = {"name": program, "version": _UNKNOWN} | get_as(about, "agent", dict)
    if tools := listed_tools(given.get("tools")):
        agent["tool_definitions"] = without_lone_surrogates(tools)
    steps = _write_steps(turns, messages, agent.get("model_name"), output) or [dict(NO_STEP)]
    has_audio = any(
        media.kind == "audio"
        for it in turns
        for part in it.parts
        for media in (part, *part.content)
    )
    root = {"schema_version": "ATIF-v1.8" if has_audio else "ATIF-v1.7"}
    if "schema_version" not in about:
        session = {"session_id": messages[0].id} if messages else {}
        about = session | about | _totals(messages.usage, len(steps))
    return _closed(
        root | about | {"agent": _closed(agent, _AGENT_KEYS), "steps": steps}, _ROOT_KEYS
    )


def _write_steps(
    turns: list[Turn], messages: MessageList, model: object, output: Output
) -> list[Json]:
    steps: list[Json] = []
    step_of: dict[TurnPart | None, Json] = {}

    def observe(step: Json | None, result: Json) -> None:
        if step is None and not steps:
            steps.append(dict(NO_STEP))
        observation = (step or steps[-1]).setdefault("observation", {"results": []})
        observation["results"].append(_closed(result, _RESULT_KEYS))

    for turn in turns:
        results = turn.of_kind("tool_result")
        own = turn.with_parts([part for part in turn.parts if part.kind != "tool_result"])
        if turn.role == "assistant":
            steps.append(_write_step(own, len(steps) + 1, messages, model, output))
            step_of |= dict.fromkeys(turn.of_kind("tool_call"), steps[-1])
        for result in results:
            if result.call not in step_of:
                output.report("a result has no call: written as an observation", turn.index)
            observe(step_of.get(result.call), _write_result(result, result.call in step_of))
        if turn.hints.get("observation") and steps and turn.role == "user":
            observe(None, turn.with_extra({"content": _write_content(own.parts)}))
        elif turn.role != "assistant" and (own.parts or not results):
            steps.append(_write_step(own, len(steps) + 1, messages, model, output))
    return steps


def _write_step(
    turn: Turn, number: int, messages: MessageList, model: object, output: Output
) -> Json:
    lose_name(turn, output)
    source = _SOURCES.get(plain_role(turn, output), "user")
    said = [part for part in turn.parts if part.kind == "text" or part.is_media]
    has_media = any(part.is_media for part in said)
    step: Json = {"step_id": number}
    if "timestamp" not in turn.extra and (time := given_time(turn)):
        step["timestamp"] = time.isoformat(timespec="milliseconds")
    step |= {"source": source, "message": _write_content(said) if has_media else joined_text(turn)}
    if source != "agent":
        return _closed(turn.with_extra(step), _STEP_KEYS)
    message = messages[turn.index]
    is_implied = turn.hints.get("default_model") and message.model == model
    step |= without_blanks(
        {
            "model_name": None if is_implied else message.model,
            "reasoning_content": joined_thinking(turn),
            "tool_calls": [_write_call(call, output) for call in turn.of_kind("tool_call")],
            "metrics": message.usage and _write_metrics(message.usage),
        }
    )
    step = turn.with_extra(step)
    if "metrics" in step:
        step["metrics"] = _closed(get_as(step, "metrics", dict), _METRICS_KEYS)
    return _closed(step, _STEP_KEYS + _REPLY_KEYS)


def _write_content(parts: list[TurnPart]) -> str | list[Json]:
    if not any(part.is_media for part in parts):
        return "\n".join(part.text for part in parts if part.kind == "text")
    return [
        _write_media(part) if part.is_media else {"type": "text", "text": part.text}
        for part in parts
    ]


def _write_media(media: TurnPart) -> Json:
    stored = media.stored
    path = stored["path"] if "path" in stored else url_of(stored)
    source = {"media_type": media_type_of(media), "path": path}
    if media.kind == "audio" and "duration_sec" in media.extra:
        source["duration_sec"] = media.extra["duration_sec"]
    return {"type": media.kind, "source": source}


def _write_call(call: TurnPart, output: Output) -> Json:
    arguments = call.stored.get("arguments", {})
    if "raw_arguments" in call.stored and not call.stored.get("arguments"):
        arguments = _from_text(call, output)
    written = {"tool_call_id": call.id, "function_name": call.name or "", "arguments": arguments}
    return _closed(call.with_extra(written), _CALL_KEYS)


def _from_text(call: TurnPart, output: Output) -> Json:
    output.lose(f"invalid arguments: written under {INVALID_ARGUMENTS}", call.index)
    return {INVALID_ARGUMENTS: call.stored["raw_arguments"]}


def _write_result(result: TurnPart, has_call: bool) -> Json:
    written: Json = {"content": _write_content(shown_parts(result))}
    if has_call and not result.hints.get("unnamed"):
        written = {"source_call_id": result.id} | written
    if result.stored.get("is_error"):
        written["extra"] = {"is_error": True}
    return result.with_extra(written)


def _write_metrics(usage: Usage) -> Json:
    extra = {CACHE_WRITES: usage.cache_write_tokens, REASONING: usage.reasoning_tokens}
    optional = {
        "cached_tokens": usage.cache_read_tokens or None,
        "cost_usd": None if usage.cost is None else float(usage.cost),
        "extra": {key: count for key, count in extra.items() if count},
    }
    counts = {"prompt_tokens": usage.input_tokens, "completion_tokens": usage.output_tokens}
    return counts | without_blanks(optional)


def _totals(usage: Usage, steps: int) -> Json:
    metrics = _write_metrics(usage) if usage.total_tokens else {}
    totals = {f"total_{key}": count for key, count in metrics.items() if key != "extra"}
    return {"final_metrics": totals | {"total_steps": steps}}


def _closed(members: Json, keys: tuple[str, ...]) -> Json:
    others = {key: item for key, item in members.items() if key not in keys and key != "extra"}
    known = {key: item for key, item in members.items() if key in keys}
    extra = merged(get_as(members, "extra", dict), others)
    return known | {"extra": extra} if extra else known
