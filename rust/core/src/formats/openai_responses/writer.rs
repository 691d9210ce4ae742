//! Writes a plan as Responses' `instructions` and `input`.

use crate::formats::common::media::{Media, suffix_of};
use crate::formats::common::values::{MaybeJson, Text};
use crate::formats::plan::tool_payloads::{custom_input, or_unnamed};
use crate::formats::turns::turn::{Body, Role, ToolResult, Turn, TurnPart};
use crate::formats::write::json_writer::JsonWriter;
use crate::formats::write::output_buffer::PlainTurn;
use crate::json::{Json, Type};
use crate::memory::Buffer;
use crate::message::part::{MediaKind, Source};

const TYPED: PlainTurn = PlainTurn {
    before_assistant: r#"{"type":"message","role":"assistant","content":""#,
    ..PlainTurn::DEFAULT
};

pub fn write_history(writer: &mut JsonWriter<'_, '_>) {
    let (plan, mut group) = (writer.plan, Buffer::new());
    let mut turns = &*plan.turns;
    if let [first @ Turn { role: Role::System, extra: MaybeJson(None), .. }, rest @ ..] = turns
        && let Some(text) =
            plan.parts.plain_text(first.parts).filter(|text| !text.is_empty() && !rest.is_empty())
    {
        writer.between(r#""instructions":""#, text, "\",");
        turns = rest;
    }
    let runs =
        turns.chunk_by(|left, right| left.role == Role::Assistant && right.role == Role::Assistant);
    writer.put(r#""input":"#).array(runs, |writer, run| {
        for turn in run {
            match plan.parts.plain_text(turn.parts) {
                Some(text) if turn.extra.0.is_none() => {
                    open_message(writer, turn.role).between("\"", text, "\"},");
                    if plan.server.types_answers {
                        writer.skipped_turns(turn, &TYPED);
                    } else {
                        writer.skipped_turns(turn, &PlainTurn::DEFAULT);
                    }
                }
                _ if turn.role == Role::Assistant => write_assistant(writer, turn, run, &mut group),
                _ => write_other(writer, turn, &mut group),
            }
        }
    });
}

/// Write the start of a message item, up to its content, which must be a plain string.
#[inline(always)]
fn open_message<'w, 'p, 'a>(
    writer: &'w mut JsonWriter<'p, 'a>,
    role: Role,
) -> &'w mut JsonWriter<'p, 'a> {
    if role == Role::Assistant && writer.plan.server.types_answers {
        return writer.put(r#"{"type":"message","role":"assistant","content":"#);
    }
    writer.role(role)
}

/// Whether a part becomes an item of its own, instead of content in a message item.
fn is_item(part: &TurnPart<'_>) -> bool {
    match part.body {
        Body::Raw { .. } => !part.hints.has_truthy("part"),
        Body::Thinking(_) | Body::Call(_) | Body::Result(_) => true,
        _ => false,
    }
}

fn write_other<'p, 'a>(
    writer: &mut JsonWriter<'p, 'a>,
    turn: &Turn<'a>,
    parts: &mut Buffer<&'p TurnPart<'a>>,
) {
    if turn.parts.is_empty() {
        let start = writer.at();
        writer.role(turn.role).put("\"\"}").add_missing(start, turn.extra).comma();
    }
    parts.clear();
    parts.extend(writer.plan.parts.iter(turn.parts));
    for group in parts.chunk_by(|left, right| !is_item(left) && !is_item(right)) {
        let start = writer.at();
        if is_item(group[0]) {
            write_item(writer, group[0]);
            writer.comma();
            continue;
        }
        writer.put(if turn.extra.0.is_some() {
            r#"{"type":"message","role":""#
        } else {
            r#"{"role":""#
        });
        writer.put(turn.role.name()).put(r#"","content":"#);
        // An item with an id or a status has only the typed form, whose content is a list.
        if turn.extra.has("id") || turn.extra.has("status") {
            writer.array(group, |writer, part| {
                write_part(writer, part);
                writer.comma();
            });
        } else {
            writer.content(group.iter().copied(), write_part);
        }
        writer.put("}").add_missing(start, turn.extra).comma();
    }
}

/// Write an assistant turn as items. `run` holds it and the adjacent assistant turns: an item may
/// keep its id only if the reasoning that it came with is among them.
fn write_assistant<'p, 'a>(
    writer: &mut JsonWriter<'p, 'a>,
    turn: &Turn<'a>,
    run: &[Turn<'a>],
    parts: &mut Buffer<&'p TurnPart<'a>>,
) {
    let all = &writer.plan.parts;
    parts.clear();
    parts.extend(all.iter(turn.parts));
    // Adjacent plain texts are one answer.
    let joins = |last: &&TurnPart, part: &&TurnPart| {
        !is_item(last)
            && !is_item(part)
            && (part.hints.has_truthy("continues") || part.hints.0.or(last.hints.0).is_none())
    };
    let mut latest_id = MaybeJson(None);
    for group in parts.chunk_by(joins) {
        let (first, start) = (group[0], writer.at());
        if is_item(first) {
            write_item(writer, first);
        } else {
            write_answer(writer, group);
        }
        if first.is_thinking() {
            latest_id = first.extra.get("id");
        }
        let needed = first.hints.get("reasoning");
        let has_it = |part: &TurnPart| part.is_thinking() && part.extra.get("id") == needed;
        if needed.0.is_some_and(|id| id.kind() != Type::Null)
            && needed != latest_id
            && !run.iter().any(|turn| all.any(turn.parts, has_it))
        {
            drop_id(writer, start, group);
        }
        writer.comma();
    }
}

/// Take the id off the item written since `start`.
fn drop_id<'a>(writer: &mut JsonWriter<'_, 'a>, start: usize, group: &[&TurnPart<'a>]) {
    let arena = writer.plan.arena;
    let item = MaybeJson::from(Json(arena.copy(&writer.output.take_from(start))));
    if !item.get("type").is("\"message\"") {
        writer.maybe_json(item.without(&["id"], arena));
        return;
    }
    // Without an id it is an input message, whose assistant text is a plain string.
    open_message(writer, Role::Assistant).joined(group.iter().filter_map(|part| part.text()), "");
    if let Some(phase) = item.get("phase").0 {
        writer.put(r#","phase":"#).bytes(phase.0);
    }
    writer.put("}");
}

fn write_answer<'a>(writer: &mut JsonWriter<'_, 'a>, parts: &[&TurnPart<'a>]) {
    let (first, start) = (parts[0], writer.at());
    let members = first.hints.get("item").object();
    let is_simple = |part: &&TurnPart| {
        part.text().is_some()
            && part.extra.0.is_none()
            && !part.hints.has("refusal")
            && !part.hints.has("continues")
    };
    if parts.iter().all(is_simple) && !members.has("id") && !members.has("status") {
        open_message(writer, Role::Assistant)
            .joined(parts.iter().filter_map(|part| part.text()), "");
    } else {
        let is_empty = first.hints.has_truthy("empty") && first.text().is_none_or(<[u8]>::is_empty);
        writer.put(r#"{"type":"message","role":"assistant","content":"#);
        writer.array(parts.iter().filter(|_| !is_empty), |writer, part| {
            write_answer_part(writer, part);
        });
    }
    writer.put("}").add_missing(start, members);
}

fn write_answer_part<'a>(writer: &mut JsonWriter<'_, 'a>, part: &TurnPart<'a>) {
    let (start, text) = (writer.at(), part.text().unwrap_or_default());
    match part.body {
        Body::Raw { data, .. } => writer.maybe_json(data),
        _ if part.hints.has_truthy("refusal") => writer
            .between(r#"{"type":"refusal","refusal":""#, text, "\"}")
            .add_missing(start, part.extra),
        _ => writer
            .between(r#"{"type":"output_text","text":""#, text, r#"","annotations":[]}"#)
            .overwrite(start, part.extra),
    }
    .comma();
}

fn write_item<'a>(writer: &mut JsonWriter<'_, 'a>, part: &TurnPart<'a>) {
    let (start, mut extra) = (writer.at(), part.extra);
    match &part.body {
        Body::Raw { data, .. } => {
            writer.maybe_json(*data);
            return;
        }
        Body::Thinking(text) => return write_reasoning(writer, part, text),
        Body::Result(result) => write_output(writer, part, result),
        Body::Call(call) => {
            let input = custom_input(part);
            writer.put(if input.is_some() {
                r#"{"type":"custom_tool_call","call_id":""#
            } else {
                r#"{"type":"function_call","call_id":""#
            });
            writer.bytes(call.id).between(r#"","name":""#, or_unnamed(call.name), "\",");
            match input {
                Some(text) => writer.put(r#""input":"#).string(text),
                None => writer.put(r#""arguments":"#).text_arguments(call),
            };
            if input.is_none() && part.hints.has_truthy("custom") {
                // The id's prefix is that of another type of item.
                extra = extra.without(&["id"], writer.plan.arena).object();
            }
        }
        _ => unreachable!("it is a part of a message item"),
    }
    writer.put("}").add_missing(start, extra);
}

fn write_output<'a>(
    writer: &mut JsonWriter<'_, 'a>,
    result_part: &TurnPart<'a>,
    result: &ToolResult<'a>,
) {
    let plan = writer.plan;
    let is_custom = plan.parts.get(result.call).map_or_else(
        || result_part.hints.has_truthy("custom"),
        |call| custom_input(call).is_some(),
    );
    writer.put(if is_custom {
        r#"{"type":"custom_tool_call_output","call_id":""#
    } else {
        r#"{"type":"function_call_output","call_id":""#
    });
    writer.bytes(result.id).put(r#"","output":"#);
    if let Some(text) = plan.single_text(result) {
        writer.string(text);
        return;
    }
    let parts = plan.result_parts(result_part, true);
    if parts.is_empty() {
        writer.string(b"")
    } else {
        writer.content(parts.iter(), write_part)
    };
}

fn write_reasoning<'a>(writer: &mut JsonWriter<'_, 'a>, thinking: &TurnPart<'a>, text: Text<'a>) {
    let start = writer.at();
    writer.put(r#"{"type":"reasoning","summary":["#);
    if thinking.hints.has_truthy("in_content") {
        writer.between(r#"],"content":[{"type":"reasoning_text","text":""#, text, "\"}");
    } else if !text.is_empty() && !thinking.extra.has("content") {
        writer.between(r#"{"type":"summary_text","text":""#, text, "\"}");
    }
    // Only a reply may have a status here.
    let extra = thinking.extra.without(&["status"], writer.plan.arena);
    writer.put("]}").overwrite(start, extra);
}

fn write_part<'a>(writer: &mut JsonWriter<'_, 'a>, part: &TurnPart<'a>) {
    let (start, format) = (writer.at(), part.hints.get("format"));
    match &part.body {
        Body::Raw { data, .. } => {
            writer.maybe_json(*data);
            return;
        }
        Body::Text(text) => {
            writer.between(r#"{"type":"input_text","text":""#, text, "\"");
        }
        Body::Media(Media { kind: MediaKind::Audio, source: Source::Data, value, .. })
            if format.0.is_some() =>
        {
            writer
                .between(
                    r#"{"type":"input_audio","input_audio":{"data":""#,
                    value,
                    r#"","format":"#,
                )
                .maybe_json(format)
                .put("}");
        }
        Body::Media(media @ Media { kind: MediaKind::Image | MediaKind::Audio, .. })
            if !part.hints.has_truthy("file") =>
        {
            let kind = media.kind.name().as_bytes();
            writer.between(r#"{"type":"input_"#, kind, "\",");
            match media.source {
                Source::FileId => writer.put(r#""file_id":"#).string(media.value),
                _ => writer.between("\"", kind, "_url\":").url(media),
            };
            if media.kind == MediaKind::Image
                && !part.hints.has_truthy("no_detail")
                && !part.extra.has("detail")
            {
                writer.put(r#","detail":"auto""#);
            }
            if media.kind == MediaKind::Audio
                && !part.is_native
                && let Some(rate) = super::raw_audio::sample_rate(media, writer.plan.arena)
            {
                writer.put(r#","format":{"type":"audio/pcm","sample_rate":"#);
                writer.bytes(writer.plan.arena.copy(rate.to_string().as_bytes())).put("}");
            }
        }
        Body::Media(media) => write_file(writer, media, part.hints),
        _ => unreachable!("it is an item of its own"),
    }
    writer.put("}").add_missing(start, part.extra);
}

fn write_file<'a>(writer: &mut JsonWriter<'_, 'a>, media: &Media<'a>, hints: MaybeJson<'a>) {
    writer.put(r#"{"type":"input_file","#);
    match media.source {
        Source::FileId => writer.put(r#""file_id":"#).string(media.value),
        Source::Url => writer.put(r#""file_url":"#).string(media.value),
        _ if hints.has_truthy("bare") => writer.put(r#""file_data":"#).string(media.value),
        _ => writer.put(r#""file_data":"#).url(media),
    };
    if let Some(name) = media.name() {
        writer.optional_member("filename", name);
    } else if media.source == Source::Data && !hints.has_truthy("unnamed") {
        let suffix = suffix_of(media.essence(writer.plan.arena));
        writer
            .put(r#","filename":"document"#)
            .put(suffix.map_or("", |_| "."))
            .put(suffix.unwrap_or_default())
            .put("\"");
    }
}
