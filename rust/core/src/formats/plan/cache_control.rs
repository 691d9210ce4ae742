//! The JSON of one cache mark, and its lifetime.

use crate::declarations::fields::Cache;
use crate::formats::common::values::MaybeJson;
use crate::json::Json;
use crate::memory::Arena;

pub const ONE_HOUR: Json = Json(b"\"1h\"");

/// A new cache mark with an optional `ttl`, if the format is one that gets new marks.
pub fn new_mark<'a>(cache: Cache, lifetime: Option<Json<'a>>, arena: &'a Arena) -> MaybeJson<'a> {
    let Some(mark) = cache.new_mark else { return MaybeJson(None) };
    let mark = MaybeJson::from(Json(mark.as_bytes()));
    lifetime.map_or(mark, |lifetime| mark.with("ttl", lifetime, arena))
}

pub fn is_long(mark: MaybeJson<'_>) -> bool {
    mark.get("ttl").0 == Some(ONE_HOUR)
}
