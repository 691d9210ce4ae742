//! Tells of calls and results in words, where a request that defines no tools may not have them.
//!
//! Made-up definitions would pass too, but the model could then call tools that nobody runs.

use super::state::Plan;
use super::tool_payloads::or_unnamed;
use crate::declarations::{BUILT_INS, declared_for};
use crate::formats::common::values::{Text, escaped, joined};
use crate::formats::turns::turn::{Body, PartList, Role, Turn, TurnPart};

impl<'a> Plan<'a> {
    pub(super) fn calls_as_text(&mut self, turns: &mut [Turn<'a>]) {
        for turn in turns {
            let mut rest = std::mem::replace(&mut turn.parts, PartList::EMPTY);
            while let Some(id) = self.parts.shift(&mut rest) {
                let Some(words) = self.in_words(&self.parts[id]) else {
                    self.parts.append(&mut turn.parts, id);
                    continue;
                };
                let part = self.parts[id];
                self.report
                    .lose("calls and results in a request without tools: sent as text", part.index);
                let text = |text| TurnPart::new(Body::Text(text), part.index);
                self.parts.add(&mut turn.parts, text(words));
                for item in self.result_parts(&part, true) {
                    // Any hints were for a block inside a result.
                    self.parts.add(&mut turn.parts, item.text().map_or(item, text));
                }
                self.parts[turn.parts.last].cache_mark = part.cache_mark;
            }
            if turn.role == Role::Tool {
                turn.role = Role::User;
            }
        }
        self.has_tools = false;
    }

    fn in_words(&self, part: &TurnPart<'a>) -> Option<Text<'a>> {
        let arena = self.arena;
        match part.body {
            Body::Call(call) => {
                let arguments = call.arguments.map_or_else(|raw| raw, |it| escaped(it.0, arena));
                Some(joined(&[b"Called ", or_unnamed(call.name), b" with ", arguments], arena))
            }
            Body::Result(result) => {
                Some(joined(&[b"Result of ", or_unnamed(self.parts.name_of(&result)), b":"], arena))
            }
            Body::Raw { provider, data } => {
                let mut keys = declared_for(BUILT_INS, provider)?.iter().flat_map(|it| it.within);
                data.0.filter(|_| keys.any(|key| data.has(key))).map(|it| escaped(it.0, arena))
            }
            _ => None,
        }
    }
}
