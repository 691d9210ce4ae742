//! Translates the tools' definitions in a row, if they are functions whose schemas need no change.
//!
//! Python counterparts: `formats/tool_definitions.py` and `formats/shared/tools.py`.

use crate::declarations::DEFAULT_FORMAT;
use crate::formats::common::values::{MaybeJson, json_in_text};
use crate::formats::read::nodes::{Declined, Node, Read, require};
use crate::formats::table::Format;
use crate::formats::tools::{Function, write_list};
use crate::json::tape::{Tape, Value};
use crate::json::text::JsonStr;
use crate::json::{Json, Type, enclose};
use crate::memory::{Arena, Buffer};
use crate::message::vocabulary::is_among;

/// In a data set, the first of these that a function has holds its schema.
const SCHEMA_KEYS: &[&str] = &["parameters", "input_schema", "inputSchema"];
/// These change neither what the model reads nor what it may do, or else are read.
const NEUTRAL_KEYS: &[&str] =
    &["type", "name", "description", "strict", "cache_control", "eager_input_streaming"];

pub struct Tool<'t> {
    pub name: JsonStr<'t>,
    pub description: JsonStr<'t>,
    pub schema: Option<Value<'t>>,
    pub is_strict: bool,
}

/// An array of definitions as `target` lists them, and how many of them are no longer strict.
pub fn translate<'a>(
    definitions: Json<'_>,
    [source, target]: [Format; 2],
    arena: &'a Arena,
) -> Read<(Json<'a>, usize)> {
    let tape = Tape::read(definitions.0)?;
    let tools = tape.root().items().map(|item| read(Node::of(item)?, source));
    let tools = tools.collect::<Read<Buffer<_>>>()?;
    require(!tools.is_empty())?;
    let strict = tools.iter().filter(|tool| tool.is_strict).count();
    match target {
        Format::Framework(target) => {
            let (written, outcome) = arena.alloc_with(|out| (target.write_tools)(&tools, out));
            outcome.map(|()| (Json(written), if target.has_strict_tools { 0 } else { strict }))
        }
        Format::Provider(provider) => {
            require(strict == 0)?;
            let target = &provider.rules.declared;
            let functions = tools
                .iter()
                .map(|it| Function::for_target(it.name, it.description, it.schema?, target));
            let functions: Buffer<_> = functions.collect::<Option<_>>().ok_or(Declined)?;
            Ok((Json(arena.alloc_with(|out| write_list(&functions, target, out)).0), 0))
        }
    }
}

fn read(definition: Node<'_>, source: Format) -> Read<Tool<'_>> {
    require(!definition.has("type") || definition.is("type", "function"))?;
    let (function, schema_keys) = match source {
        Format::Framework(_) => {
            (definition.member("function").map_or(Ok(definition), Node::of)?, SCHEMA_KEYS)
        }
        Format::Provider(provider) => {
            let form = &provider.rules.declared.tools;
            // Data sets in the default format also list bare functions.
            let is_bare = source.name() == DEFAULT_FORMAT && !definition.has_key("function");
            require(form.group_key.is_empty() && form.schema_path.len() == 1)?;
            require(form.kind.is_empty() || definition.has("type") || is_bare)?;
            let mut path = form.function_path.iter().filter(|_| !is_bare);
            let function = path.try_fold(definition, |outer, key| outer.required_child(key))?;
            // Without a schema, a definition that is not wrapped may be that of a built-in tool.
            require(!form.function_path.is_empty() || function.has_any_key(form.schema_path))?;
            (function, form.schema_path)
        }
    };
    let is_known = |key| is_among(key, NEUTRAL_KEYS) || is_among(key, schema_keys);
    require(function.members().all(|(key, it)| is_known(key) || it.kind() == Type::Null))?;
    Ok(Tool {
        name: function.nonempty_string("name")?.ok_or(Declined)?,
        description: function.string("description")?.unwrap_or_default(),
        schema: schema_keys.iter().find_map(|key| function.get(key)),
        is_strict: function.get("strict").is_some_and(|strict| strict.json().0 == b"true"),
    })
}

/// Whether the list of definitions, or the first of them, is JSON text.
pub fn is_text(definitions: MaybeJson<'_>) -> bool {
    definitions.0.is_some_and(|json| json.0.starts_with(b"\"") || json.0.starts_with(b"[\""))
}

/// The definitions that are JSON text as an array of objects.
pub fn decoded<'a>(definitions: Json<'a>, arena: &'a Arena) -> Read<Json<'a>> {
    let parsed = |json: Json<'a>| match MaybeJson::from(json).string() {
        Some(text) => json_in_text(text, arena)?.ok_or(Declined),
        None => Ok(json),
    };
    let list = MaybeJson::from(parsed(definitions)?).of_type(Type::Array).ok_or(Declined)?;
    let mut out = Buffer::with_capacity(list.0.len());
    for item in list.items() {
        out.push_all(&[
            b",",
            MaybeJson::from(parsed(item)?).of_type(Type::Object).ok_or(Declined)?.0,
        ]);
    }
    enclose(0, *b"[]", &mut out);
    Ok(Json(arena.copy(&out)))
}
