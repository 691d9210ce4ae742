//! Writes a plan as Anthropic's `system` and `messages`.

use crate::formats::common::media::{Media, PDF};
use crate::formats::common::values::is_blank;
use crate::formats::plan::layouts::without_blank_text;
use crate::formats::plan::tool_payloads::{NO_OUTPUT, or_unnamed};
use crate::formats::turns::turn::{Body, ToolResult, TurnPart};
use crate::formats::write::json_writer::JsonWriter;
use crate::formats::write::output_buffer::PlainTurn;
use crate::message::part::{MediaKind, Source};

pub fn write_history(writer: &mut JsonWriter<'_, '_>) {
    let plan = writer.plan;
    let prompt = plan.system.iter().flat_map(|turn| plan.parts.iter(turn.parts));
    if prompt.clone().next().is_some() {
        writer.put(r#""system":"#).content(prompt, write_block).comma();
    }
    writer.put(r#""messages":"#).array(&*plan.turns, |writer, turn| {
        let start = writer.at();
        writer.role(turn.role).content(plan.parts.iter(turn.parts), write_block);
        writer.put("}").add_missing(start, turn.extra).comma();
        writer.skipped_turns(turn, &PlainTurn::DEFAULT);
    });
}

fn write_block<'a>(writer: &mut JsonWriter<'_, 'a>, part: &TurnPart<'a>) {
    let start = writer.at();
    match &part.body {
        Body::Raw { data, .. } => {
            writer.maybe_json(*data).cache_mark(start, part);
            return;
        }
        Body::Text(text) => writer.between(r#"{"type":"text","text":""#, text, "\""),
        Body::Thinking(_) if part.extra.has("data") => writer.put(r#"{"type":"redacted_thinking""#),
        Body::Thinking(text) => writer.between(r#"{"type":"thinking","thinking":""#, text, "\""),
        Body::Call(call) => {
            writer.between(r#"{"type":"tool_use","id":""#, call.id, r#"","name":""#);
            writer.bytes(or_unnamed(call.name)).put(r#"","input":"#).object_arguments(call)
        }
        Body::Result(result) => write_result(writer, part, result),
        Body::Media(media) => write_media(writer, part, media),
        Body::Unknown => unreachable!("the plan leaves it out"),
    };
    writer.put("}").add_missing(start, part.extra).cache_mark(start, part);
}

fn write_result<'w, 'p, 'a>(
    writer: &'w mut JsonWriter<'p, 'a>,
    result_part: &TurnPart<'a>,
    result: &ToolResult<'a>,
) -> &'w mut JsonWriter<'p, 'a> {
    let plan = writer.plan;
    writer.between(r#"{"type":"tool_result","tool_use_id":""#, result.id, "\"");
    if let Some(text) = plan.single_text(result).filter(|text| !is_blank(text, plan.arena)) {
        return writer.between(r#","content":""#, text, "\"");
    }
    let parts = without_blank_text(plan.result_parts(result_part, false), plan.arena);
    if !parts.is_empty() {
        writer.put(r#","content":"#).content(parts.iter(), write_block);
    } else if result.is_error {
        writer.optional_member("content", NO_OUTPUT);
    }
    // `status` says the same, and the two may not be sent together.
    match (result.is_error, result_part.extra.has("status")) {
        (true, true) => writer.put(r#","status":"failed""#),
        (true, false) => writer.put(r#","is_error":true"#),
        _ => writer,
    }
}

fn write_media<'w, 'p, 'a>(
    writer: &'w mut JsonWriter<'p, 'a>,
    part: &TurnPart<'a>,
    media: &Media<'a>,
) -> &'w mut JsonWriter<'p, 'a> {
    let (arena, blocks) = (writer.plan.arena, part.hints.get("blocks"));
    writer.between(r#"{"type":""#, media.kind.name().as_bytes(), r#"","source":{"type":"#);
    match media.source {
        Source::Url => writer.put(r#""url","url":"#).string(media.value),
        Source::FileId => writer.put(r#""file","file_id":"#).string(media.value),
        _ if blocks.0.is_some() => writer.put(r#""content","content":"#).maybe_json(blocks),
        _ if media.kind == MediaKind::Image || media.essence(arena) == PDF => writer
            .between(r#""base64","media_type":""#, media.essence(arena), r#"","data":"#)
            .string(media.value),
        _ => writer
            .put(r#""text","media_type":"text/plain","data":"#)
            .string(media.text_of_document(arena).unwrap_or_default()),
    };
    let title = media.filename.filter(|_| media.kind == MediaKind::Document);
    writer.put("}").optional_member("title", title.unwrap_or_default())
}
