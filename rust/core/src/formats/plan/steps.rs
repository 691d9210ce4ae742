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
use crate::formats::turns::turn::{Role, Turn, TurnPart};
use crate::memory::{Arena, Buffer};
use crate::message::views::View;

const LEFT_OUT: &str = "(content left out)";

pub fn make_plan<'a>(
    messages: &'a [View<'a>],
    rules: &'static Rules,
    sources: &'static [Source],
    options: &Options<'a>,
    parameters: &Parameters<'a>,
    arena: &'a Arena,
) -> Plan<'a> {
    let Options { server, is_request, is_sent, files, .. } = *options;
    let History { mut turns, parts, has_tools } =
        turns_of(messages, &rules.declared, sources, rules.adopt_signatures, arena);
    let mut plan = Plan {
        parts,
        system: Buffer::new(),
        turns: Buffer::new(),
        messages,
        renamed_tools: RenamedTools::default(),
        has_long_mark: false,
        shortens_last_mark: false,
        report: Report::new(rules.declared.name, options.reports_losses),
        arena,
        rules,
        server,
        is_request,
        files,
        has_tools,
    };
    let had_turns = !turns.is_empty();
    if is_sent {
        plan.drop_bookkeeping(&mut turns);
    }
    let has_marks =
        rules.declared.cache.is_some_and(|cache| plan.lift_cache_marks(&mut turns, cache));
    retain(&mut turns, |turn| {
        let was_empty = turn.parts.is_empty();
        // A user's turn stays, or the model would take the reply before it for one to continue.
        let must_stay = turn.role == Role::User
            && plan.parts.any(turn.parts, |part: &TurnPart| part.text().is_none());
        turn.parts = plan.supported_parts(turn.parts, turn.role);
        if must_stay && turn.parts.is_empty() {
            turn.parts = plan.parts.single_text(LEFT_OUT, turn.index);
        }
        let stays = was_empty || !turn.parts.is_empty();
        if stays {
            plan.fit_speaker(turn);
        }
        stays
    });
    if is_sent && had_turns && turns.is_empty() {
        turns.push(Turn::new(Role::User, plan.parts.single_text(LEFT_OUT, 0), 0));
    }
    if is_sent && rules.declared.needs_tool_definitions && !parameters.has_tools(rules) {
        plan.calls_as_text(&mut turns);
    }
    if server.thinking != Thinking::AsGiven {
        plan.fit_thinking(&mut turns);
    }
    let turns = plan.placed(turns);
    if plan.has_tools {
        plan.assign_ids(&turns);
    }
    plan.lay_out(turns);
    plan.fit_calls(parameters);
    let has_marks = has_marks || parameters.adds_cache_marks || parameters.ends_in_long_mark;
    if let Some(cache) = rules.declared.cache.filter(|_| has_marks) {
        plan.limit_cache_marks(parameters, cache);
    }
    plan
}
