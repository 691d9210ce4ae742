//! Translates the definitions of plain functions between the providers' formats.
//!
//! A plain function has a name, a schema that the target takes unchanged, and perhaps a description.
//! Anything else is declined, and left to the Python counterpart: `codec/tool_specs.py`.

use super::table::PROVIDERS;
use crate::declarations::fields::{Declaration, ToolForm};
use crate::json::keys::any_repeated;
use crate::json::tape::Value;
use crate::json::text::JsonStr;
use crate::json::{Type, enclose};
use crate::memory::Buffer;
use crate::message::vocabulary::is_among;

/// Deeper definitions are declined, so that a list of them fits into any request.
pub const MAX_TOOLS_DEPTH: usize = 64;
/// The keywords of JSON Schema that map names to schemas.
const SCHEMA_MAPS: &[&str] = &["properties", "$defs", "definitions", "patternProperties"];
/// Those that hold a schema, or a list of them.
const SCHEMA_HOLDERS: &[&str] =
    &["allOf", "anyOf", "oneOf", "items", "prefixItems", "additionalProperties"];

#[derive(Clone, Copy)]
pub struct Function<'t> {
    pub name: JsonStr<'t>,
    description: Option<JsonStr<'t>>,
    schema: Value<'t>,
    /// Its definition, if that is in the target's format and so stays as it is.
    own_definition: Option<Value<'t>>,
}

impl<'t> Function<'t> {
    /// `None` unless the target takes the schema unchanged.
    pub fn for_target(
        name: JsonStr<'t>,
        description: JsonStr<'t>,
        schema: Value<'t>,
        target: &Declaration,
    ) -> Option<Self> {
        let description = Some(description).filter(|text| !text.bytes().is_empty());
        let fits =
            !schema.nests_deeper_than(MAX_TOOLS_DEPTH) && needs_no_change(schema, &target.tools);
        fits.then_some(Self { name, description, schema, own_definition: None })
    }
}

/// The functions of a list of definitions, if all are plain and no name is repeated.
///
/// With a `source`, the definitions must be in its format.
pub fn read_all<'t>(
    list: Value<'t>,
    source: Option<&Declaration>,
    target: &Declaration,
) -> Option<Buffer<Function<'t>>> {
    let mut functions = Buffer::with_capacity(32);
    list.items().try_for_each(|definition| read(definition, source, target, &mut functions))?;
    (!functions.is_empty() && !any_repeated(&functions, |it| it.name.bytes())).then_some(functions)
}

/// Append the functions of one definition. If it declines, it may have appended some.
pub fn read<'t>(
    definition: Value<'t>,
    source: Option<&Declaration>,
    target: &Declaration,
    out: &mut Buffer<Function<'t>>,
) -> Option<()> {
    (!definition.nests_deeper_than(MAX_TOOLS_DEPTH)).then_some(())?;
    let start = out.len();
    let mut read_as = |form: &ToolForm, is_own| {
        out.truncate(start);
        if form.group_key.is_empty() {
            return function_in(definition, form, is_own).map(|function| out.push(function));
        }
        let group = only_member(definition, form.group_key)?;
        group.items().try_for_each(|it| function_in(it, form, is_own).map(|it| out.push(it)))?;
        (out.len() > start).then_some(())
    };
    let mut read_from = |source: &Declaration| read_as(&source.tools, source.name == target.name);
    match source {
        Some(source) => read_from(source),
        None => PROVIDERS
            .iter()
            .find_map(|provider| read_from(&provider.rules.declared))
            .or_else(|| read_as(&ToolForm::DEFAULT, false)),
    }?;
    out[start..]
        .iter()
        .all(|function| needs_no_change(function.schema, &target.tools))
        .then_some(())
}

#[inline(always)]
fn only_member<'t>(object: Value<'t>, key: &str) -> Option<Value<'t>> {
    let mut members = object.members();
    let (name, value) = members.next()?;
    (name == key.as_bytes() && members.next().is_none()).then_some(value)
}

#[inline]
fn function_in<'t>(definition: Value<'t>, form: &ToolForm, is_own: bool) -> Option<Function<'t>> {
    let (mut name, mut description, mut schema) = (None, None, None);
    let mut has_type = form.kind.is_empty();
    let mut is_the_type = |key: &[u8], value: Value| {
        let is_it = key == b"type" && !form.kind.is_empty();
        let is_it = is_it && value.as_string().is_some_and(|it| it.bytes() == form.kind.as_bytes());
        has_type |= is_it;
        is_it
    };
    let mut function = definition;
    if let [function_key] = form.function_path {
        let mut others = definition.members().filter(|(key, value)| !is_the_type(key, *value));
        function = others.next().filter(|(key, _)| *key == function_key.as_bytes())?.1;
        others.next().is_none().then_some(())?;
    }
    let (schema_key, inner_keys) = form.schema_path.split_first()?;
    for (key, value) in function.members() {
        match key {
            b"name" => name = value.as_string().filter(|name| !name.bytes().is_empty()),
            b"description" if value.kind() == Type::Null => {}
            b"description" => description = Some(value.as_string()?),
            b"strict" if matches!(value.json().0, b"false" | b"null") => {}
            b"cache_control" => {}
            _ if key == schema_key.as_bytes() => schema = Some(value),
            _ if form.function_path.is_empty() && is_the_type(key, value) => {}
            _ => return None,
        }
    }
    has_type.then_some(Function {
        name: name?,
        description: description.filter(|text| !text.bytes().is_empty()),
        schema: inner_keys.iter().try_fold(schema?, |outer, key| only_member(outer, key))?,
        own_definition: is_own.then_some(definition),
    })
}

/// Python counterpart: `formats/providers/shared/tool_schemas.py`, which makes the changes.
fn needs_no_change(schema: Value<'_>, form: &ToolForm) -> bool {
    let (mut is_object, mut properties) = (false, None);
    for (key, value) in schema.members() {
        match key {
            b"type" => is_object = value.as_string().is_some_and(|kind| kind.bytes() == b"object"),
            b"properties" => properties = Some(value),
            _ if key == b"$ref" || is_among(key, form.refused_at_top) => return false,
            _ => {}
        }
    }
    let mut names = properties.into_iter().flat_map(Value::members).map(|(name, _)| name);
    is_object
        && form
            .argument_names
            .is_none_or(|it| names.all(|name| !name.is_empty() && it.allows(name)))
        && (!form.needs_members || (properties.is_some() && has_members(schema)))
}

/// Whether every array in the schema states its items, and every object its properties.
fn has_members(schema: Value<'_>) -> bool {
    let (mut lacks_items, mut lacks_properties) = (false, false);
    for (key, value) in schema.members() {
        if key == b"type" {
            let mut note = |kind: Value| match kind.as_string().map(JsonStr::bytes) {
                Some(b"array") => lacks_items = true,
                Some(b"object") => lacks_properties = true,
                _ => {}
            };
            if value.kind() == Type::Array { value.items().for_each(note) } else { note(value) }
        } else if !matches!(value.kind(), Type::Object | Type::Array) {
        } else if is_among(key, SCHEMA_MAPS) {
            if !value.members().all(|(_, inner)| has_members(inner)) {
                return false;
            }
        } else if is_among(key, SCHEMA_HOLDERS) && !value.items().chain([value]).all(has_members) {
            return false;
        }
    }
    let is_mapping = || {
        let allows_keys = |it: Value| it.json().0 == b"true" || it.members().next().is_some();
        schema.member("additionalProperties").is_some_and(allows_keys)
    };
    !(lacks_items && schema.member("items").is_none()
        || lacks_properties && schema.member("properties").is_none() && !is_mapping())
}

/// Append the target's list of these functions.
pub fn write_list(functions: &[Function<'_>], target: &Declaration, out: &mut Buffer) {
    let form = &target.tools;
    let is_grouped = !form.group_key.is_empty();
    if is_grouped {
        out.push_all(&[b"[{\"", form.group_key.as_bytes(), b"\":"]);
    }
    let start = out.len();
    for function in functions {
        out.push(b',');
        match function.own_definition {
            Some(definition) => definition.write(out),
            None => write_definition(function, form, out),
        }
    }
    enclose(start, *b"[]", out);
    if is_grouped {
        out.extend_from_slice(b"}]");
    }
}

fn write_definition(function: &Function<'_>, form: &ToolForm, out: &mut Buffer) {
    out.push(b'{');
    if !form.kind.is_empty() {
        out.push_all(&[b"\"type\":\"", form.kind.as_bytes(), b"\","]);
    }
    for key in form.function_path {
        out.push_all(&[b"\"", key.as_bytes(), b"\":{"]);
    }
    out.push_all(&[b"\"name\":\"", function.name.bytes(), b"\""]);
    if let Some(description) = function.description {
        out.push_all(&[b",\"description\":\"", description.bytes(), b"\""]);
    }
    for (depth, key) in form.schema_path.iter().enumerate() {
        out.push_all(&[if depth == 0 { b",\"" } else { b"{\"" }, key.as_bytes(), b"\":"]);
    }
    function.schema.write(out);
    out.extend(form.schema_path.iter().skip(1).map(|_| b'}'));
    if form.states_strict {
        out.extend_from_slice(b",\"strict\":false");
    }
    out.extend(std::iter::repeat_n(b'}', 1 + form.function_path.len()));
}
