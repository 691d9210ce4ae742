//! The `Plan`: a history in the shape that one provider accepts. Each step of planning is a method
//! that changes it, and a writer serializes the result.

use super::names::RenamedTools;
use super::options::File;
use super::report::Report;
use super::rules::Rules;
use crate::declarations::servers::Server;
use crate::formats::common::values::Text;
use crate::formats::turns::part_pool::PartPool;
use crate::formats::turns::turn::{PartId, Turn};
use crate::memory::{Arena, Buffer};
use crate::message::views::View;

#[allow(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub struct Plan<'a> {
    pub parts: PartPool<'a>,
    /// The turns that form the system prompt, if the provider takes that separately.
    pub system: Buffer<Turn<'a>>,
    pub turns: Buffer<Turn<'a>>,
    pub messages: &'a [View<'a>],
    /// The tools' names that had to change.
    pub renamed_tools: RenamedTools<'a>,
    pub has_long_mark: bool,
    /// Whether the request's own cache mark must lose its `ttl`.
    pub shortens_last_mark: bool,
    pub report: Report<'a>,
    pub arena: &'a Arena,
    pub rules: &'static Rules,
    pub server: &'static Server,
    pub(super) is_request: bool,
    pub(super) files: &'a [(Text<'a>, File<'a>)],
    /// Without any call or result, several steps have nothing to do.
    pub has_tools: bool,
}

/// Keep the turns for which `keeps` is true. It may change them too.
#[inline(always)]
pub fn retain<'a>(turns: &mut Buffer<Turn<'a>>, mut keeps: impl FnMut(&mut Turn<'a>) -> bool) {
    let mut kept = 0;
    for at in 0..turns.len() {
        if keeps(&mut turns[at]) {
            if kept < at {
                turns[kept] = turns[at];
            }
            kept += 1;
        }
    }
    turns.truncate(kept);
}

impl Plan<'_> {
    /// The parts of the system prompt, and then of the turns.
    pub fn all_parts(&self) -> impl Iterator<Item = PartId> {
        self.system.iter().chain(&*self.turns).flat_map(|turn| self.parts.ids(turn.parts))
    }
}
