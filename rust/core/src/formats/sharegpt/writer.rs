//! Writes a plan as `conversations`.

use crate::formats::common::values::MaybeJson;
use crate::formats::read::nodes::{Read, require};
use crate::formats::read::stored_parts::HINTS_KEY;
use crate::formats::rows::tools::Tool;
use crate::formats::turns::turn::{Body, Call, Role, TurnPart};
use crate::formats::write::json_writer::JsonWriter;
use crate::formats::write::output_buffer::PlainTurn;
use crate::json::simd::kernels;
use crate::json::text::has_lone_surrogate;
use crate::json::{Json, enclose, push_member};
use crate::memory::Buffer;

const PLAIN: PlainTurn = PlainTurn {
    before_user: r#"{"from":"human","value":""#,
    before_assistant: r#"{"from":"gpt","value":""#,
    after: "\"}",
};

pub fn write_row(
    writer: &mut JsonWriter<'_, '_>,
    parameters: MaybeJson<'_>,
    _: MaybeJson<'_>,
) -> Read<()> {
    require(!parameters.has(HINTS_KEY))?;
    writer.document(parameters.object(), write_history);
    Ok(())
}

pub fn write_history(writer: &mut JsonWriter<'_, '_>) {
    let (plan, mut spaced) = (writer.plan, Buffer::new());
    writer.put(r#""conversations":"#).array(&*plan.turns, |writer, turn| {
        let start = writer.at();
        let only = plan.parts.get(turn.parts.first).filter(|_| turn.parts.first == turn.parts.last);
        match only.map(|part| (part, &part.body)) {
            Some((_, Body::Call(call))) => {
                write_call(writer.put(r#"{"from":"function_call","value":"#), call, &mut spaced);
            }
            Some((part, Body::Result(result))) => {
                writer.put(r#"{"from":"observation","value":"#);
                if let Some(text) = plan.single_text(result) {
                    writer.string(text);
                } else {
                    let parts = plan.result_parts(part, true);
                    writer.joined(parts.iter().filter_map(TurnPart::text), "\\n");
                }
            }
            _ => {
                match turn.role {
                    Role::Assistant => writer.put(r#"{"from":"gpt","value":"#),
                    Role::System => writer.put(r#"{"from":"system","value":"#),
                    _ => writer.put(r#"{"from":"human","value":"#),
                }
                .joined_text(turn);
            }
        }
        if let Some(name) = turn.name {
            writer.put(r#","name":"#).string(name);
        }
        writer.put("}").add_missing(start, turn.extra).comma();
        writer.skipped_turns(turn, &PLAIN);
    });
}

fn write_call(writer: &mut JsonWriter<'_, '_>, call: &Call<'_>, spaced: &mut Buffer) {
    spaced.clear();
    spaced.push_all(&[br#"{"name": ""#, call.name, br#"", "arguments": "#]);
    match call.arguments {
        Ok(object) => push_spaced(object, spaced),
        Err(text) => spaced.push_all(&[b"\"", text, b"\""]),
    }
    kernels().escape(spaced, &mut writer.put("\"").output.json);
    writer.put("}\"");
}

/// The tools as JSON text.
pub fn write_tools(tools: &[Tool<'_>], out: &mut Buffer) -> Read<()> {
    let (mut compact, mut spaced) = (Buffer::new(), Buffer::new());
    for tool in tools {
        compact.push_all(&[br#",{"name":""#, tool.name.bytes(), b"\""]);
        if !tool.description.bytes().is_empty() {
            compact.push_all(&[br#","description":""#, tool.description.bytes(), b"\""]);
        }
        if tool.is_strict {
            push_member("strict", b"true", &mut compact);
        }
        tool.schema.inspect(|schema| push_member("parameters", schema.json().0, &mut compact));
        compact.push(b'}');
    }
    enclose(0, *b"[]", &mut compact);
    require(!has_lone_surrogate(&compact))?;
    push_spaced(Json(&compact), &mut spaced);
    out.push(b'"');
    kernels().escape(&spaced, out);
    out.push(b'"');
    Ok(())
}

/// Append JSON spaced as the data sets have it, since a model is trained on this text.
fn push_spaced(Json(mut rest): Json<'_>, out: &mut Buffer) {
    out.reserve(rest.len() + rest.len() / 4);
    while let Some(&byte) = rest.first() {
        let size = if byte == b'"' { Json::leading(rest).0.len() } else { 1 };
        match byte {
            b'"' => out.extend_from_slice(&rest[..size]),
            b',' | b':' => out.extend_from_slice(&[byte, b' ']),
            _ => out.push(byte),
        }
        rest = &rest[size..];
    }
}
