//! Writes a plan as Chat Completions' `messages`.

use super::audio_format;
use crate::formats::common::media::Media;
use crate::formats::common::values::{MaybeJson, Text, joined, quoted};
use crate::formats::plan::tool_payloads::{custom_input, or_unnamed};
use crate::formats::turns::turn::{Body, Call, Role, Turn, TurnPart};
use crate::formats::write::json_writer::JsonWriter;
use crate::formats::write::output_buffer::PlainTurn;
use crate::json::{Json, Type};
use crate::memory::{Arena, Buffer};
use crate::message::part::{MediaKind, Source};

const THINKING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];
const URL_PARTS: [Text; 4] = [b"image_url", b"document_url", b"video_url", b"audio_url"];

/// The value of a message's member that comes from a part, such as `refusal`.
#[derive(Clone, Copy)]
enum Field<'p, 'a> {
    Text(Text<'a>),
    Json(Json<'a>),
    Function(&'p TurnPart<'a>, &'p Call<'a>),
}

/// A turn's parts, grouped by where they go in the message. It is reused to avoid allocation.
#[derive(Default)]
struct Sorted<'p, 'a> {
    content: Buffer<&'p TurnPart<'a>>,
    fields: Buffer<(Text<'a>, Field<'p, 'a>)>,
    calls: Buffer<(&'p TurnPart<'a>, &'p Call<'a>)>,
}

pub fn write_history(writer: &mut JsonWriter<'_, '_>) {
    let (plan, mut sorted) = (writer.plan, Sorted::default());
    writer.put(r#""messages":"#).array(&*plan.turns, |writer, turn| {
        let start = writer.at();
        if turn.role == Role::Tool {
            write_result(writer, turn);
        } else if let (Some(text), None) = (plan.parts.plain_text(turn.parts), turn.name) {
            writer.role(turn.role).between("\"", text, "\"}").add_missing(start, turn.extra);
        } else {
            sorted.sort(plan.parts.iter(turn.parts), plan.arena);
            write_message(writer, turn, &sorted);
        }
        writer.comma();
        writer.skipped_turns(turn, &PlainTurn::DEFAULT);
    });
}

impl<'p, 'a> Sorted<'p, 'a> {
    fn sort(&mut self, parts: impl Iterator<Item = &'p TurnPart<'a>>, arena: &'a Arena) {
        self.content.clear();
        self.fields.clear();
        self.calls.clear();
        for part in parts {
            let hints = part.hints;
            match &part.body {
                Body::Call(call)
                    if hints.has_truthy("legacy") && self.get(b"function_call").is_none() =>
                {
                    self.set(b"function_call", Field::Function(part, call));
                }
                Body::Call(call) => self.calls.push((part, call)),
                Body::Thinking(text) if !hints.has_truthy("part") => {
                    self.add_thinking(part, text, arena);
                }
                Body::Text(text) if hints.get("refusal").is("\"field\"") => {
                    self.set(
                        b"refusal",
                        Field::Text(joined(&[self.text(b"refusal"), text], arena)),
                    );
                }
                _ if hints.get("field").is("\"audio\"") && part.extra.has("id") => {
                    let id = part.extra.get("id").0.map_or(&b""[..], |id| id.0);
                    self.set(b"audio", Field::Json(Json(joined(&[b"{\"id\":", id, b"}"], arena))));
                }
                _ => self.content.push(part),
            }
        }
    }

    fn add_thinking(&mut self, thinking: &TurnPart<'a>, text: Text<'a>, arena: &'a Arena) {
        // Empty thinking is sent too: DeepSeek requires the field on a turn that makes calls.
        if !thinking.hints.has_truthy("details_only")
            && (!text.is_empty() || thinking.extra.0.is_none())
        {
            let is_named = |key: &&str| {
                thinking
                    .hints
                    .get("fields")
                    .items()
                    .any(|named| MaybeJson::from(named).string() == Some(key.as_bytes()))
            };
            let default = (!THINKING_FIELDS.iter().any(is_named)).then_some(THINKING_FIELDS[0]);
            for key in
                THINKING_FIELDS.into_iter().filter(is_named).chain(default).map(str::as_bytes)
            {
                let all = match (self.text(key), text) {
                    ([], only) | (only, []) => only,
                    (earlier, _) => joined(&[earlier, b"\\n", text], arena),
                };
                self.set(key, Field::Text(all));
            }
        }
        for (key, mut value) in thinking.extra.members() {
            if let Some(Field::Json(earlier)) = self.get(key)
                && (earlier.kind(), value.kind()) == (Type::Array, Type::Array)
                && earlier != value
            {
                let comma: &[u8] = if earlier.is_blank() || value.is_blank() { b"" } else { b"," };
                value = Json(joined(&[b"[", earlier.inside(), comma, value.inside(), b"]"], arena));
            }
            self.set(key, MaybeJson::from(value).string().map_or(Field::Json(value), Field::Text));
        }
    }

    fn get(&self, key: Text<'_>) -> Option<Field<'p, 'a>> {
        self.fields.iter().find(|(known, _)| *known == key).map(|(_, field)| *field)
    }

    fn text(&self, key: Text<'_>) -> Text<'a> {
        if let Some(Field::Text(text)) = self.get(key) { text } else { b"" }
    }

    fn set(&mut self, key: Text<'a>, field: Field<'p, 'a>) {
        match self.fields.iter_mut().find(|(known, _)| *known == key) {
            Some((_, old)) => *old = field,
            None => self.fields.push((key, field)),
        }
    }
}

fn write_message<'a>(writer: &mut JsonWriter<'_, 'a>, turn: &Turn<'a>, sorted: &Sorted<'_, 'a>) {
    let start = writer.at();
    writer.role(turn.role);
    if sorted.content.is_empty() {
        writer.put(if sorted.calls.is_empty() && sorted.get(b"function_call").is_none() {
            "\"\""
        } else {
            "null"
        });
    } else {
        writer.content(sorted.content.iter().copied(), write_part);
    }
    for (key, field) in &*sorted.fields {
        let value = writer.put(",\"").bytes(key).put("\":").at();
        match field {
            Field::Text(text) => writer.string(text),
            Field::Json(json) => writer.bytes(json.0),
            Field::Function(part, call) => {
                write_function(writer, call).add_missing(value, part.extra)
            }
        };
    }
    if !sorted.calls.is_empty() {
        writer
            .put(r#","tool_calls":"#)
            .array(&*sorted.calls, |writer, (part, call)| write_call(writer, part, call));
    }
    writer.optional_member("name", turn.name.unwrap_or_default()).put("}");
    if sorted
        .fields
        .iter()
        .any(|(key, _)| matches!(*key, b"role" | b"content" | b"tool_calls" | b"name"))
    {
        writer.keep_last_values(start);
    }
    writer.add_missing(start, turn.extra);
}

#[inline(always)]
fn write_function<'w, 'p, 'a>(
    writer: &'w mut JsonWriter<'p, 'a>,
    call: &Call<'a>,
) -> &'w mut JsonWriter<'p, 'a> {
    writer
        .between(r#"{"name":""#, or_unnamed(call.name), r#"","arguments":"#)
        .text_arguments(call)
        .put("}")
}

fn write_call<'a>(writer: &mut JsonWriter<'_, 'a>, part: &TurnPart<'a>, call: &Call<'a>) {
    let start = writer.at();
    writer.between(r#"{"id":""#, call.id, r#"","type":"#);
    match custom_input(part) {
        Some(text) => writer
            .between(r#""custom","custom":{"name":""#, or_unnamed(call.name), r#"","input":"#)
            .string(text)
            .put("}"),
        None => write_function(writer.put(r#""function","function":"#), call),
    };
    writer.put("}").add_missing(start, part.extra).cache_mark(start, part).comma();
}

fn write_result<'a>(writer: &mut JsonWriter<'_, 'a>, turn: &Turn<'a>) {
    let (plan, start) = (writer.plan, writer.at());
    let result_part = &plan.parts[turn.parts.first];
    let Body::Result(result) = &result_part.body else {
        unreachable!("nothing else stands among results")
    };
    if plan.parts.get(result.call).unwrap_or(result_part).hints.has_truthy("legacy") {
        writer.between(
            r#"{"role":"function","name":""#,
            or_unnamed(plan.parts.name_of(result)),
            r#"","content":"#,
        );
        writer
            .joined(plan.result_parts(result_part, true).iter().filter_map(TurnPart::text), "\\n");
        writer.put("}").add_missing(start, result_part.extra);
        return;
    }
    writer.between(r#"{"role":"tool","tool_call_id":""#, result.id, r#"","content":"#);
    if let Some(text) = plan.single_text(result) {
        writer.string(text);
    } else {
        let parts = plan.result_parts(result_part, true);
        if parts.is_empty() {
            writer.string(b"")
        } else {
            writer.content(parts.iter(), write_part)
        };
    }
    writer
        .optional_member("name", result.name)
        .put("}")
        .add_missing(start, result_part.extra)
        .add_missing(start, turn.extra)
        .cache_mark(start, result_part);
}

fn write_part<'a>(writer: &mut JsonWriter<'_, 'a>, part: &TurnPart<'a>) {
    let (start, chunks) = (writer.at(), part.extra.get("thinking"));
    match &part.body {
        Body::Raw { data, .. } => {
            writer.maybe_json(*data).cache_mark(start, part);
            return;
        }
        Body::Thinking(_) if part.hints.get("part").is("\"reasoning\"") => {
            writer.put(r#"{"type":"reasoning""#);
        }
        Body::Thinking(_) if chunks.0.is_some() => {
            writer.put(r#"{"type":"thinking","thinking":"#).maybe_json(chunks);
        }
        Body::Thinking(text) => {
            writer.between(
                r#"{"type":"thinking","thinking":[{"type":"text","text":""#,
                text,
                "\"}]",
            );
        }
        Body::Text(text) if part.hints.has_truthy("refusal") => {
            writer.between(r#"{"type":"refusal","refusal":""#, text, "\"");
        }
        Body::Text(text) => {
            writer.between(r#"{"type":"text","text":""#, text, "\"");
        }
        Body::Media(media) => write_media(writer, media, part.hints),
        _ => unreachable!("the plan puts it elsewhere"),
    }
    writer.put("}").add_missing(start, part.extra).cache_mark(start, part);
}

fn write_media<'a>(writer: &mut JsonWriter<'_, 'a>, media: &Media<'a>, hints: MaybeJson<'a>) {
    let (arena, is_data) = (writer.plan.arena, media.source == Source::Data);
    let kind: Text = match (media.source, hints.nonempty_string("type"), media.kind) {
        (Source::FileId, ..) => b"file",
        (_, Some(hinted), _) => hinted,
        (_, _, MediaKind::Image) => b"image_url",
        (_, _, MediaKind::Audio) => b"input_audio",
        _ => b"file",
    };
    if URL_PARTS.contains(&kind) {
        writer.between(r#"{"type":""#, kind, "\",\"").bytes(kind).put("\":");
        if hints.has_truthy("bare") {
            writer.url(media)
        } else {
            writer.put(r#"{"url":"#).url(media).put("}")
        };
        return;
    }
    if kind == b"input_audio" && is_data {
        let default =
            quoted(audio_format(media.essence(arena)).unwrap_or("wav").as_bytes(), arena).into();
        writer.between(
            r#"{"type":"input_audio","input_audio":{"data":""#,
            media.value,
            r#"","format":"#,
        );
        writer
            .maybe_json(if hints.has_truthy("format") { hints.get("format") } else { default })
            .put("}");
        return;
    }
    writer.put(r#"{"type":"file","file":{"#);
    match media.source {
        Source::FileId => writer.put(r#""file_id":"#).string(media.value),
        _ if is_data && hints.has_truthy("bare") => {
            writer.put(r#""file_data":"#).string(media.value)
        }
        _ => writer.put(r#""file_data":"#).url(media),
    };
    let needs_name = hints.0.is_none() && media.source != Source::FileId;
    writer
        .optional_member(
            "filename",
            media.name().unwrap_or(if needs_name { b"document.pdf" } else { b"" }),
        )
        .put("}");
}
