//! The tools' definitions in a row.

use super::NAME;
use crate::formats::common::values::MaybeJson;
use crate::formats::read::nodes::Read;
use crate::formats::rows::tools::{DATA_SET_SCHEMA_KEYS, Tool, ToolForm};
use crate::json::tape::Value;
use crate::json::{Json, Type, enclose};
use crate::memory::Buffer;

pub const TOOLS: ToolForm =
    ToolForm { format: NAME, schema_keys: DATA_SET_SCHEMA_KEYS, write, ..ToolForm::DEFAULT };

/// Every tool gets a description and properties, since templates assume them.
#[allow(clippy::unnecessary_wraps, reason = "other formats decline some tools")]
fn write(tools: &[Tool<'_>], out: &mut Buffer) -> Read<()> {
    for tool in tools {
        out.push_all(&[br#",{"type":"function","function":{"name":""#, tool.name]);
        out.push_all(&[br#"","description":""#, tool.description, br#"","parameters":"#]);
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
