//! Makes the tool names and arguments in calls and results acceptable to the provider.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::names::RenamedTools;
use super::parameters::Parameters;
use super::state::Plan;
use super::tool_payloads::UNNAMED;
use crate::formats::common::values::{build_json, joined, object};
use crate::formats::turns::turn::{Body, PartId, PartList};
use crate::json::{Json, Type, enclose};
use crate::memory::{Arena, Buffer};

impl<'a> Plan<'a> {
    pub(super) fn fit_calls(&mut self, parameters: &Parameters<'a>) {
        let is_tool = |id: &PartId| matches!(self.parts[*id].body, Body::Call(_) | Body::Result(_));
        let tools: Buffer<_> =
            if self.has_tools { self.all_parts().filter(is_tool).collect() } else { Buffer::new() };
        if let Some(name_rules) = self.rules.declared.tool_names {
            let names = tools.iter().map(|id| match &self.parts[*id].body {
                Body::Call(call) => call.name,
                Body::Result(result) => self.parts.name_of(result),
                _ => b"",
            });
            let names = names.map(|name| if name.is_empty() { UNNAMED } else { name });
            self.renamed_tools = RenamedTools::of(
                parameters.has_legal_names,
                || parameters.tool_names(),
                &names,
                name_rules,
                self.arena,
            );
        }
        for id in tools {
            let index = self.parts[id].index;
            match &mut self.parts[id].body {
                Body::Result(result) if !self.server.has_result_names => result.name = b"",
                Body::Result(result) => {
                    result.name = self.renamed_tools.get(result.name).unwrap_or(result.name);
                }
                Body::Call(call) => {
                    if let Some(name) = self.renamed_tools.get(call.name) {
                        call.name = name;
                        self.report.lose("such a tool name: respelled", index);
                    }
                    if let (Err(text), false) =
                        (call.arguments, self.rules.declared.has_text_arguments)
                    {
                        self.report.lose("invalid arguments: sent under INVALID_JSON", index);
                        call.arguments =
                            Ok(Json(joined(&[b"{\"INVALID_JSON\":\"", text, b"\"}"], self.arena)));
                    }
                }
                _ => {}
            }
            if self.rules.declared.refuses_empty_keys {
                self.fit_empty_keys(id);
            }
        }
    }

    /// Leave arguments named `""` out of a call, and make text of a result that has such a key.
    fn fit_empty_keys(&mut self, id: PartId) {
        let changed = |json: Json<'a>| {
            EMPTY_KEY.find(json.0)?;
            Some(without_empty_keys(json, self.arena)).filter(|kept| *kept != json)
        };
        match self.parts[id].body {
            Body::Call(mut call) => {
                let Some(kept) = call.arguments.ok().and_then(changed) else { return };
                call.arguments = Ok(kept);
                self.parts[id].body = Body::Call(call);
                self.report.lose("an argument with an empty name", self.parts[id].index);
            }
            Body::Result(mut result) if result.value.and_then(changed).is_some() => {
                (result.content, result.value) = (PartList::EMPTY, None);
                for part in self.result_parts(&self.parts[id], false) {
                    self.parts.add(&mut result.content, part);
                }
                self.parts[id].body = Body::Result(result);
            }
            _ => {}
        }
    }
}

static EMPTY_KEY: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"\":"));

fn without_empty_keys<'a>(json: Json<'a>, arena: &'a Arena) -> Json<'a> {
    match json.kind() {
        Type::Array => {
            let items: Buffer<_> = json.items().map(|it| without_empty_keys(it, arena)).collect();
            build_json(arena, |out| {
                items.iter().for_each(|item| out.push_all(&[b",", item.0]));
                enclose(0, *b"[]", out);
            })
        }
        Type::Object => {
            let named = json.members().filter(|(key, _)| !key.is_empty());
            let kept: Buffer<_> =
                named.map(|(key, it)| (key, without_empty_keys(it, arena))).collect();
            object(kept.into_iter(), arena)
        }
        _ => json,
    }
}
