//! A plan to Converse's `system` and `messages`.

use super::file_formats::format_of;
use crate::formats::common::media::{Media, from_base64};
use crate::formats::common::values::{
    Free, Text, escaped, is_blank, joined, made, respelled, unescaped,
};
use crate::formats::plan::layouts::without_blank_text;
use crate::formats::plan::tool_payloads::{NO_OUTPUT, or_unnamed};
use crate::formats::turns::turn::{Answer, Body, Piece, Turn};
use crate::formats::write::json_writer::{Pen, PlainTurn};
use crate::history::table::Table;
use crate::json::Type;
use crate::memory::Buffer;
use crate::message::part::{MediaKind, Source};

const BESIDE_A_DOCUMENT: &str = r#"{"text":"(see the attached document)"}"#;
const LONGEST_DOCUMENT_NAME: usize = 190;

/// For each name of a document, in lower case: whether it is taken, and how often it was tried.
type Names<'a> = Table<Text<'a>, (bool, usize)>;

const PLAIN: PlainTurn = PlainTurn {
    before_user: r#"{"role":"user","content":[{"text":""#,
    before_assistant: r#"{"role":"assistant","content":[{"text":""#,
    after: "\"}]}",
};

pub fn write_history(pen: &mut Pen<'_, '_>) {
    let (plan, names) = (pen.plan, &mut Names::with_capacity(0));
    let prompt = plan.system.iter().flat_map(|turn| plan.pieces.iter(turn.pieces));
    if prompt.clone().next().is_some() {
        pen.put(r#""system":"#).array(prompt, |pen, piece| write_block(pen, piece, names)).comma();
    }
    pen.put(r#""messages":"#).array(&*plan.turns, |pen, turn| {
        write_message(pen, turn, names);
        pen.carried(turn, &PLAIN);
    });
}

#[inline(always)]
fn write_message<'a>(pen: &mut Pen<'_, 'a>, turn: &Turn<'a>, names: &mut Names<'a>) {
    let (pieces, start) = (&pen.plan.pieces, pen.at());
    pen.role(turn.role);
    if let Some(text) = pieces.plain_text(turn.pieces) {
        return pen.between(r#"[{"text":""#, text, "\"}]}").onto(start, turn.wire).comma();
    }
    pen.put("[");
    pieces.iter(turn.pieces).for_each(|piece| write_block(pen, piece, names));
    let is_document =
        |piece: &Piece| matches!(piece.body, Body::Media(Media { kind: MediaKind::Document, .. }));
    if pieces.any(turn.pieces, is_document)
        && !pieces.any(turn.pieces, |piece| piece.text().is_some())
    {
        pen.put(BESIDE_A_DOCUMENT);
    }
    pen.close(b']').put("}").onto(start, turn.wire).comma();
}

/// The block, and then its cache point.
fn write_block<'a>(pen: &mut Pen<'_, 'a>, piece: &Piece<'a>, names: &mut Names<'a>) {
    let start = pen.at();
    match &piece.body {
        Body::Raw { data, .. } => {
            pen.free(*data);
        }
        Body::Text(text) => write_text(pen, piece, text),
        Body::Thinking(_) if piece.wire.has("redactedContent") => {
            pen.put(r#"{"reasoningContent":"#).free(piece.wire).put("}");
        }
        Body::Thinking(text) => {
            let inner = pen.put(r#"{"reasoningContent":{"reasoningText":"#).at();
            pen.between(r#"{"text":""#, text, "\"}").onto(inner, piece.wire).put("}}");
        }
        Body::Call(call) => {
            pen.between(r#"{"toolUse":{"toolUseId":""#, call.id, r#"","name":""#)
                .bytes(or_unnamed(call.name));
            pen.put(r#"","input":"#).object_arguments(call).put("}}").onto(start, piece.wire);
        }
        Body::Result(answer) => {
            write_result(pen, piece, answer, names);
            pen.onto(start, piece.wire);
        }
        Body::Media(media) => {
            write_media(pen, piece, media, names);
            pen.onto(start, piece.wire);
        }
        Body::Unknown => unreachable!("the plan leaves it out"),
    }
    pen.comma();
    if let Some(mark) = piece.cache_mark.0 {
        pen.put(r#"{"cachePoint":"#).bytes(mark.0).put("},");
    }
}

fn write_text<'a>(pen: &mut Pen<'_, 'a>, piece: &Piece<'a>, text: Text<'a>) {
    let (arena, start, form) = (pen.plan.arena, pen.at(), piece.form);
    if form.says("cited") {
        let content =
            made(arena, |out| out.push_all(&[br#"{"content":[{"text":""#, text, b"\"}]}"]));
        pen.put(r#"{"citationsContent":"#).free(piece.wire.merged(content.into(), arena)).put("}");
    } else if form.says("guarded") {
        pen.between(r#"{"guardContent":{"text":{"text":""#, text, "\"}}}").onto(start, piece.wire);
    } else if let Some(json) =
        form.says("json").then(|| respelled(unescaped(text, arena).as_bytes(), arena)).flatten()
    {
        pen.put(r#"{"json":"#).bytes(json.0).put("}");
    } else {
        pen.between(r#"{"text":""#, text, "\"}").onto(start, piece.wire);
    }
}

fn write_result<'a>(
    pen: &mut Pen<'_, 'a>,
    result: &Piece<'a>,
    answer: &Answer<'a>,
    names: &mut Names<'a>,
) {
    let plan = pen.plan;
    let start = pen.between(r#"{"toolResult":{"toolUseId":""#, answer.id, r#"","content":["#).at();
    if let Some(text) = plan.lone_text(answer).filter(|text| !is_blank(text, plan.arena)) {
        pen.between(r#"{"text":""#, text, "\"}]}}");
        return;
    }
    let value_at = result
        .form
        .get("value_at")
        .0
        .and_then(|at| std::str::from_utf8(at.0).ok()?.parse::<usize>().ok());
    let mut json = answer.value.filter(|value| value.kind() == Type::Object || value_at.is_some());
    let pieces = if json.is_some() {
        plan.pieces.iter(answer.content).copied().collect()
    } else {
        plan.result_pieces(result, false)
    };
    for (at, piece) in without_blank_text(pieces, plan.arena).iter().enumerate() {
        if let Some(value) = json.take_if(|_| value_at == Some(at)) {
            pen.put(r#"{"json":"#).bytes(value.0).put("},");
        }
        write_block(pen, piece, names);
    }
    if let Some(value) = json {
        pen.put(r#"{"json":"#).bytes(value.0).put("}");
    } else if pen.at() == start {
        pen.between(r#"{"text":""#, NO_OUTPUT, "\"}");
    }
    pen.close(b']').put(if answer.is_error { r#","status":"error"}}"# } else { "}}" });
}

fn write_media<'a>(
    pen: &mut Pen<'_, 'a>,
    piece: &Piece<'a>,
    media: &Media<'a>,
    names: &mut Names<'a>,
) {
    let (arena, blocks) = (pen.plan.arena, piece.form.get("blocks"));
    pen.between("{\"", media.kind.name().as_bytes(), "\":{");
    if !piece.form.says("no_format") {
        pen.put(r#""format":"#).free(format_of(piece, media, arena)).comma();
    }
    if media.kind == MediaKind::Document {
        let name = document_name(pen, media, piece.form, names);
        pen.between(r#""name":""#, name, "\",");
    }
    pen.put(r#""source":{"#);
    match media.source {
        Source::Url => pen.between(r#""s3Location":{"uri":""#, media.value, "\"}"),
        _ if blocks.0.is_some() => pen.put(r#""content":"#).free(blocks),
        _ if piece.form.says("as_text") => {
            let plain = from_base64(media.value);
            pen.put(r#""text":"#).string(escaped(String::from_utf8_lossy(&plain).as_bytes(), arena))
        }
        _ => pen.put(r#""bytes":"#).string(media.value),
    };
    pen.put("}}}");
}

/// A name that is legal, and unique in the request whatever its case.
fn document_name<'a>(
    pen: &Pen<'_, 'a>,
    document: &Media<'a>,
    form: Free<'a>,
    names: &mut Names<'a>,
) -> Text<'a> {
    let arena = pen.plan.arena;
    let filename = unescaped(document.filename.unwrap_or_default(), arena);
    let stem = filename
        .rsplit_once('.')
        .map(|(stem, _)| stem)
        .filter(|stem| !stem.is_empty())
        .unwrap_or(filename);
    // The documentation has no underscores, so only a name that Bedrock was given keeps them.
    let marks: &[u8] = if form.says("underscores") { b"()[]-_" } else { b"()[]-" };
    let mut legal = Buffer::new();
    for byte in stem.bytes() {
        if byte.is_ascii_alphanumeric() || marks.contains(&byte) {
            legal.push(byte);
        } else if legal.last() != Some(&b' ') {
            legal.push(b' ');
        }
    }
    let stem = arena.copy(legal[..legal.len().min(LONGEST_DOCUMENT_NAME)].trim_ascii());
    let stem: Text = if stem.is_empty() { b"document" } else { stem };
    let lower =
        |name: Text| arena.keep(|out| out.extend(name.iter().map(u8::to_ascii_lowercase))).0;
    let mut name = stem;
    while std::mem::replace(&mut names.get_or_insert(lower(name), (false, 0)).0, true) {
        let (_, attempts) = names.get_or_insert(lower(stem), (true, 0));
        *attempts += 1;
        name = joined(&[stem, format!(" ({})", *attempts + 1).as_bytes()], arena);
    }
    name
}
