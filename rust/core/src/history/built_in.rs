//! Recognizes the calls and results of providers' built-in tools, which are stored as raw parts.

use crate::declarations::conditions::Typed;
use crate::declarations::fields::BuiltInShape;
use crate::declarations::{BUILT_INS, declared_for};
use crate::json::text::JsonStr;
use crate::json::{Json, Type};

/// A call or a result. With no id, `family` pairs it.
#[derive(Clone, Copy)]
pub struct BuiltIn<'a> {
    pub is_call: bool,
    pub family: JsonStr<'a>,
    /// A slice of the data.
    pub id: Option<JsonStr<'a>>,
    pub is_run_by_server: bool,
}

fn string<'a>(object: Json<'a>, key: &str) -> Option<JsonStr<'a>> {
    object.get(key).filter(|value| value.kind() == Type::String).map(Json::string)
}

/// The call or result that a raw block is, if it is one.
pub fn built_in_of<'a>(provider: JsonStr<'_>, data: Json<'a>) -> Option<BuiltIn<'a>> {
    let (shapes, typed) = (declared_for(BUILT_INS, provider.content)?, Typed::of(data));
    shapes.iter().find_map(|shape| {
        let inner = |key: &&str| data.get(key).filter(|value| value.kind() == Type::Object);
        let block = if (shape.when)(typed) { data } else { shape.within.iter().find_map(inner)? };
        let family = shape.family.map(JsonStr::literal).or_else(|| {
            let kind = string(data, "type")?;
            let stem = kind.content.strip_suffix(b"_output").unwrap_or(kind.content);
            Some(JsonStr { content: stem.strip_suffix(b"_call").unwrap_or(stem), ..kind })
        })?;
        let BuiltInShape { is_call, id_key, is_run_by_server, .. } = *shape;
        Some(BuiltIn { is_call, family, id: string(block, id_key), is_run_by_server })
    })
}
