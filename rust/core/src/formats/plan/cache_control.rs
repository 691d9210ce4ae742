//! The JSON of one cache mark, and its lifetime.

use crate::formats::common::values::MaybeJson;
use crate::json::Json;
use crate::memory::Arena;

pub const ONE_HOUR: Json = Json(b"\"1h\"");

/// A new cache mark for `format`, with an optional `ttl`.
pub fn new_mark<'a>(format: &str, lifetime: Option<Json<'a>>, arena: &'a Arena) -> MaybeJson<'a> {
    let mark = MaybeJson::from(Json(if format == "bedrock" {
        br#"{"type":"default"}"#
    } else {
        br#"{"type":"ephemeral"}"#
    }));
    lifetime.map_or(mark, |lifetime| mark.with("ttl", lifetime, arena))
}

pub fn is_long(mark: MaybeJson<'_>) -> bool {
    mark.get("ttl").0 == Some(ONE_HOUR)
}
