//! Leaves the ids and times that an application put on its messages out of a request, since
//! providers refuse keys that they do not know.

use super::state::Plan;
use crate::formats::common::values::MaybeJson;
use crate::formats::turns::turn::Turn;

const ID_AND_TIMES: [&str; 6] =
    ["id", "timestamp", "created_at", "createdAt", "updated_at", "updatedAt"];

impl<'a> Plan<'a> {
    pub(super) fn drop_bookkeeping(&mut self, turns: &mut [Turn<'a>]) {
        let (prefixes, arena) = (self.rules.declared.item_ids, self.arena);
        let sent = |members: MaybeJson<'a>| {
            let is_providers = |prefix: &&str| {
                members.get("id").string().is_some_and(|id| id.starts_with(prefix.as_bytes()))
            };
            members.without(&ID_AND_TIMES[usize::from(prefixes.iter().any(is_providers))..], arena)
        };
        for turn in turns {
            if turn.extra.0.is_some() {
                turn.extra = sent(turn.extra).object();
            }
            let mut rest = turn.parts;
            while let Some(id) = self.parts.shift(&mut rest) {
                let part = &mut self.parts[id];
                if !part.is_native {
                    continue;
                }
                // These hold the keys of a message or an item of their own.
                if part.is_call() || part.is_result() {
                    part.extra = sent(part.extra).object();
                } else if !prefixes.is_empty() {
                    let item = part.hints.get("item").object();
                    if let Some(kept) = sent(item).0.filter(|kept| Some(*kept) != item.0) {
                        part.hints = part.hints.with("item", kept, arena);
                    }
                }
            }
        }
    }
}
