//! Writes a plan as Converse's `system` and `messages`.

use super::file_formats::format_of;
use crate::formats::common::media::{Media, from_base64};
use crate::formats::common::values::{
    MaybeJson, Text, build_json, escaped, is_blank, joined, normalized, unescaped,
};
use crate::formats::plan::layouts::without_blank_text;
use crate::formats::plan::tool_payloads::{NO_OUTPUT, or_unnamed};
use crate::formats::turns::turn::{Body, ToolResult, Turn, TurnPart};
use crate::formats::write::json_writer::JsonWriter;
use crate::formats::write::output_buffer::PlainTurn;
use crate::history::table::Table;
use crate::json::Type;
use crate::memory::{Arena, Buffer};
use crate::message::part::{MediaKind, Source};

const DOCUMENT_CAPTION: &str = r#"{"text":"(see the attached document)"}"#;
const LONGEST_DOCUMENT_NAME: usize = 190;

/// For each name of a document, in lower case: whether it is taken, and how often it was tried.
type Names<'a> = Table<Text<'a>, (bool, usize)>;

const PLAIN: PlainTurn = PlainTurn {
    before_user: r#"{"role":"user","content":[{"text":""#,
    before_assistant: r#"{"role":"assistant","content":[{"text":""#,
    after: "\"}]}",
};

pub fn write_history(writer: &mut JsonWriter<'_, '_>) {
    let (plan, names) = (writer.plan, &mut Names::with_capacity(0));
    let prompt = plan.system.iter().flat_map(|turn| plan.parts.iter(turn.parts));
    if prompt.clone().next().is_some() {
        writer
            .put(r#""system":"#)
            .array(prompt, |writer, part| write_block(writer, part, names))
            .comma();
    }
    writer.put(r#""messages":"#).array(&*plan.turns, |writer, turn| {
        write_message(writer, turn, names);
        writer.skipped_turns(turn, &PLAIN);
    });
}

#[inline(always)]
fn write_message<'a>(writer: &mut JsonWriter<'_, 'a>, turn: &Turn<'a>, names: &mut Names<'a>) {
    let (parts, start) = (&writer.plan.parts, writer.at());
    writer.role(turn.role);
    if let Some(text) = parts.plain_text(turn.parts) {
        return writer
            .between(r#"[{"text":""#, text, "\"}]}")
            .add_missing(start, turn.extra)
            .comma();
    }
    writer.put("[");
    parts.iter(turn.parts).for_each(|part| write_block(writer, part, names));
    let is_document =
        |part: &TurnPart| matches!(part.body, Body::Media(Media { kind: MediaKind::Document, .. }));
    if parts.any(turn.parts, is_document)
        && !parts
            .any(turn.parts, |part| part.text().is_some() || needs_caption(part, writer.plan.arena))
    {
        writer.put(DOCUMENT_CAPTION);
    }
    writer.close(b']').put("}").add_missing(start, turn.extra).comma();
}

/// Write a content block, followed by its cache point if it has one.
fn write_block<'a>(writer: &mut JsonWriter<'_, 'a>, part: &TurnPart<'a>, names: &mut Names<'a>) {
    let start = writer.at();
    match &part.body {
        Body::Raw { data, .. } => {
            writer.maybe_json(*data);
        }
        Body::Text(text) => write_text(writer, part, text),
        Body::Thinking(_) if part.extra.has("redactedContent") => {
            writer.put(r#"{"reasoningContent":"#).maybe_json(part.extra).put("}");
        }
        Body::Thinking(text) => {
            let inner = writer.put(r#"{"reasoningContent":{"reasoningText":"#).at();
            writer.between(r#"{"text":""#, text, "\"}").add_missing(inner, part.extra).put("}}");
        }
        Body::Call(call) => {
            writer
                .between(r#"{"toolUse":{"toolUseId":""#, call.id, r#"","name":""#)
                .bytes(or_unnamed(call.name));
            writer
                .put(r#"","input":"#)
                .object_arguments(call)
                .put("}}")
                .add_missing(start, part.extra);
        }
        Body::Result(result) => {
            write_result(writer, part, result, names);
            writer.add_missing(start, part.extra);
        }
        Body::Media(media) => {
            write_media(writer, part, media, names);
            writer.add_missing(start, part.extra);
        }
        Body::Unknown => unreachable!("the plan leaves it out"),
    }
    writer.comma();
    if let Some(mark) = part.cache_mark.0 {
        if needs_caption(part, writer.plan.arena) {
            writer.put(DOCUMENT_CAPTION).comma();
        }
        writer.put(r#"{"cachePoint":"#).bytes(mark.0).put("},");
    }
}

/// Bedrock refuses a cache point directly after a document that is no PDF.
fn needs_caption<'a>(part: &TurnPart<'a>, arena: &'a Arena) -> bool {
    part.cache_mark.0.is_some()
        && matches!(&part.body, Body::Media(media @ Media { kind: MediaKind::Document, .. })
            if !format_of(part, media, arena).is("\"pdf\""))
}

fn write_text<'a>(writer: &mut JsonWriter<'_, 'a>, part: &TurnPart<'a>, text: Text<'a>) {
    let (arena, start, hints) = (writer.plan.arena, writer.at(), part.hints);
    if hints.has_truthy("cited") {
        let content =
            build_json(arena, |out| out.push_all(&[br#"{"content":[{"text":""#, text, b"\"}]}"]));
        writer
            .put(r#"{"citationsContent":"#)
            .maybe_json(part.extra.merged(content.into(), arena))
            .put("}");
    } else if hints.has_truthy("guarded") {
        writer
            .between(r#"{"guardContent":{"text":{"text":""#, text, "\"}}}")
            .add_missing(start, part.extra);
    } else if let Some(json) = hints
        .has_truthy("json")
        .then(|| normalized(unescaped(text, arena).as_bytes(), arena))
        .flatten()
    {
        writer.put(r#"{"json":"#).bytes(json.0).put("}");
    } else {
        writer.between(r#"{"text":""#, text, "\"}").add_missing(start, part.extra);
    }
}

fn write_result<'a>(
    writer: &mut JsonWriter<'_, 'a>,
    result_part: &TurnPart<'a>,
    result: &ToolResult<'a>,
    names: &mut Names<'a>,
) {
    let plan = writer.plan;
    let start =
        writer.between(r#"{"toolResult":{"toolUseId":""#, result.id, r#"","content":["#).at();
    if let Some(text) = plan.single_text(result).filter(|text| !is_blank(text, plan.arena)) {
        writer.between(r#"{"text":""#, text, "\"}]}}");
        return;
    }
    let value_at = result_part
        .hints
        .get("value_at")
        .0
        .and_then(|at| std::str::from_utf8(at.0).ok()?.parse::<usize>().ok());
    let mut json = result.value.filter(|value| value.kind() == Type::Object || value_at.is_some());
    let parts = if json.is_some() {
        plan.parts.iter(result.content).copied().collect()
    } else {
        plan.result_parts(result_part, false)
    };
    for (at, part) in without_blank_text(parts, plan.arena).iter().enumerate() {
        if let Some(value) = json.take_if(|_| value_at == Some(at)) {
            writer.put(r#"{"json":"#).bytes(value.0).put("},");
        }
        write_block(writer, part, names);
    }
    if let Some(value) = json {
        writer.put(r#"{"json":"#).bytes(value.0).put("}");
    } else if writer.at() == start {
        writer.between(r#"{"text":""#, NO_OUTPUT, "\"}");
    }
    writer.close(b']').put(if result.is_error { r#","status":"error"}}"# } else { "}}" });
}

fn write_media<'a>(
    writer: &mut JsonWriter<'_, 'a>,
    part: &TurnPart<'a>,
    media: &Media<'a>,
    names: &mut Names<'a>,
) {
    let (arena, blocks) = (writer.plan.arena, part.hints.get("blocks"));
    writer.between("{\"", media.kind.name().as_bytes(), "\":{");
    if !part.hints.has_truthy("no_format") {
        writer.put(r#""format":"#).maybe_json(format_of(part, media, arena)).comma();
    }
    if media.kind == MediaKind::Document {
        let name = document_name(writer, media, part.hints, names);
        writer.between(r#""name":""#, name, "\",");
    }
    writer.put(r#""source":{"#);
    match media.source {
        Source::Url => writer.between(r#""s3Location":{"uri":""#, media.value, "\"}"),
        _ if blocks.0.is_some() => writer.put(r#""content":"#).maybe_json(blocks),
        _ if part.hints.has_truthy("as_text") => {
            let plain = from_base64(media.value);
            writer
                .put(r#""text":"#)
                .string(escaped(String::from_utf8_lossy(&plain).as_bytes(), arena))
        }
        _ => writer.put(r#""bytes":"#).string(media.value),
    };
    writer.put("}}}");
}

/// A document name that Bedrock accepts, and that is unique in the request, ignoring case.
fn document_name<'a>(
    writer: &JsonWriter<'_, 'a>,
    document: &Media<'a>,
    hints: MaybeJson<'a>,
    names: &mut Names<'a>,
) -> Text<'a> {
    let arena = writer.plan.arena;
    let filename = unescaped(document.filename.unwrap_or_default(), arena);
    let stem = filename
        .rsplit_once('.')
        .map(|(stem, _)| stem)
        .filter(|stem| !stem.is_empty())
        .unwrap_or(filename);
    // Bedrock's documentation allows no underscores, so only a name that came from it keeps them.
    let punctuation: &[u8] = if hints.has_truthy("underscores") { b"()[]-_" } else { b"()[]-" };
    let mut legal = Buffer::new();
    for byte in stem.bytes() {
        if byte.is_ascii_alphanumeric() || punctuation.contains(&byte) {
            legal.push(byte);
        } else if legal.last() != Some(&b' ') {
            legal.push(b' ');
        }
    }
    let stem = arena.copy(legal[..legal.len().min(LONGEST_DOCUMENT_NAME)].trim_ascii());
    let stem: Text = if stem.is_empty() { b"document" } else { stem };
    let lower =
        |name: Text| arena.alloc_with(|out| out.extend(name.iter().map(u8::to_ascii_lowercase))).0;
    let mut name = stem;
    while std::mem::replace(&mut names.get_or_insert(lower(name), (false, 0)).0, true) {
        let (_, attempts) = names.get_or_insert(lower(stem), (true, 0));
        *attempts += 1;
        name = joined(&[stem, format!(" ({})", *attempts + 1).as_bytes()], arena);
    }
    name
}
