//! A plan to Gemini's `systemInstruction` and `contents`.

use crate::formats::common::media::Media;
use crate::formats::common::values::{Free, Text};
use crate::formats::plan::tool_payloads::or_unnamed;
use crate::formats::turns::turn::{Answer, Body, Piece, Role, Turn};
use crate::formats::write::json_writer::{Pen, PlainTurn};
use crate::json::{Json, Type};
use crate::message::part::Source;

/// Google documents this for calls that Gemini did not make, which would be refused unsigned.
const STAND_IN_SIGNATURE: &str =
    r#","thoughtSignature":"c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="}"#;

const PLAIN: PlainTurn = PlainTurn {
    before_user: r#"{"role":"user","parts":[{"text":""#,
    before_assistant: r#"{"role":"model","parts":[{"text":""#,
    after: "\"}]}",
};

pub fn write_history(pen: &mut Pen<'_, '_>) {
    let plan = pen.plan;
    pen.put(r#""contents":"#).array(&*plan.turns, |pen, turn| {
        write_turn(pen, turn);
        pen.carried(turn, &PLAIN);
    });
    let prompt = plan.system.iter().flat_map(|turn| plan.pieces.iter(turn.pieces));
    if prompt.clone().next().is_some() {
        let start = pen.put(r#","systemInstruction":"#).at();
        pen.put(r#"{"parts":"#).array(prompt, write_part).put("}");
        for turn in &*plan.system {
            pen.onto(start, turn.wire);
        }
    }
}

/// What follows the last result gets a turn of its own.
#[inline(always)]
fn write_turn<'a>(pen: &mut Pen<'_, 'a>, turn: &Turn<'a>) {
    let pieces = &pen.plan.pieces;
    let opening = if turn.role == Role::Assistant {
        r#"{"role":"model","parts":["#
    } else {
        r#"{"role":"user","parts":["#
    };
    let mut start = pen.at();
    pen.put(opening);
    if let Some(text) = pieces.plain_text(turn.pieces) {
        return pen.between(r#"{"text":""#, text, "\"}]}").onto(start, turn.wire).comma();
    }
    let last_result = pieces.ids(turn.pieces).filter(|id| pieces[*id].is_result()).last();
    let mut is_first_call = true;
    for id in pieces.ids(turn.pieces) {
        let piece = &pieces[id];
        if piece.is_call() && std::mem::take(&mut is_first_call) && !piece.is_own {
            write_part(pen, piece);
            let end = pen.at() - "},".len();
            pen.sheet.json.truncate(end);
            pen.put(STAND_IN_SIGNATURE).comma();
        } else {
            write_part(pen, piece);
        }
        if Some(id) == last_result && id != turn.pieces.last {
            pen.close(b']').put("}").onto(start, turn.wire).comma();
            start = pen.at();
            pen.put(opening);
        }
    }
    pen.close(b']').put("}").onto(start, turn.wire).comma();
}

fn write_part<'a>(pen: &mut Pen<'_, 'a>, piece: &Piece<'a>) {
    let start = pen.at();
    match &piece.body {
        Body::Raw { data, .. } => return pen.free(*data).comma(),
        Body::Text([]) if piece.form.says("textless") => {
            pen.put("{");
        }
        Body::Thinking([]) if piece.form.says("textless") => {
            pen.put(r#"{"thought":true"#);
        }
        Body::Text(text) => {
            pen.between(r#"{"text":""#, text, "\"");
        }
        Body::Thinking(text) => {
            pen.between(r#"{"text":""#, text, r#"","thought":true"#);
        }
        Body::Media(media) => write_media(pen, piece, media),
        Body::Call(call) => {
            open_function(pen, r#"{"functionCall":{"#, call.id, call.name);
            pen.put(r#","args":"#).object_arguments(call).put("}");
        }
        Body::Result(answer) => write_result(pen, piece, answer),
        Body::Unknown => unreachable!("the plan leaves it out"),
    }
    pen.put("}").onto(start, piece.wire).comma();
}

#[inline(always)]
fn open_function<'a>(pen: &mut Pen<'_, 'a>, opening: &str, id: Text<'a>, name: Text<'a>) {
    pen.put(opening);
    if !id.is_empty() {
        pen.between(r#""id":""#, id, "\",");
    }
    pen.between(r#""name":""#, or_unnamed(name), "\"");
}

fn write_result<'a>(pen: &mut Pen<'_, 'a>, result: &Piece<'a>, answer: &Answer<'a>) {
    let plan = pen.plan;
    open_function(pen, r#"{"functionResponse":{"#, answer.id, plan.pieces.name_of(answer));
    if let Some(text) = plan.lone_text(answer) {
        pen.between(r#","response":{"output":""#, text, "\"}}");
        return;
    }
    pen.put(r#","response":"#);
    let key = if answer.is_error { r#"{"error":"# } else { r#"{"output":"# };
    let has_text = plan.pieces.any(answer.content, |piece| piece.text().is_some());
    let is_an_error = |value: Json| value.members().map(|(key, _)| key).eq([b"error"]);
    match answer.value.filter(|value| !has_text && (result.is_own || !has_reference(*value))) {
        None => pen
            .put(key)
            .joined(plan.result_pieces(result, false).iter().filter_map(Piece::text), "\\n")
            .put("}"),
        Some(value) if value.kind() == Type::Object && (!answer.is_error || is_an_error(value)) => {
            pen.bytes(value.0)
        }
        Some(value) => pen.put(key).bytes(value.0).put("}"),
    };
    let attached = plan.pieces.iter(answer.content).filter(|piece| piece.text().is_none());
    if attached.clone().next().is_some() {
        pen.put(r#","parts":"#).array(attached, write_part);
    }
    pen.put("}");
}

/// Whether Gemini would take something in a response for a reference to one of its parts.
pub fn has_reference(value: Json<'_>) -> bool {
    let value = Free(Some(value).filter(|value| memchr::memchr(b'$', value.0).is_some()));
    value.members().any(|(key, inner)| key == b"$ref" || has_reference(inner))
        || value.items().any(has_reference)
}

fn write_media<'a>(pen: &mut Pen<'_, 'a>, piece: &Piece<'a>, media: &Media<'a>) {
    let is_inline = media.source == Source::Data;
    pen.put(if is_inline { r#"{"inlineData":{"# } else { r#"{"fileData":{"# });
    if let Some(mime_type) = media.any_type().filter(|_| !piece.form.says("untyped")) {
        pen.between(r#""mimeType":""#, mime_type, "\",");
    }
    pen.between(if is_inline { r#""data":""# } else { r#""fileUri":""# }, media.value, "\"}");
}
