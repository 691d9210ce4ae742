//! The plan: a history as one provider accepts it. Every writer only spells this.
//!
//! `make_plan` is the whole of it, step by step. What a step leaves out or changes is reported.

use super::names::RenamedTools;
use super::options::File;
use super::report::Report;
use super::rules::Rules;
use super::servers::Server;
use crate::formats::common::values::Text;
use crate::formats::turns::part_pool::PartPool;
use crate::formats::turns::plain_runs::PlainRuns;
use crate::formats::turns::turn::{PartId, Turn};
use crate::memory::{Arena, Buffer};

pub struct Plan<'a> {
    pub parts: PartPool<'a>,
    /// What is hoisted out of the turns, into the system prompt.
    pub system: Buffer<Turn<'a>>,
    pub turns: Buffer<Turn<'a>>,
    pub plain_runs: PlainRuns<'a>,
    /// The tools' names that had to change.
    pub renamed_tools: RenamedTools<'a>,
    pub has_long_mark: bool,
    pub report: Report<'a>,
    pub arena: &'a Arena,
    pub rules: &'static Rules,
    pub server: &'static Server,
    pub(super) is_request: bool,
    pub(super) files: &'a [(Text<'a>, File<'a>)],
    /// Without any call or result, several steps have nothing to do.
    pub(super) has_tools: bool,
}

/// Keep the turns that `keeps` does, as it changes them.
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
    /// The pieces of the system prompt, and then of the turns.
    pub fn all_parts(&self) -> impl Iterator<Item = PartId> {
        self.system.iter().chain(&*self.turns).flat_map(|turn| self.parts.ids(turn.parts))
    }
}
