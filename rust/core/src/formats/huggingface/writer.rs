//! Writes a plan as a chat template takes it: text as one string, and arguments as objects.

use crate::declarations::conditions::Typed;
use crate::declarations::{OLLAMA, OPENAI_CHAT, STORED, has_server_key};
use crate::formats::common::values::MaybeJson;
use crate::formats::plan::tool_payloads::or_unnamed;
use crate::formats::read::nodes::{Read, require};
use crate::formats::turns::turn::{Body, Role, Turn, TurnPart};
use crate::formats::write::json_writer::JsonWriter;
use crate::formats::write::output_buffer::PlainTurn;
use crate::json::text::has_lone_surrogate;
use crate::json::{Type, push_member};
use crate::message::part::Source;

/// The messages, and then the parameters.
pub fn write_row(
    writer: &mut JsonWriter<'_, '_>,
    parameters: MaybeJson<'_>,
    metadata: MaybeJson<'_>,
) -> Read<()> {
    let adopted = adopted_tools(metadata);
    let tools = parameters.get("tools").0.or(adopted.0);
    // Tools that are JSON text, or no list of objects, are rewritten.
    require(tools.is_none_or(|tools| {
        let is_list =
            tools.kind() == Type::Array && tools.items().all(|it| it.kind() == Type::Object);
        tools.kind() == Type::Null || (is_list && !has_lone_surrogate(tools.0))
    }))?;
    write_history(writer.put("{"));
    let first =
        adopted.0.and(tools).inspect(|it| push_member("tools", it.0, &mut writer.output.json));
    for (key, value) in parameters.members() {
        if key != b"messages" && (key != b"tools" || first.is_none()) {
            push_member(key, value.0, &mut writer.output.json);
        }
    }
    writer.put("}");
    Ok(())
}

/// The tools of a row that was detected as a similar format, and so kept under its name.
fn adopted_tools(metadata: MaybeJson<'_>) -> MaybeJson<'_> {
    let held = [OPENAI_CHAT.name, OLLAMA.name, STORED].into_iter().map(|name| metadata.get(name));
    let mut rows = held.filter(|held| held.0.is_some_and(|it| !has_server_key(Typed::of(it))));
    rows.find(|row| row.has_truthy("tools")).unwrap_or_default().get("tools")
}

pub fn write_history(writer: &mut JsonWriter<'_, '_>) {
    let plan = writer.plan;
    writer.put(r#""messages":"#).array(&*plan.turns, |writer, turn| {
        let start = writer.at();
        if turn.role == Role::Tool {
            write_result(writer, &plan.parts[turn.parts.first]);
        } else if let Some(text) = plan.parts.plain_text(turn.parts) {
            writer
                .role(turn.role)
                .string(text)
                .optional_member("name", turn.name.unwrap_or_default());
        } else {
            write_message(writer, turn);
        }
        writer.put("}").add_missing(start, turn.extra).comma();
        writer.skipped_turns(turn, &PlainTurn::DEFAULT);
    });
}

fn write_message<'a>(writer: &mut JsonWriter<'_, 'a>, turn: &Turn<'a>) {
    let plan = writer.plan;
    let parts = plan.parts.iter(turn.parts);
    writer.role(turn.role);
    if parts.clone().any(is_media) {
        writer.array(parts.clone().filter(|it| !it.is_thinking() && !it.is_call()), write_part);
    } else {
        writer.joined_text(turn);
    }
    let thoughts = parts.clone().filter_map(|part| match part.body {
        Body::Thinking(text @ [_, ..]) => Some(text),
        _ => None,
    });
    if thoughts.clone().next().is_some() {
        writer.put(r#","reasoning_content":"#).joined(thoughts, "\\n");
    }
    if parts.clone().any(TurnPart::is_call) {
        writer.put(r#","tool_calls":"#).array(parts, |writer, part| {
            let Body::Call(call) = &part.body else { return };
            if call.id.is_empty() {
                writer.put("{");
            } else {
                writer.between(r#"{"id":""#, call.id, "\",");
            }
            let name = or_unnamed(call.name);
            writer.between(r#""type":"function","function":{"name":""#, name, r#"","arguments":"#);
            writer.object_arguments(call).put("}},");
        });
    }
    writer.optional_member("name", turn.name.unwrap_or_default());
}

fn write_result<'a>(writer: &mut JsonWriter<'_, 'a>, part: &TurnPart<'a>) {
    let Body::Result(result) = &part.body else { unreachable!("a tool turn is one result") };
    writer.put(r#"{"role":"tool""#).optional_member("tool_call_id", result.id);
    writer.optional_member("name", result.name).put(r#","content":"#);
    if let Some(text) = writer.plan.single_text(result) {
        writer.string(text);
        return;
    }
    let parts = writer.plan.result_parts(part, true);
    if parts.iter().any(is_media) {
        writer.array(&*parts, write_part);
    } else {
        writer.joined(parts.iter().filter_map(TurnPart::text), "\\n");
    }
}

fn is_media(part: &TurnPart<'_>) -> bool {
    matches!(part.body, Body::Media(_))
}

fn write_part<'a>(writer: &mut JsonWriter<'_, 'a>, part: &TurnPart<'a>) {
    match &part.body {
        Body::Text(text) => writer.put(r#"{"type":"text","text":"#).string(text),
        Body::Media(media) => {
            writer.put(r#"{"type":""#).put(media.kind.name());
            if media.source == Source::Path {
                writer.put(r#"","path":"#).string(media.value)
            } else {
                writer.put("\",\"").put(media.kind.name()).put("\":").url(media)
            }
        }
        _ => unreachable!("the plan leaves it out"),
    }
    .put("},");
}
