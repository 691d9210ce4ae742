//! The request parameters: the keys other than the history, such as `model` and `tools`.
//!
//! They are copied to the output unchanged, with few exceptions. A tool that the plan renames is
//! renamed in its definition too, and the last tool may get a cache mark. In turn, the plan must
//! know the tools' names and how many cache marks the parameters use.

use crate::declarations::NAME_HOLDERS;
use crate::declarations::fields::Cache;
use crate::message::vocabulary::is_among;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::cache_control::{ONE_HOUR, is_long, new_mark};
use super::options::Options;
use super::report::Location;
use super::rules::Rules;
use super::state::Plan;
use crate::formats::common::values::{
    MaybeJson, Text, build_json, json_without_lone_surrogates, object, quoted,
};
use crate::json::{Json, Type, enclose, leading_string};
use crate::memory::{Arena, Buffer};

// Tool schemas are long. A search for these strings spares most requests a walk through them.
static NAME: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"name\":\""));
static CACHE: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"cache"));

#[allow(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub struct Parameters<'a> {
    body: MaybeJson<'a>,
    arena: &'a Arena,
    /// Whether every `name` in the parameters is known to be a legal tool name.
    pub has_legal_names: bool,
    /// How many of the request's four cache marks the parameters use, or will use.
    pub cache_marks: usize,
    /// Whether a five-minute mark comes before the messages.
    pub has_short_mark: bool,
    /// Whether the request has a one-hour mark of its own, which applies to its last block.
    pub ends_in_long_mark: bool,
    pub adds_cache_marks: bool,
    will_mark_tools: bool,
}

impl<'a> Parameters<'a> {
    pub fn of(rules: &Rules, options: &Options<'a>, arena: &'a Arena) -> Self {
        let body = MaybeJson(
            options.parameters.object().0.map(|json| json_without_lone_surrogates(json, arena)),
        );
        let bytes = body.0.map_or(&b""[..], |json| json.0);
        let mut names = NAME
            .find_iter(bytes)
            .map(|at| leading_string(&bytes[at + NAME.needle().len() - 1..]).bytes());
        let has_legal_names = rules
            .declared
            .tool_names
            .is_none_or(|name_rules| names.all(|name| name_rules.allows(name)));
        let adds_cache_marks = options.adds_cache_marks;
        let mut parameters = Self {
            body,
            arena,
            has_legal_names,
            cache_marks: 0,
            has_short_mark: false,
            ends_in_long_mark: false,
            adds_cache_marks,
            will_mark_tools: false,
        };
        if let Some(Cache { key, .. }) =
            rules.declared.cache.filter(|_| adds_cache_marks || CACHE.find(bytes).is_some())
        {
            let tools = tools_in(body, rules);
            for mark in
                tools.objects().map(|tool| tool.get(key).object()).filter(|mark| mark.0.is_some())
            {
                parameters.cache_marks += 1;
                parameters.has_short_mark |= !is_long(mark);
            }
            parameters.ends_in_long_mark = is_long(body.get("cache_control"));
            parameters.will_mark_tools = adds_cache_marks
                && last_markable(tools).is_some_and(|tool| !MaybeJson::from(tool).has_truthy(key));
            parameters.cache_marks += usize::from(body.has_truthy("cache_control"))
                + usize::from(parameters.will_mark_tools);
        }
        parameters
    }

    pub fn has_tools(&self, rules: &Rules) -> bool {
        self.body.0.is_some_and(|body| body.starts_with_at(rules.declared.tools_path, b"[{"))
            || tools_in(self.body, rules).objects().next().is_some()
    }

    pub fn tool_names(&self) -> Buffer<Text<'a>> {
        let mut names = Buffer::new();
        let mut gather = |name| {
            names.push(name);
            None
        };
        self.body.0.map(|body| self.with_renamed_tools(body, false, &mut gather));
        names
    }

    /// The parameters to send with `plan`: its tools are renamed, and the last is marked if needed.
    pub fn updated_for(&self, plan: &mut Plan<'a>) -> MaybeJson<'a> {
        let (arena, mut body) = (self.arena, self.body);
        if let Some(json) = body.0.filter(|_| !plan.renamed_tools.is_empty()) {
            let mut rename = |name| {
                let new_name = plan.renamed_tools.get(name)?;
                plan.report.lose_at("such a tool name: respelled", "", Location::Path("$.tools"));
                Some(new_name)
            };
            body = self.with_renamed_tools(json, false, &mut rename).into();
            body = with_items(body, plan.rules.declared.allowed_names, arena, &mut |item, out| {
                let new_name =
                    MaybeJson::from(item).string().and_then(|name| plan.renamed_tools.get(name));
                out.extend_from_slice(new_name.map_or(item, |name| quoted(name, arena)).0);
            });
        }
        if plan.shortens_last_mark
            && let Some(mark) = body.get("cache_control").without(&["ttl"], arena).0
        {
            body = body.with("cache_control", mark, arena);
        }
        let Some(cache) = plan.rules.declared.cache.filter(|_| self.will_mark_tools) else {
            return body;
        };
        let mark =
            new_mark(cache, plan.has_long_mark.then_some(ONE_HOUR), arena).0.unwrap_or(Json(b"{}"));
        let last = last_markable(tools_in(body, plan.rules));
        with_items(body, plan.rules.declared.tools_path, arena, &mut |item, out| match last {
            Some(last) if !std::ptr::eq(last.0, item.0) => out.extend_from_slice(item.0),
            _ if cache.is_block => {
                out.push_all(&[item.0, b",{\"", cache.key.as_bytes(), b"\":", mark.0, b"}"]);
            }
            _ => out.extend_from_slice(
                MaybeJson::from(item).with(cache.key, mark, arena).0.unwrap_or(item).0,
            ),
        })
    }

    /// A copy of `json` with `rename` applied to each tool's name. A `name` counts only
    /// `in_container`, that is under one of `NAME_HOLDERS`.
    fn with_renamed_tools(
        &self,
        json: Json<'a>,
        in_container: bool,
        rename: &mut impl FnMut(Text<'a>) -> Option<Text<'a>>,
    ) -> Json<'a> {
        match json.kind() {
            Type::Array => {
                let items: Buffer<_> = json
                    .items()
                    .map(|item| self.with_renamed_tools(item, in_container, rename))
                    .collect();
                build_json(self.arena, |out| {
                    items.iter().for_each(|item| out.push_all(&[b",", item.0]));
                    enclose(0, *b"[]", out);
                })
            }
            Type::Object => {
                let members =
                    json.members().map(|(key, value)| match MaybeJson::from(value).string() {
                        Some(name) if in_container && key == b"name" => {
                            (key, rename(name).map_or(value, |name| quoted(name, self.arena)))
                        }
                        _ if is_among(key, NAME_HOLDERS) => {
                            (key, self.with_renamed_tools(value, true, rename))
                        }
                        _ => (key, value),
                    });
                object(members.collect::<Buffer<_>>().into_iter(), self.arena)
            }
            _ => json,
        }
    }
}

fn tools_in<'a>(body: MaybeJson<'a>, rules: &Rules) -> MaybeJson<'a> {
    rules.declared.tools_path.iter().fold(body, |object, key| object.get(key))
}

/// A tool that is loaded only when it is searched for is no part of the cached prefix.
fn last_markable(tools: MaybeJson<'_>) -> Option<Json<'_>> {
    tools.objects().filter(|tool| !tool.has_truthy("defer_loading")).last()?.0
}

/// A copy of `container` in which `write` has rewritten each item of the array at `path`.
fn with_items<'a>(
    container: MaybeJson<'a>,
    path: &[&'a str],
    arena: &'a Arena,
    write: &mut impl FnMut(Json<'a>, &mut Buffer),
) -> MaybeJson<'a> {
    if let [key, rest @ ..] = path {
        let inner = with_items(container.get(key), rest, arena, write);
        return inner.0.map_or(container, |inner| container.with(key, inner, arena));
    }
    let Some(array) = container.of_type(Type::Array) else { return container };
    let mut out = Buffer::new();
    for item in array.items() {
        out.push(b',');
        write(item, &mut out);
    }
    enclose(0, *b"[]", &mut out);
    Json(arena.copy(&out)).into()
}
