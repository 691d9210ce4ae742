//! Translates the tools' definitions in a row, if they are functions whose schemas need no change.
//!
//! Python counterparts: `formats/tool_definitions.py` and `formats/shared/tools.py`.

use crate::declarations::rows::RowRules;
use crate::formats::common::values::{MaybeJson, Text, json_in_text};
use crate::formats::read::nodes::{Declined, Node, Read, is_truthy, listed, require};
use crate::json::tape::{Tape, Value};
use crate::json::text::JsonStr;
use crate::json::{Json, Type, enclose, push_member};
use crate::memory::{Arena, Buffer};
use crate::message::vocabulary::is_among;

pub const DATA_SET_SCHEMA_KEYS: &[&str] = &["parameters", "input_schema", "inputSchema"];
/// These change neither what the model reads nor what it may do, or else are read.
const NEUTRAL_KEYS: &[&str] =
    &["type", "name", "description", "strict", "cache_control", "eager_input_streaming"];

/// How a format lists its tools under `tools`.
pub struct ToolForm {
    pub format: &'static str,
    /// The first of these that a function has holds its schema.
    pub schema_keys: &'static [&'static str],
    /// Whether a definition is its function, and is known as one by its schema.
    pub is_bare: bool,
    pub keeps_strict: bool,
    /// Appends the value of `tools` to an empty buffer.
    pub write: fn(&[Tool<'_>], &mut Buffer) -> Read<()>,
}

pub struct Tool<'t> {
    pub name: Text<'t>,
    pub description: Text<'t>,
    pub schema: Option<Value<'t>>,
    pub is_strict: bool,
}

impl Tool<'_> {
    /// Append an object of the members that are set. An empty schema gives way to `default`.
    pub fn push(&self, schema_key: &str, default: Option<Json<'_>>, out: &mut Buffer) {
        out.push_all(&[br#"{"name":""#, self.name, b"\""]);
        if !self.description.is_empty() {
            out.push_all(&[br#","description":""#, self.description, b"\""]);
        }
        if self.is_strict {
            push_member("strict", b"true", out);
        }
        let schema = self.schema.filter(|schema| default.is_none() || is_truthy(*schema));
        schema
            .map(Value::json)
            .or(default)
            .inspect(|schema| push_member(schema_key, schema.0, out));
        out.push(b'}');
    }

    /// Decline a tool whose schema the provider would not take as it is.
    pub fn require_fit(&self, provider: &str) -> Read<()> {
        let rules = RowRules::of(provider.as_bytes()).ok_or(Declined)?;
        require(!self.is_strict)?;
        let Some(schema) = self.schema else { return Ok(()) };
        let top = Node::of(schema)?;
        require(top.is("type", "object") && !top.has_key("$ref"))?;
        require(!top.has_any_key(rules.refused_at_top))?;
        if let Some(limits) = rules.argument_names {
            let mut arguments = top.member("properties").into_iter().flat_map(Value::members);
            require(arguments.all(|(name, _)| !name.is_empty() && limits.allows(name)))?;
        }
        require(!rules.needs_members || (top.has_key("properties") && has_members(schema)))
    }
}

/// Whether each object in the schema has `properties`, and each array `items`.
fn has_members(schema: Value<'_>) -> bool {
    let is_complete = |kind: Value| match kind.as_string().map(JsonStr::bytes) {
        Some(b"array") => schema.member("items").is_some(),
        Some(b"object") => {
            schema.member("properties").is_some()
                || schema.member("additionalProperties").is_some_and(is_truthy)
        }
        _ => true,
    };
    schema.members().all(|(key, held)| match key {
        b"type" => listed(held).all(is_complete),
        b"properties" | b"$defs" | b"definitions" | b"patternProperties" => {
            held.members().map(|(_, inner)| inner).chain(held.items()).all(has_members)
        }
        b"allOf" | b"anyOf" | b"oneOf" | b"items" | b"prefixItems" | b"additionalProperties" => {
            listed(held).all(has_members)
        }
        _ => true,
    })
}

impl ToolForm {
    pub const DEFAULT: Self = Self {
        format: "",
        schema_keys: &["parameters"],
        is_bare: false,
        keeps_strict: false,
        write: |_, _| Err(Declined),
    };

    /// An array of definitions as `target` lists them, and how many of them are no longer strict.
    pub fn translate<'a>(
        &self,
        definitions: Json<'_>,
        target: &Self,
        arena: &'a Arena,
    ) -> Read<(Json<'a>, usize)> {
        let tape = Tape::read(definitions.0)?;
        let tools = tape.root().items().map(|item| self.read(Node::of(item)?));
        let tools = tools.collect::<Read<Buffer<_>>>()?;
        require(!tools.is_empty())?;
        let (written, outcome) = arena.alloc_with(|out| (target.write)(&tools, out));
        let relaxed = tools.iter().filter(|tool| tool.is_strict && !target.keeps_strict);
        outcome.map(|()| (Json(written), relaxed.count()))
    }

    fn read<'t>(&self, definition: Node<'t>) -> Read<Tool<'t>> {
        require(!definition.has("type") || definition.is("type", "function"))?;
        let inner = definition.member("function").filter(|_| !self.is_bare);
        let function = inner.map_or(Ok(definition), Node::of)?;
        require(!self.is_bare || function.has_any_key(self.schema_keys))?;
        let is_known = |key| is_among(key, NEUTRAL_KEYS) || is_among(key, self.schema_keys);
        require(function.members().all(|(key, it)| is_known(key) || it.kind() == Type::Null))?;
        Ok(Tool {
            name: function.text("name").filter(|name| !name.is_empty()).ok_or(Declined)?,
            description: function.text("description").unwrap_or_default(),
            schema: self.schema_keys.iter().find_map(|key| function.get(key)),
            is_strict: function.get("strict").is_some_and(|strict| strict.json().0 == b"true"),
        })
    }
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
