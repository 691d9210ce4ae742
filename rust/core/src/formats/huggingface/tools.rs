//! The tools' definitions in a row.

use crate::formats::common::values::MaybeJson;
use crate::formats::read::nodes::Read;
use crate::formats::rows::tools::Tool;
use crate::json::tape::Value;
use crate::json::{Json, Type, enclose};
use crate::memory::Buffer;

/// Every tool gets a description and properties, since templates assume them.
#[allow(clippy::unnecessary_wraps, reason = "other formats decline some tools")]
pub fn write_tools(tools: &[Tool<'_>], out: &mut Buffer) -> Read<()> {
    for tool in tools {
        out.push_all(&[br#",{"type":"function","function":{"name":""#, tool.name.bytes()]);
        out.push_all(&[br#"","description":""#, tool.description.bytes(), br#"","parameters":"#]);
        let schema = tool.schema.map_or(Json(br#"{"type":"object"}"#), Value::json);
        if schema.kind() != Type::Object || MaybeJson::from(schema).has("properties") {
            out.extend_from_slice(schema.0);
        } else {
            let comma: &[u8] = if schema.is_blank() { b"" } else { b"," };
            out.push_all(&[b"{", schema.inside(), comma, br#""properties":{}}"#]);
        }
        out.extend_from_slice(b"}}");
    }
    enclose(0, *b"[]", out);
    Ok(())
}
