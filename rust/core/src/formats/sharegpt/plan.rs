//! Makes each turn one line of a row: a text, one call or one result.
//!
//! Each call is followed at once by its result, which keeps them paired without ids.

use crate::formats::plan::report::Location;
use crate::formats::plan::state::Plan;
use crate::formats::read::nodes::{Read, require};
use crate::formats::turns::turn::{Body, PartId, PartList, Role, Turn, TurnPart};
use crate::memory::Buffer;

const ONE_SIDE_TWICE: &str =
    "two sharegpt turns in a row are from one side, and trainers skip such rows";

pub fn lay_out(plan: &mut Plan<'_>) -> Read<()> {
    require(plan.turns.iter().all(|turn| turn.hints.0.is_none()))?;
    let is_marked =
        plan.turns.iter().any(|turn| plan.is_native(plan.messages[turn.index as usize]));
    if plan.has_tools || plan.turns.iter().any(|turn| turn.role == Role::Tool) {
        let turns = std::mem::take(&mut plan.turns);
        plan.turns.reserve(turns.len() + turns.len() / 2);
        let mut answers = Answers::of(plan, &turns);
        for turn in &turns {
            if turn.role == Role::Tool {
                add_results(plan, turn, &answers);
            } else if plan.parts.any(turn.parts, TurnPart::is_call) {
                add_calls(plan, turn, &mut answers);
            } else {
                plan.turns.push(*turn);
            }
        }
    }
    let speakers = plan.turns.iter().filter(|turn| turn.role != Role::System);
    let sides = speakers.map(|turn| turn.role == Role::Assistant);
    // A row with marks of this format is written back in the order in which it was read.
    if !is_marked && sides.clone().zip(sides.skip(1)).any(|(one, next)| one == next) {
        plan.report.add([ONE_SIDE_TWICE, "", "", ""], Location::Path("$"));
    }
    Ok(())
}

/// Each answered call, its result, and whether that was written after it. They are sorted by call.
struct Answers(Buffer<(PartId, PartId, bool)>);

impl Answers {
    fn of(plan: &Plan<'_>, turns: &[Turn<'_>]) -> Self {
        let parts = turns.iter().flat_map(|turn| plan.parts.ids(turn.parts));
        let answers = parts.filter_map(|id| match plan.parts[id].body {
            Body::Result(result) => plan.parts.get(result.call).map(|_| (result.call, id, false)),
            _ => None,
        });
        let mut answers: Buffer<_> = answers.collect();
        answers.sort_unstable();
        Self(answers)
    }

    /// Of several results of one call, the last is its answer.
    fn position(&self, call: PartId) -> Option<usize> {
        let at = self.0.partition_point(|(answered, ..)| *answered <= call).checked_sub(1)?;
        (self.0[at].0 == call).then_some(at)
    }
}

fn add_calls<'a>(plan: &mut Plan<'a>, turn: &Turn<'a>, answers: &mut Answers) {
    let calls: Buffer<_> =
        plan.parts.ids(turn.parts).filter(|id| plan.parts[*id].is_call()).collect();
    // The calls leave the turn, so a copy of each stays to part the texts around it.
    let mut texts = PartList::EMPTY;
    let parts: Buffer<_> = plan.parts.iter(turn.parts).copied().collect();
    let mut said = parts.iter().enumerate().filter_map(|(at, part)| Some((at, part.text()?)));
    let is_said = said.next().is_some_and(|(first, text)| {
        !text.is_empty()
            || said.zip(first + 1..).any(|((at, text), next)| at != next || !text.is_empty())
    });
    if is_said {
        parts.iter().for_each(|part| _ = plan.parts.add(&mut texts, *part));
        plan.turns.push(Turn { parts: texts, ..*turn });
    }
    // Unanswered calls go last, or they would take the result of the call after them.
    for is_answered in [true, false] {
        for &id in &*calls {
            let answer = answers.position(id);
            if answer.is_some() != is_answered {
                continue;
            }
            let parts = plan.alone(id);
            plan.turns.push(Turn { parts, ..*turn });
            let Some((_, answer, is_written)) = answer.map(|at| &mut answers.0[at]) else {
                continue;
            };
            let (Body::Call(call), Body::Result(result)) =
                (plan.parts[id].body, plan.parts[*answer].body)
            else {
                unreachable!("a result answers a call")
            };
            if calls.len() > 1 || [call.id, result.id, result.name].iter().any(|it| !it.is_empty())
            {
                let mut parts = PartList::EMPTY;
                plan.parts.add(&mut parts, plan.parts[*answer]);
                plan.turns.push(Turn::new(Role::Tool, parts, turn.index));
                *is_written = true;
            }
        }
    }
}

fn add_results<'a>(plan: &mut Plan<'a>, turn: &Turn<'a>, answers: &Answers) {
    let (mut results, others) = plan.split_results(turn);
    while let Some(id) = plan.parts.shift(&mut results) {
        let Body::Result(result) = plan.parts[id].body else { unreachable!("they were split off") };
        if answers.position(result.call).is_none_or(|at| answers.0[at] != (result.call, id, true)) {
            let parts = plan.alone(id);
            plan.turns.push(Turn { parts, name: None, ..*turn });
        }
    }
    plan.turns.extend(others);
}
