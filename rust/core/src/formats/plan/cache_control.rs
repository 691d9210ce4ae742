//! The JSON of one cache mark, and its lifetime.

use crate::formats::common::values::Free;
use crate::json::Json;
use crate::memory::Arena;

pub const ONE_HOUR: Json = Json(b"\"1h\"");

/// A mark as `format` spells it.
pub fn new_mark<'a>(format: &str, lifetime: Option<Json<'a>>, arena: &'a Arena) -> Free<'a> {
    let mark = Free::from(Json(if format == "bedrock" {
        br#"{"type":"default"}"#
    } else {
        br#"{"type":"ephemeral"}"#
    }));
    lifetime.map_or(mark, |lifetime| mark.with("ttl", lifetime, arena))
}

pub fn is_long(mark: Free<'_>) -> bool {
    mark.get("ttl").0 == Some(ONE_HOUR)
}
