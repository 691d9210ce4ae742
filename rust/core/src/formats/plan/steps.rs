//! `make_plan` runs the steps of planning in order. Python counterpart:
//! `formats/providers/shared/plan.py`.

use super::names::RenamedTools;
use super::options::Options;
use super::parameters::Parameters;
use super::report::Report;
use super::rules::Rules;
use super::state::{Plan, retain};
use crate::declarations::servers::Thinking;
use crate::formats::turns::from_messages::{History, turns_of};
use crate::formats::turns::sources::Source;
use crate::memory::{Arena, Buffer};
use crate::message::views::View;

pub fn make_plan<'a>(
    messages: &[View<'a>],
    rules: &'static Rules,
    sources: &'static [Source],
    options: &Options<'a>,
    parameters: &Parameters<'a>,
    arena: &'a Arena,
) -> Plan<'a> {
    let Options { server, is_request, files, .. } = *options;
    let History { mut turns, parts, plain_runs, has_tools } =
        turns_of(messages, rules.declared.name, sources, arena);
    let mut plan = Plan {
        parts,
        system: Buffer::new(),
        turns: Buffer::new(),
        plain_runs,
        renamed_tools: RenamedTools::default(),
        has_long_mark: false,
        report: Report::new(rules.declared.name, options.reports_losses),
        arena,
        rules,
        server,
        is_request,
        files,
        has_tools,
    };
    let has_marks =
        rules.declared.cache.is_some_and(|cache| plan.lift_cache_marks(&mut turns, cache));
    retain(&mut turns, |turn| {
        let was_empty = turn.parts.is_empty();
        turn.parts = plan.supported_parts(turn.parts, turn.role);
        let stays = was_empty || !turn.parts.is_empty();
        if stays {
            plan.fit_speaker(turn);
        }
        stays
    });
    if server.thinking != Thinking::AsGiven {
        plan.fit_thinking(&mut turns);
    }
    let turns = plan.placed(turns);
    if plan.has_tools {
        plan.assign_ids(&turns);
    }
    plan.lay_out(turns);
    plan.fit_calls(parameters);
    if let Some(cache) = rules.declared.cache.filter(|_| has_marks || parameters.adds_cache_marks) {
        plan.limit_cache_marks(parameters, cache);
    }
    plan
}
