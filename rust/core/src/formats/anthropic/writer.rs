//! A plan to Anthropic's `system` and `messages`.

use crate::formats::common::media::{Media, PDF};
use crate::formats::common::values::is_blank;
use crate::formats::plan::layouts::without_blank_text;
use crate::formats::plan::tool_payloads::{NO_OUTPUT, or_unnamed};
use crate::formats::turns::turn::{Answer, Body, Piece};
use crate::formats::write::json_writer::{Pen, PlainTurn};
use crate::message::part::{MediaKind, Source};

pub fn write_history(pen: &mut Pen<'_, '_>) {
    let plan = pen.plan;
    let prompt = plan.system.iter().flat_map(|turn| plan.pieces.iter(turn.pieces));
    if prompt.clone().next().is_some() {
        pen.put(r#""system":"#).content(prompt, write_block).comma();
    }
    pen.put(r#""messages":"#).array(&*plan.turns, |pen, turn| {
        let start = pen.at();
        pen.role(turn.role).content(plan.pieces.iter(turn.pieces), write_block);
        pen.put("}").onto(start, turn.wire).comma();
        pen.carried(turn, &PlainTurn::USUAL);
    });
}

fn write_block<'a>(pen: &mut Pen<'_, 'a>, piece: &Piece<'a>) {
    let start = pen.at();
    match &piece.body {
        Body::Raw { data, .. } => {
            pen.free(*data).mark(start, piece);
            return;
        }
        Body::Text(text) => pen.between(r#"{"type":"text","text":""#, text, "\""),
        Body::Thinking(_) if piece.wire.has("data") => pen.put(r#"{"type":"redacted_thinking""#),
        Body::Thinking(text) => pen.between(r#"{"type":"thinking","thinking":""#, text, "\""),
        Body::Call(call) => {
            pen.between(r#"{"type":"tool_use","id":""#, call.id, r#"","name":""#);
            pen.bytes(or_unnamed(call.name)).put(r#"","input":"#).object_arguments(call)
        }
        Body::Result(answer) => write_result(pen, piece, answer),
        Body::Media(media) => write_media(pen, piece, media),
        Body::Unknown => unreachable!("the plan leaves it out"),
    };
    pen.put("}").onto(start, piece.wire).mark(start, piece);
}

fn write_result<'w, 'p, 'a>(
    pen: &'w mut Pen<'p, 'a>,
    result: &Piece<'a>,
    answer: &Answer<'a>,
) -> &'w mut Pen<'p, 'a> {
    let plan = pen.plan;
    pen.between(r#"{"type":"tool_result","tool_use_id":""#, answer.id, "\"");
    if let Some(text) = plan.lone_text(answer).filter(|text| !is_blank(text, plan.arena)) {
        return pen.between(r#","content":""#, text, "\"");
    }
    let pieces = without_blank_text(plan.result_pieces(result, false), plan.arena);
    if !pieces.is_empty() {
        pen.put(r#","content":"#).content(pieces.iter(), write_block);
    } else if answer.is_error {
        pen.word("content", NO_OUTPUT);
    }
    // `status` says the same, and the two may not be sent together.
    match (answer.is_error, result.wire.has("status")) {
        (true, true) => pen.put(r#","status":"failed""#),
        (true, false) => pen.put(r#","is_error":true"#),
        _ => pen,
    }
}

fn write_media<'w, 'p, 'a>(
    pen: &'w mut Pen<'p, 'a>,
    piece: &Piece<'a>,
    media: &Media<'a>,
) -> &'w mut Pen<'p, 'a> {
    let (arena, blocks) = (pen.plan.arena, piece.form.get("blocks"));
    pen.between(r#"{"type":""#, media.kind.name().as_bytes(), r#"","source":{"type":"#);
    match media.source {
        Source::Url => pen.put(r#""url","url":"#).string(media.value),
        Source::FileId => pen.put(r#""file","file_id":"#).string(media.value),
        _ if blocks.0.is_some() => pen.put(r#""content","content":"#).free(blocks),
        _ if media.kind == MediaKind::Image || media.essence(arena) == PDF => pen
            .between(r#""base64","media_type":""#, media.essence(arena), r#"","data":"#)
            .string(media.value),
        _ => pen
            .put(r#""text","media_type":"text/plain","data":"#)
            .string(media.text_of_document(arena).unwrap_or_default()),
    };
    let title = media.filename.filter(|_| media.kind == MediaKind::Document);
    pen.put("}").word("title", title.unwrap_or_default())
}
