//! A plan to Ollama's `messages`.

use crate::formats::plan::tool_payloads::or_unnamed;
use crate::formats::turns::turn::{Body, Piece, Role, Turn};
use crate::formats::write::json_writer::{Pen, PlainTurn};

pub fn write_history(pen: &mut Pen<'_, '_>) {
    let plan = pen.plan;
    pen.put(r#""messages":"#).array(&*plan.turns, |pen, turn| {
        let start = pen.at();
        if turn.role == Role::Tool {
            write_result(pen, &pen.plan.pieces[turn.pieces.first]);
        } else {
            write_message(pen, turn);
        }
        pen.onto(start, turn.wire).comma();
        pen.carried(turn, &PlainTurn::USUAL);
    });
}

#[inline(always)]
fn write_message<'a>(pen: &mut Pen<'_, 'a>, turn: &Turn<'a>) {
    let role = if turn.role.is_system() { Role::System } else { turn.role };
    if let Some(text) = pen.plan.pieces.plain_text(turn.pieces) {
        pen.role(role).between("\"", text, "\"}");
        return;
    }
    let pieces = pen.plan.pieces.iter(turn.pieces);
    write_content(pen, role, pieces.clone());
    let thoughts = pieces.clone().filter_map(|piece| match piece.body {
        Body::Thinking(text) if !text.is_empty() => Some(text),
        _ => None,
    });
    if thoughts.clone().next().is_some() {
        pen.put(r#","thinking":"#).joined(thoughts, "\\n");
    }
    if pieces.clone().any(Piece::is_call) {
        pen.put(r#","tool_calls":"#).array(pieces, write_call);
    }
    pen.put("}");
}

/// As in `Message.text`, adjacent texts of one assistant message are one run of prose.
fn write_content<'i, 'a: 'i>(
    pen: &mut Pen<'_, 'a>,
    role: Role,
    pieces: impl Iterator<Item = &'i Piece<'a>> + Clone,
) {
    pen.role(role).put("\"");
    let (mut has_text, mut text_before) = (false, None);
    for piece in pieces.clone() {
        if let Some(text) = piece.text() {
            let continues = role == Role::Assistant && text_before == Some(piece.index);
            pen.put(if has_text && !continues { "\\n" } else { "" }).bytes(text);
            has_text = true;
        }
        text_before = piece.text().map(|_| piece.index);
    }
    pen.put("\"");
    let images = pieces.filter_map(|piece| {
        if let Body::Media(image) = piece.body { Some(image.value) } else { None }
    });
    if images.clone().next().is_some() {
        pen.put(r#","images":"#).array(images, |pen, data| pen.string(data).comma());
    }
}

fn write_call<'a>(pen: &mut Pen<'_, 'a>, piece: &Piece<'a>) {
    let (Body::Call(call), start) = (&piece.body, pen.at()) else { return };
    pen.put("{");
    if !call.id.is_empty() {
        pen.between(r#""id":""#, call.id, "\",");
    }
    pen.between(r#""function":{"name":""#, or_unnamed(call.name), r#"","arguments":"#);
    pen.object_arguments(call).put("}}").onto(start, piece.wire).comma();
}

fn write_result<'a>(pen: &mut Pen<'_, 'a>, result: &Piece<'a>) {
    let (plan, start) = (pen.plan, pen.at());
    let Body::Result(answer) = &result.body else {
        unreachable!("nothing else stands among results")
    };
    match plan.lone_text(answer) {
        Some(text) => {
            pen.role(Role::Tool).string(text);
        }
        None => write_content(pen, Role::Tool, plan.result_pieces(result, true).iter()),
    }
    // Older servers and the SDK drop ids, which leaves the name to say what is answered.
    if !answer.name.is_empty() || (!answer.id.is_empty() && !result.form.says("unnamed")) {
        pen.word(
            if result.form.says("plain_name") { "name" } else { "tool_name" },
            plan.pieces.name_of(answer),
        );
    }
    pen.word("tool_call_id", answer.id).put("}").onto(start, result.wire);
}
