//! Makes the tool names and arguments in calls and results acceptable to the provider.

use super::names::RenamedTools;
use super::parameters::Parameters;
use super::state::Plan;
use super::tool_payloads::UNNAMED;
use crate::formats::common::values::joined;
use crate::formats::turns::turn::{Body, PartId};
use crate::json::Json;
use crate::memory::Buffer;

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
        }
    }
}
