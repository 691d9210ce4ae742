//! Writes a plan as Gemini's `systemInstruction` and `contents`.

use crate::formats::common::media::Media;
use crate::formats::common::values::{MaybeJson, Text};
use crate::formats::plan::tool_payloads::or_unnamed;
use crate::formats::turns::turn::{Body, Role, ToolResult, Turn, TurnPart};
use crate::formats::write::json_writer::JsonWriter;
use crate::formats::write::output_buffer::PlainTurn;
use crate::json::{Json, Type};
use crate::message::part::Source;

/// Google documents this for calls that Gemini did not make, which would be refused unsigned.
const PLACEHOLDER_SIGNATURE: &str =
    r#","thoughtSignature":"c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="}"#;

const PLAIN: PlainTurn = PlainTurn {
    before_user: r#"{"role":"user","parts":[{"text":""#,
    before_assistant: r#"{"role":"model","parts":[{"text":""#,
    after: "\"}]}",
};

pub fn write_history(writer: &mut JsonWriter<'_, '_>) {
    let plan = writer.plan;
    writer.put(r#""contents":"#).array(&*plan.turns, |writer, turn| {
        write_turn(writer, turn);
        writer.skipped_turns(turn, &PLAIN);
    });
    let prompt = plan.system.iter().flat_map(|turn| plan.parts.iter(turn.parts));
    if prompt.clone().next().is_some() {
        let start = writer.put(r#","systemInstruction":"#).at();
        writer.put(r#"{"parts":"#).array(prompt, write_part).put("}");
        for turn in &*plan.system {
            writer.add_missing(start, turn.extra);
        }
    }
}

/// Write a turn. Parts that follow its last result are split off into a second turn.
#[inline(always)]
fn write_turn<'a>(writer: &mut JsonWriter<'_, 'a>, turn: &Turn<'a>) {
    let parts = &writer.plan.parts;
    let opening = if turn.role == Role::Assistant {
        r#"{"role":"model","parts":["#
    } else {
        r#"{"role":"user","parts":["#
    };
    let mut start = writer.at();
    writer.put(opening);
    if let Some(text) = parts.plain_text(turn.parts) {
        return writer
            .between(r#"{"text":""#, text, "\"}]}")
            .add_missing(start, turn.extra)
            .comma();
    }
    let last_result = parts.ids(turn.parts).filter(|id| parts[*id].is_result()).last();
    let mut is_first_call = true;
    for id in parts.ids(turn.parts) {
        let part = &parts[id];
        if part.is_call() && std::mem::take(&mut is_first_call) && !part.is_native {
            write_part(writer, part);
            let end = writer.at() - "},".len();
            writer.output.json.truncate(end);
            writer.put(PLACEHOLDER_SIGNATURE).comma();
        } else {
            write_part(writer, part);
        }
        if Some(id) == last_result && id != turn.parts.last {
            writer.close(b']').put("}").add_missing(start, turn.extra).comma();
            start = writer.at();
            writer.put(opening);
        }
    }
    writer.close(b']').put("}").add_missing(start, turn.extra).comma();
}

fn write_part<'a>(writer: &mut JsonWriter<'_, 'a>, part: &TurnPart<'a>) {
    let start = writer.at();
    match &part.body {
        Body::Raw { data, .. } => return writer.maybe_json(*data).comma(),
        Body::Text([]) if part.hints.has_truthy("textless") => {
            writer.put("{");
        }
        Body::Thinking([]) if part.hints.has_truthy("textless") => {
            writer.put(r#"{"thought":true"#);
        }
        Body::Text(text) => {
            writer.between(r#"{"text":""#, text, "\"");
        }
        Body::Thinking(text) => {
            writer.between(r#"{"text":""#, text, r#"","thought":true"#);
        }
        Body::Media(media) => write_media(writer, part, media),
        Body::Call(call) => {
            open_function(writer, r#"{"functionCall":{"#, call.id, call.name);
            writer.put(r#","args":"#).object_arguments(call).put("}");
        }
        Body::Result(result) => write_result(writer, part, result),
        Body::Unknown => unreachable!("the plan leaves it out"),
    }
    writer.put("}").add_missing(start, part.extra).comma();
}

#[inline(always)]
fn open_function<'a>(writer: &mut JsonWriter<'_, 'a>, opening: &str, id: Text<'a>, name: Text<'a>) {
    writer.put(opening);
    if !id.is_empty() {
        writer.between(r#""id":""#, id, "\",");
    }
    writer.between(r#""name":""#, or_unnamed(name), "\"");
}

fn write_result<'a>(
    writer: &mut JsonWriter<'_, 'a>,
    result_part: &TurnPart<'a>,
    result: &ToolResult<'a>,
) {
    let plan = writer.plan;
    open_function(writer, r#"{"functionResponse":{"#, result.id, plan.parts.name_of(result));
    if let Some(text) = plan.single_text(result) {
        writer.between(r#","response":{"output":""#, text, "\"}}");
        return;
    }
    writer.put(r#","response":"#);
    let key = if result.is_error { r#"{"error":"# } else { r#"{"output":"# };
    let has_text = plan.parts.any(result.content, |part| part.text().is_some());
    let is_an_error = |value: Json| value.members().map(|(key, _)| key).eq([b"error"]);
    match result
        .value
        .filter(|value| !has_text && (result_part.is_native || !has_reference(*value)))
    {
        None => writer
            .put(key)
            .joined(plan.result_parts(result_part, false).iter().filter_map(TurnPart::text), "\\n")
            .put("}"),
        Some(value) if value.kind() == Type::Object && (!result.is_error || is_an_error(value)) => {
            writer.bytes(value.0)
        }
        Some(value) => writer.put(key).bytes(value.0).put("}"),
    };
    let attached = plan.parts.iter(result.content).filter(|part| part.text().is_none());
    if attached.clone().next().is_some() {
        writer.put(r#","parts":"#).array(attached, write_part);
    }
    writer.put("}");
}

/// Whether a response has a `$ref` key, which Gemini takes for a reference to an attached part.
pub fn has_reference(value: Json<'_>) -> bool {
    let value = MaybeJson(Some(value).filter(|value| memchr::memchr(b'$', value.0).is_some()));
    value.members().any(|(key, inner)| key == b"$ref" || has_reference(inner))
        || value.items().any(has_reference)
}

fn write_media<'a>(writer: &mut JsonWriter<'_, 'a>, part: &TurnPart<'a>, media: &Media<'a>) {
    let is_inline = media.source == Source::Data;
    writer.put(if is_inline { r#"{"inlineData":{"# } else { r#"{"fileData":{"# });
    if let Some(mime_type) = media.any_type().filter(|_| !part.hints.has_truthy("untyped")) {
        writer.between(r#""mimeType":""#, mime_type, "\",");
    }
    writer.between(if is_inline { r#""data":""# } else { r#""fileUri":""# }, media.value, "\"}");
}
