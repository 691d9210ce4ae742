//! Writes a plan as Ollama's `messages`.

use crate::formats::plan::tool_payloads::or_unnamed;
use crate::formats::turns::turn::{Body, Role, Turn, TurnPart};
use crate::formats::write::json_writer::JsonWriter;
use crate::formats::write::output_buffer::PlainTurn;

pub fn write_history(writer: &mut JsonWriter<'_, '_>) {
    let plan = writer.plan;
    writer.put(r#""messages":"#).array(&*plan.turns, |writer, turn| {
        let start = writer.at();
        if turn.role == Role::Tool {
            write_result(writer, &writer.plan.parts[turn.parts.first]);
        } else {
            write_message(writer, turn);
        }
        writer.add_missing(start, turn.extra).comma();
        writer.skipped_turns(turn, &PlainTurn::DEFAULT);
    });
}

#[inline(always)]
fn write_message<'a>(writer: &mut JsonWriter<'_, 'a>, turn: &Turn<'a>) {
    let role = if turn.role.is_system() { Role::System } else { turn.role };
    if let Some(text) = writer.plan.parts.plain_text(turn.parts) {
        writer.role(role).between("\"", text, "\"}");
        return;
    }
    let parts = writer.plan.parts.iter(turn.parts);
    write_content(writer, role, parts.clone());
    let thoughts = parts.clone().filter_map(|part| match part.body {
        Body::Thinking(text) if !text.is_empty() => Some(text),
        _ => None,
    });
    if thoughts.clone().next().is_some() {
        writer.put(r#","thinking":"#).joined(thoughts, "\\n");
    }
    if parts.clone().any(TurnPart::is_call) {
        writer.put(r#","tool_calls":"#).array(parts, write_call);
    }
    writer.put("}");
}

/// As in `Message.text`, adjacent texts of one assistant message are one run of prose.
fn write_content<'i, 'a: 'i>(
    writer: &mut JsonWriter<'_, 'a>,
    role: Role,
    parts: impl Iterator<Item = &'i TurnPart<'a>> + Clone,
) {
    writer.role(role).put("\"");
    let (mut has_text, mut text_before) = (false, None);
    for part in parts.clone() {
        if let Some(text) = part.text() {
            let continues = role == Role::Assistant && text_before == Some(part.index);
            writer.put(if has_text && !continues { "\\n" } else { "" }).bytes(text);
            has_text = true;
        }
        text_before = part.text().map(|_| part.index);
    }
    writer.put("\"");
    let images =
        parts.filter_map(
            |part| {
                if let Body::Media(image) = part.body { Some(image.value) } else { None }
            },
        );
    if images.clone().next().is_some() {
        writer.put(r#","images":"#).array(images, |writer, data| writer.string(data).comma());
    }
}

fn write_call<'a>(writer: &mut JsonWriter<'_, 'a>, part: &TurnPart<'a>) {
    let (Body::Call(call), start) = (&part.body, writer.at()) else { return };
    writer.put("{");
    if !call.id.is_empty() {
        writer.between(r#""id":""#, call.id, "\",");
    }
    writer.between(r#""function":{"name":""#, or_unnamed(call.name), r#"","arguments":"#);
    writer.object_arguments(call).put("}}").add_missing(start, part.extra).comma();
}

fn write_result<'a>(writer: &mut JsonWriter<'_, 'a>, result_part: &TurnPart<'a>) {
    let (plan, start) = (writer.plan, writer.at());
    let Body::Result(result) = &result_part.body else {
        unreachable!("nothing else stands among results")
    };
    match plan.single_text(result) {
        Some(text) => {
            writer.role(Role::Tool).string(text);
        }
        None => write_content(writer, Role::Tool, plan.result_parts(result_part, true).iter()),
    }
    // Older servers and the SDK drop ids, so only the name tells which call is answered.
    if !result.name.is_empty()
        || (!result.id.is_empty() && !result_part.hints.has_truthy("unnamed"))
    {
        writer.optional_member(
            if result_part.hints.has_truthy("plain_name") { "name" } else { "tool_name" },
            plan.parts.name_of(result),
        );
    }
    writer
        .optional_member("tool_call_id", result.id)
        .put("}")
        .add_missing(start, result_part.extra);
}
