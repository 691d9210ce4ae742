//! A plan to Chat Completions messages.

use super::audio_format;
use crate::formats::common::media::Media;
use crate::formats::common::values::{Free, Text, joined, quoted};
use crate::formats::plan::tool_payloads::{custom_input, or_unnamed};
use crate::formats::turns::turn::{Body, Call, Piece, Role, Turn};
use crate::formats::write::json_writer::{Pen, PlainTurn};
use crate::json::{Json, Type};
use crate::memory::{Arena, Buffer};
use crate::message::part::{MediaKind, Source};

const THINKING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];
const URL_PARTS: [Text; 4] = [b"image_url", b"document_url", b"video_url", b"audio_url"];

/// A member of a message that one of its pieces gives.
#[derive(Clone, Copy)]
enum Field<'p, 'a> {
    Text(Text<'a>),
    Json(Json<'a>),
    Function(&'p Piece<'a>, &'p Call<'a>),
}

/// A message's pieces by where they go. It is kept from turn to turn, to spare the allocator.
#[derive(Default)]
struct Sorted<'p, 'a> {
    content: Buffer<&'p Piece<'a>>,
    fields: Buffer<(Text<'a>, Field<'p, 'a>)>,
    calls: Buffer<(&'p Piece<'a>, &'p Call<'a>)>,
}

pub fn write_history(pen: &mut Pen<'_, '_>) {
    let (plan, mut sorted) = (pen.plan, Sorted::default());
    pen.put(r#""messages":"#).array(&*plan.turns, |pen, turn| {
        let start = pen.at();
        if turn.role == Role::Tool {
            write_result(pen, turn);
        } else if let (Some(text), None) = (plan.pieces.plain_text(turn.pieces), turn.name) {
            pen.role(turn.role).between("\"", text, "\"}").onto(start, turn.wire);
        } else {
            sorted.sort(plan.pieces.iter(turn.pieces), plan.arena);
            write_message(pen, turn, &sorted);
        }
        pen.comma();
        pen.carried(turn, &PlainTurn::USUAL);
    });
}

impl<'p, 'a> Sorted<'p, 'a> {
    fn sort(&mut self, pieces: impl Iterator<Item = &'p Piece<'a>>, arena: &'a Arena) {
        self.content.clear();
        self.fields.clear();
        self.calls.clear();
        for piece in pieces {
            let form = piece.form;
            match &piece.body {
                Body::Call(call) if form.says("legacy") && self.get(b"function_call").is_none() => {
                    self.set(b"function_call", Field::Function(piece, call));
                }
                Body::Call(call) => self.calls.push((piece, call)),
                Body::Thinking(text) if !form.says("part") => self.add_thinking(piece, text, arena),
                Body::Text(text) if form.get("refusal").is("\"field\"") => {
                    self.set(
                        b"refusal",
                        Field::Text(joined(&[self.text(b"refusal"), text], arena)),
                    );
                }
                _ if form.get("field").is("\"audio\"") && piece.wire.has("id") => {
                    let id = piece.wire.get("id").0.map_or(&b""[..], |id| id.0);
                    self.set(b"audio", Field::Json(Json(joined(&[b"{\"id\":", id, b"}"], arena))));
                }
                _ => self.content.push(piece),
            }
        }
    }

    fn add_thinking(&mut self, thinking: &Piece<'a>, text: Text<'a>, arena: &'a Arena) {
        // Even empty, it goes back: DeepSeek wants the field on a turn that makes calls.
        if !thinking.form.says("details_only") && (!text.is_empty() || thinking.wire.0.is_none()) {
            let is_named = |key: &&str| {
                thinking
                    .form
                    .get("fields")
                    .items()
                    .any(|named| Free::from(named).string() == Some(key.as_bytes()))
            };
            let usual = (!THINKING_FIELDS.iter().any(is_named)).then_some(THINKING_FIELDS[0]);
            for key in THINKING_FIELDS.into_iter().filter(is_named).chain(usual).map(str::as_bytes)
            {
                let all = match (self.text(key), text) {
                    ([], only) | (only, []) => only,
                    (earlier, _) => joined(&[earlier, b"\\n", text], arena),
                };
                self.set(key, Field::Text(all));
            }
        }
        for (key, mut value) in thinking.wire.members() {
            if let Some(Field::Json(earlier)) = self.get(key)
                && (earlier.kind(), value.kind()) == (Type::Array, Type::Array)
                && earlier != value
            {
                let comma: &[u8] = if earlier.is_blank() || value.is_blank() { b"" } else { b"," };
                value = Json(joined(&[b"[", earlier.inside(), comma, value.inside(), b"]"], arena));
            }
            self.set(key, Free::from(value).string().map_or(Field::Json(value), Field::Text));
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

fn write_message<'a>(pen: &mut Pen<'_, 'a>, turn: &Turn<'a>, sorted: &Sorted<'_, 'a>) {
    let start = pen.at();
    pen.role(turn.role);
    if sorted.content.is_empty() {
        pen.put(if sorted.calls.is_empty() && sorted.get(b"function_call").is_none() {
            "\"\""
        } else {
            "null"
        });
    } else {
        pen.content(sorted.content.iter().copied(), write_part);
    }
    for (key, field) in &*sorted.fields {
        let value = pen.put(",\"").bytes(key).put("\":").at();
        match field {
            Field::Text(text) => pen.string(text),
            Field::Json(json) => pen.bytes(json.0),
            Field::Function(piece, call) => write_function(pen, call).onto(value, piece.wire),
        };
    }
    if !sorted.calls.is_empty() {
        pen.put(r#","tool_calls":"#)
            .array(&*sorted.calls, |pen, (piece, call)| write_call(pen, piece, call));
    }
    pen.word("name", turn.name.unwrap_or_default()).put("}");
    if sorted
        .fields
        .iter()
        .any(|(key, _)| matches!(*key, b"role" | b"content" | b"tool_calls" | b"name"))
    {
        pen.keep_last_values(start);
    }
    pen.onto(start, turn.wire);
}

#[inline(always)]
fn write_function<'w, 'p, 'a>(pen: &'w mut Pen<'p, 'a>, call: &Call<'a>) -> &'w mut Pen<'p, 'a> {
    pen.between(r#"{"name":""#, or_unnamed(call.name), r#"","arguments":"#)
        .text_arguments(call)
        .put("}")
}

fn write_call<'a>(pen: &mut Pen<'_, 'a>, piece: &Piece<'a>, call: &Call<'a>) {
    let start = pen.at();
    pen.between(r#"{"id":""#, call.id, r#"","type":"#);
    match custom_input(piece) {
        Some(text) => pen
            .between(r#""custom","custom":{"name":""#, or_unnamed(call.name), r#"","input":"#)
            .string(text)
            .put("}"),
        None => write_function(pen.put(r#""function","function":"#), call),
    };
    pen.put("}").onto(start, piece.wire).mark(start, piece).comma();
}

fn write_result<'a>(pen: &mut Pen<'_, 'a>, turn: &Turn<'a>) {
    let (plan, start) = (pen.plan, pen.at());
    let result = &plan.pieces[turn.pieces.first];
    let Body::Result(answer) = &result.body else {
        unreachable!("nothing else stands among results")
    };
    if plan.pieces.get(answer.call).unwrap_or(result).form.says("legacy") {
        pen.between(
            r#"{"role":"function","name":""#,
            or_unnamed(plan.pieces.name_of(answer)),
            r#"","content":"#,
        );
        pen.joined(plan.result_pieces(result, true).iter().filter_map(Piece::text), "\\n");
        pen.put("}").onto(start, result.wire);
        return;
    }
    pen.between(r#"{"role":"tool","tool_call_id":""#, answer.id, r#"","content":"#);
    if let Some(text) = plan.lone_text(answer) {
        pen.string(text);
    } else {
        let pieces = plan.result_pieces(result, true);
        if pieces.is_empty() {
            pen.string(b"")
        } else {
            pen.content(pieces.iter(), write_part)
        };
    }
    pen.word("name", answer.name)
        .put("}")
        .onto(start, result.wire)
        .onto(start, turn.wire)
        .mark(start, result);
}

fn write_part<'a>(pen: &mut Pen<'_, 'a>, piece: &Piece<'a>) {
    let (start, chunks) = (pen.at(), piece.wire.get("thinking"));
    match &piece.body {
        Body::Raw { data, .. } => {
            pen.free(*data).mark(start, piece);
            return;
        }
        Body::Thinking(_) if piece.form.get("part").is("\"reasoning\"") => {
            pen.put(r#"{"type":"reasoning""#);
        }
        Body::Thinking(_) if chunks.0.is_some() => {
            pen.put(r#"{"type":"thinking","thinking":"#).free(chunks);
        }
        Body::Thinking(text) => {
            pen.between(r#"{"type":"thinking","thinking":[{"type":"text","text":""#, text, "\"}]");
        }
        Body::Text(text) if piece.form.says("refusal") => {
            pen.between(r#"{"type":"refusal","refusal":""#, text, "\"");
        }
        Body::Text(text) => {
            pen.between(r#"{"type":"text","text":""#, text, "\"");
        }
        Body::Media(media) => write_media(pen, media, piece.form),
        _ => unreachable!("the plan puts it elsewhere"),
    }
    pen.put("}").onto(start, piece.wire).mark(start, piece);
}

fn write_media<'a>(pen: &mut Pen<'_, 'a>, media: &Media<'a>, form: Free<'a>) {
    let (arena, is_data) = (pen.plan.arena, media.source == Source::Data);
    let kind: Text = match (media.source, form.word("type"), media.kind) {
        (Source::FileId, ..) => b"file",
        (_, Some(noted), _) => noted,
        (_, _, MediaKind::Image) => b"image_url",
        (_, _, MediaKind::Audio) => b"input_audio",
        _ => b"file",
    };
    if URL_PARTS.contains(&kind) {
        pen.between(r#"{"type":""#, kind, "\",\"").bytes(kind).put("\":");
        if form.says("bare") {
            pen.url(media)
        } else {
            pen.put(r#"{"url":"#).url(media).put("}")
        };
        return;
    }
    if kind == b"input_audio" && is_data {
        let usual =
            quoted(audio_format(media.essence(arena)).unwrap_or("wav").as_bytes(), arena).into();
        pen.between(
            r#"{"type":"input_audio","input_audio":{"data":""#,
            media.value,
            r#"","format":"#,
        );
        pen.free(if form.says("format") { form.get("format") } else { usual }).put("}");
        return;
    }
    pen.put(r#"{"type":"file","file":{"#);
    match media.source {
        Source::FileId => pen.put(r#""file_id":"#).string(media.value),
        _ if is_data && form.says("bare") => pen.put(r#""file_data":"#).string(media.value),
        _ => pen.put(r#""file_data":"#).url(media),
    };
    let needs_name = form.0.is_none() && media.source != Source::FileId;
    pen.word("filename", media.name().unwrap_or(if needs_name { b"document.pdf" } else { b"" }))
        .put("}");
}
