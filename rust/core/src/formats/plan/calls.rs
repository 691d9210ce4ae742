//! Makes the tool names and arguments in calls and results acceptable to the provider.

use super::names::Respellings;
use super::parameters::Surroundings;
use super::state::Plan;
use super::tool_payloads::UNNAMED;
use crate::formats::common::values::joined;
use crate::formats::turns::turn::{Body, PieceId};
use crate::json::Json;
use crate::memory::Buffer;

impl<'a> Plan<'a> {
    pub(super) fn settle_calls(&mut self, around: &Surroundings<'a>) {
        let is_tool =
            |id: &PieceId| matches!(self.pieces[*id].body, Body::Call(_) | Body::Result(_));
        let tools: Buffer<_> = if self.has_tools {
            self.all_pieces().filter(is_tool).collect()
        } else {
            Buffer::new()
        };
        if let Some(spelling) = self.rules.tool_names {
            let names = tools.iter().map(|id| match &self.pieces[*id].body {
                Body::Call(call) => call.name,
                Body::Result(answer) => self.pieces.name_of(answer),
                _ => b"",
            });
            let names = names.map(|name| if name.is_empty() { UNNAMED } else { name });
            self.respelled = Respellings::of(
                around.has_legal_names,
                || around.tool_names(),
                &names,
                spelling,
                self.arena,
            );
        }
        for id in tools {
            let index = self.pieces[id].index;
            match &mut self.pieces[id].body {
                Body::Result(answer) if !self.server.has_result_names => answer.name = b"",
                Body::Result(answer) => {
                    answer.name = self.respelled.get(answer.name).unwrap_or(answer.name);
                }
                Body::Call(call) => {
                    if let Some(name) = self.respelled.get(call.name) {
                        call.name = name;
                        self.report.lose("such a tool name: respelled", index);
                    }
                    if let (Err(text), false) = (call.arguments, self.rules.has_text_arguments) {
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
