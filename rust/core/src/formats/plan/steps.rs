//! `make_plan` runs the steps of planning in order. Python counterpart:
//! `formats/providers/shared/plan.py`.

use super::names::Respellings;
use super::options::Options;
use super::parameters::Surroundings;
use super::report::Report;
use super::rules::Rules;
use super::servers::Thinking;
use super::state::{Plan, retain};
use crate::formats::turns::from_messages::{History, turns_of};
use crate::memory::{Arena, Buffer};
use crate::message::views::View;

pub fn make_plan<'a>(
    messages: &[View<'a>],
    rules: &'static Rules,
    options: &Options<'a>,
    around: &Surroundings<'a>,
    arena: &'a Arena,
) -> Plan<'a> {
    let Options { server, is_whole, files, .. } = *options;
    let History { mut turns, pieces, dialogue, has_tools } = turns_of(messages, rules.name, arena);
    let mut plan = Plan {
        pieces,
        system: Buffer::new(),
        turns: Buffer::new(),
        dialogue,
        respelled: Respellings::default(),
        has_long_mark: false,
        report: Report::new(rules.name, options.notes_losses),
        arena,
        rules,
        server,
        is_whole,
        files,
        has_tools,
    };
    let has_marks = rules.cache_key.is_some() && plan.lift_cache_marks(&mut turns);
    retain(&mut turns, |turn| {
        let was_empty = turn.pieces.is_empty();
        turn.pieces = plan.fitted(turn.pieces, turn.role);
        let stays = was_empty || !turn.pieces.is_empty();
        if stays {
            plan.settle_speaker(turn);
        }
        stays
    });
    if server.thinking != Thinking::AsGiven {
        plan.settle_thinking(&mut turns);
    }
    let turns = plan.placed(turns);
    if plan.has_tools {
        plan.assign_ids(&turns);
    }
    plan.lay_out(turns);
    plan.settle_calls(around);
    if has_marks || around.adds_cache_marks {
        plan.limit_cache_marks(around);
    }
    plan
}
