//! A plan to Responses' `instructions` and `input`.

use crate::formats::common::media::{Media, suffix_of};
use crate::formats::common::values::{Free, Text};
use crate::formats::plan::tool_payloads::{custom_input, or_unnamed};
use crate::formats::turns::turn::{Answer, Body, Piece, Role, Turn};
use crate::formats::write::json_writer::{Pen, PlainTurn};
use crate::json::{Json, Type};
use crate::memory::Buffer;
use crate::message::part::{MediaKind, Source};

const TYPED: PlainTurn = PlainTurn {
    before_assistant: r#"{"type":"message","role":"assistant","content":""#,
    ..PlainTurn::USUAL
};

pub fn write_history(pen: &mut Pen<'_, '_>) {
    let (plan, mut group) = (pen.plan, Buffer::new());
    let mut turns = &*plan.turns;
    if let [first @ Turn { role: Role::System, wire: Free(None), .. }, rest @ ..] = turns
        && let Some(text) =
            plan.pieces.plain_text(first.pieces).filter(|text| !text.is_empty() && !rest.is_empty())
    {
        pen.between(r#""instructions":""#, text, "\",");
        turns = rest;
    }
    let runs =
        turns.chunk_by(|left, right| left.role == Role::Assistant && right.role == Role::Assistant);
    pen.put(r#""input":"#).array(runs, |pen, run| {
        for turn in run {
            match plan.pieces.plain_text(turn.pieces) {
                Some(text) if turn.wire.0.is_none() => {
                    open_message(pen, turn.role).between("\"", text, "\"},");
                    if plan.server.types_answers {
                        pen.carried(turn, &TYPED);
                    } else {
                        pen.carried(turn, &PlainTurn::USUAL);
                    }
                }
                _ if turn.role == Role::Assistant => write_assistant(pen, turn, run, &mut group),
                _ => write_other(pen, turn, &mut group),
            }
        }
    });
}

/// A message item whose content is a plain string, up to that.
#[inline(always)]
fn open_message<'w, 'p, 'a>(pen: &'w mut Pen<'p, 'a>, role: Role) -> &'w mut Pen<'p, 'a> {
    if role == Role::Assistant && pen.plan.server.types_answers {
        return pen.put(r#"{"type":"message","role":"assistant","content":"#);
    }
    pen.role(role)
}

/// Whether a piece is an item of its own, and not a part of a message item.
fn is_item(piece: &Piece<'_>) -> bool {
    match piece.body {
        Body::Raw { .. } => !piece.form.says("part"),
        Body::Thinking(_) | Body::Call(_) | Body::Result(_) => true,
        _ => false,
    }
}

fn write_other<'p, 'a>(pen: &mut Pen<'p, 'a>, turn: &Turn<'a>, pieces: &mut Buffer<&'p Piece<'a>>) {
    if turn.pieces.is_empty() {
        let start = pen.at();
        pen.role(turn.role).put("\"\"}").onto(start, turn.wire).comma();
    }
    pieces.clear();
    pieces.extend(pen.plan.pieces.iter(turn.pieces));
    for group in pieces.chunk_by(|left, right| !is_item(left) && !is_item(right)) {
        let start = pen.at();
        if is_item(group[0]) {
            write_item(pen, group[0]);
            pen.comma();
            continue;
        }
        pen.put(if turn.wire.0.is_some() {
            r#"{"type":"message","role":""#
        } else {
            r#"{"role":""#
        });
        pen.put(turn.role.name()).put(r#"","content":"#);
        // An item with an id or a status has only the typed form, whose content is a list.
        if turn.wire.has("id") || turn.wire.has("status") {
            pen.array(group, |pen, piece| {
                write_part(pen, piece);
                pen.comma();
            });
        } else {
            pen.content(group.iter().copied(), write_part);
        }
        pen.put("}").onto(start, turn.wire).comma();
    }
}

/// `run` is the adjacent turns of the assistant, whose reasoning an item's id may need.
fn write_assistant<'p, 'a>(
    pen: &mut Pen<'p, 'a>,
    turn: &Turn<'a>,
    run: &[Turn<'a>],
    pieces: &mut Buffer<&'p Piece<'a>>,
) {
    let all = &pen.plan.pieces;
    pieces.clear();
    pieces.extend(all.iter(turn.pieces));
    // Adjacent plain texts are one answer.
    let joins = |last: &&Piece, piece: &&Piece| {
        !is_item(last)
            && !is_item(piece)
            && (piece.form.says("continues") || piece.form.0.or(last.form.0).is_none())
    };
    let mut latest_id = Free(None);
    for group in pieces.chunk_by(joins) {
        let (first, start) = (group[0], pen.at());
        if is_item(first) {
            write_item(pen, first);
        } else {
            write_answer(pen, group);
        }
        if first.is_thinking() {
            latest_id = first.wire.get("id");
        }
        let needed = first.form.get("reasoning");
        let has_it = |piece: &Piece| piece.is_thinking() && piece.wire.get("id") == needed;
        if needed.0.is_some_and(|id| id.kind() != Type::Null)
            && needed != latest_id
            && !run.iter().any(|turn| all.any(turn.pieces, has_it))
        {
            drop_id(pen, start, group);
        }
        pen.comma();
    }
}

/// Take the id off the item written since `start`.
fn drop_id<'a>(pen: &mut Pen<'_, 'a>, start: usize, group: &[&Piece<'a>]) {
    let arena = pen.plan.arena;
    let item = Free::from(Json(arena.copy(&pen.sheet.take_from(start))));
    if !item.get("type").is("\"message\"") {
        pen.free(item.without(&["id"], arena));
        return;
    }
    // Without an id it is an input message, whose assistant text is a plain string.
    open_message(pen, Role::Assistant).joined(group.iter().filter_map(|piece| piece.text()), "");
    if let Some(phase) = item.get("phase").0 {
        pen.put(r#","phase":"#).bytes(phase.0);
    }
    pen.put("}");
}

fn write_answer<'a>(pen: &mut Pen<'_, 'a>, pieces: &[&Piece<'a>]) {
    let (first, start) = (pieces[0], pen.at());
    let members = first.form.get("item").object();
    let is_simple = |piece: &&Piece| {
        piece.text().is_some()
            && piece.wire.0.is_none()
            && !piece.form.has("refusal")
            && !piece.form.has("continues")
    };
    if pieces.iter().all(is_simple) && !members.has("id") && !members.has("status") {
        open_message(pen, Role::Assistant)
            .joined(pieces.iter().filter_map(|piece| piece.text()), "");
    } else {
        let is_empty = first.form.says("empty") && first.text().is_none_or(<[u8]>::is_empty);
        pen.put(r#"{"type":"message","role":"assistant","content":"#);
        pen.array(pieces.iter().filter(|_| !is_empty), |pen, piece| write_answer_part(pen, piece));
    }
    pen.put("}").onto(start, members);
}

fn write_answer_part<'a>(pen: &mut Pen<'_, 'a>, piece: &Piece<'a>) {
    let (start, text) = (pen.at(), piece.text().unwrap_or_default());
    match piece.body {
        Body::Raw { data, .. } => pen.free(data),
        _ if piece.form.says("refusal") => {
            pen.between(r#"{"type":"refusal","refusal":""#, text, "\"}").onto(start, piece.wire)
        }
        _ => pen
            .between(r#"{"type":"output_text","text":""#, text, r#"","annotations":[]}"#)
            .update(start, piece.wire),
    }
    .comma();
}

fn write_item<'a>(pen: &mut Pen<'_, 'a>, piece: &Piece<'a>) {
    let (start, mut wire) = (pen.at(), piece.wire);
    match &piece.body {
        Body::Raw { data, .. } => {
            pen.free(*data);
            return;
        }
        Body::Thinking(text) => return write_reasoning(pen, piece, text),
        Body::Result(answer) => write_output(pen, piece, answer),
        Body::Call(call) => {
            let input = custom_input(piece);
            pen.put(if input.is_some() {
                r#"{"type":"custom_tool_call","call_id":""#
            } else {
                r#"{"type":"function_call","call_id":""#
            });
            pen.bytes(call.id).between(r#"","name":""#, or_unnamed(call.name), "\",");
            match input {
                Some(text) => pen.put(r#""input":"#).string(text),
                None => pen.put(r#""arguments":"#).text_arguments(call),
            };
            if input.is_none() && piece.form.says("custom") {
                wire = wire.without(&["id"], pen.plan.arena).object(); // Its prefix is that of another type of item.
            }
        }
        _ => unreachable!("it is a part of a message item"),
    }
    pen.put("}").onto(start, wire);
}

fn write_output<'a>(pen: &mut Pen<'_, 'a>, result: &Piece<'a>, answer: &Answer<'a>) {
    let plan = pen.plan;
    let is_custom = plan
        .pieces
        .get(answer.call)
        .map_or_else(|| result.form.says("custom"), |call| custom_input(call).is_some());
    pen.put(if is_custom {
        r#"{"type":"custom_tool_call_output","call_id":""#
    } else {
        r#"{"type":"function_call_output","call_id":""#
    });
    pen.bytes(answer.id).put(r#"","output":"#);
    if let Some(text) = plan.lone_text(answer) {
        pen.string(text);
        return;
    }
    let pieces = plan.result_pieces(result, true);
    if pieces.is_empty() {
        pen.string(b"")
    } else {
        pen.content(pieces.iter(), write_part)
    };
}

fn write_reasoning<'a>(pen: &mut Pen<'_, 'a>, thinking: &Piece<'a>, text: Text<'a>) {
    let start = pen.at();
    pen.put(r#"{"type":"reasoning","summary":["#);
    if thinking.form.says("in_content") {
        pen.between(r#"],"content":[{"type":"reasoning_text","text":""#, text, "\"}");
    } else if !text.is_empty() && !thinking.wire.has("content") {
        pen.between(r#"{"type":"summary_text","text":""#, text, "\"}");
    }
    // Only a reply may have a status here.
    let wire = thinking.wire.without(&["status"], pen.plan.arena);
    pen.put("]}").update(start, wire);
}

fn write_part<'a>(pen: &mut Pen<'_, 'a>, piece: &Piece<'a>) {
    let (start, format) = (pen.at(), piece.form.get("format"));
    match &piece.body {
        Body::Raw { data, .. } => {
            pen.free(*data);
            return;
        }
        Body::Text(text) => {
            pen.between(r#"{"type":"input_text","text":""#, text, "\"");
        }
        Body::Media(Media { kind: MediaKind::Audio, source: Source::Data, value, .. })
            if format.0.is_some() =>
        {
            pen.between(
                r#"{"type":"input_audio","input_audio":{"data":""#,
                value,
                r#"","format":"#,
            )
            .free(format)
            .put("}");
        }
        Body::Media(media @ Media { kind: MediaKind::Image | MediaKind::Audio, .. })
            if !piece.form.says("file") =>
        {
            let kind = media.kind.name().as_bytes();
            pen.between(r#"{"type":"input_"#, kind, "\",");
            match media.source {
                Source::FileId => pen.put(r#""file_id":"#).string(media.value),
                _ => pen.between("\"", kind, "_url\":").url(media),
            };
            if media.kind == MediaKind::Image
                && !piece.form.says("no_detail")
                && !piece.wire.has("detail")
            {
                pen.put(r#","detail":"auto""#);
            }
        }
        Body::Media(media) => write_file(pen, media, piece.form),
        _ => unreachable!("it is an item of its own"),
    }
    pen.put("}").onto(start, piece.wire);
}

fn write_file<'a>(pen: &mut Pen<'_, 'a>, media: &Media<'a>, form: Free<'a>) {
    pen.put(r#"{"type":"input_file","#);
    match media.source {
        Source::FileId => pen.put(r#""file_id":"#).string(media.value),
        Source::Url => pen.put(r#""file_url":"#).string(media.value),
        _ if form.says("bare") => pen.put(r#""file_data":"#).string(media.value),
        _ => pen.put(r#""file_data":"#).url(media),
    };
    if let Some(name) = media.name() {
        pen.word("filename", name);
    } else if media.source == Source::Data && !form.says("unnamed") {
        let suffix = suffix_of(media.essence(pen.plan.arena));
        pen.put(r#","filename":"document"#)
            .put(suffix.map_or("", |_| "."))
            .put(suffix.unwrap_or_default())
            .put("\"");
    }
}
