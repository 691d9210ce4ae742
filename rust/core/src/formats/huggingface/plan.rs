//! Gives calls and results ids and names, and each result a turn of its own.

use crate::formats::common::values::{Text, joined};
use crate::formats::plan::call_ids::fingerprint;
use crate::formats::plan::state::Plan;
use crate::formats::read::nodes::{Read, require};
use crate::formats::turns::turn::{Body, Role, Turn, TurnPart};
use crate::history::table::Table;
use crate::json::Json;
use crate::memory::Buffer;
use crate::message::part::Source;

pub fn unsupported(part: &TurnPart<'_>) -> Read<Option<&'static str>> {
    let Body::Media(media) = part.body else { return Ok(None) };
    // Any other URL goes under another key, or it would be read as a path.
    let has_scheme = media.value.starts_with(b"https://") || media.value.starts_with(b"http://");
    require(!media.value.is_empty() && (media.source != Source::Url || has_scheme)).map(|()| None)
}

pub fn lay_out(plan: &mut Plan<'_>) -> Read<()> {
    let is_known = |turn: &Turn| turn.hints.0.is_none() || turn.hints.is(r#"{"unlabelled":true}"#);
    require(plan.turns.iter().all(is_known))?;
    if plan
        .messages
        .iter()
        .all(|message| message.is_plain() && message.role().name() != Some("tool"))
    {
        return Ok(());
    }
    let turns = std::mem::take(&mut plan.turns);
    if plan.has_tools {
        label_calls(plan, &turns);
    }
    plan.turns.reserve(turns.len());
    for turn in turns {
        if turn.role != Role::Tool {
            if !joins_last_reply(plan, &turn)? {
                plan.turns.push(turn);
            }
            continue;
        }
        let (mut results, others) = plan.split_results(&turn);
        let mut next = turn;
        while let Some(id) = plan.parts.shift(&mut results) {
            next.parts = plan.alone(id);
            plan.turns.push(next);
            next = Turn::new(Role::Tool, next.parts, turn.index);
        }
        plan.turns.extend(others);
    }
    Ok(())
}

/// Results directly follow their calls, and thinking is in the reply that it leads to.
fn joins_last_reply<'a>(plan: &mut Plan<'a>, turn: &Turn<'a>) -> Read<bool> {
    let is_reply = |turn: &Turn| turn.role == Role::Assistant;
    let Some(mut last) = plan.turns.last().copied().filter(|it| is_reply(it) && is_reply(turn))
    else {
        return Ok(false);
    };
    let is_native = |turn: &Turn| plan.is_native(plan.messages[turn.index as usize]);
    let only_thinks =
        !last.parts.is_empty() && plan.parts.iter(last.parts).all(TurnPart::is_thinking);
    let goes_on = only_thinks || plan.parts.any(last.parts, TurnPart::is_call);
    if !goes_on || last.name != turn.name || is_native(&last) || is_native(turn) {
        return Ok(false);
    }
    if last.extra != turn.extra {
        // Two weights may be equal though they are written differently.
        return require(last.extra.0.is_none() || turn.extra.0.is_none()).map(|()| false);
    }
    plan.parts.join(&mut last.parts, turn.parts);
    plan.turns.pop();
    plan.turns.push(last);
    Ok(true)
}

/// Give each call and result an id, and each result a name, unless the source had none. Invalid
/// arguments become an object.
fn label_calls<'a>(plan: &mut Plan<'a>, turns: &[Turn<'a>]) {
    let lacks_id = |part: &TurnPart| matches!(part.body, Body::Call(call) if call.id.is_empty());
    let needs_ids = turns.iter().any(|turn| plan.parts.any(turn.parts, lacks_id));
    let (mut taken, mut attempts) = (Table::<Text, ()>::with_capacity(0), Table::with_capacity(0));
    let (arena, mut invalid) = (plan.arena, Buffer::new());
    for turn in turns {
        let (mut rest, is_labelled) = (turn.parts, turn.hints.0.is_none());
        for position in 0_usize.. {
            let Some(id) = plan.parts.shift(&mut rest) else { break };
            match plan.parts[id].body {
                Body::Call(mut call) => {
                    if is_labelled && call.id.is_empty() {
                        let seed = fingerprint(&call, plan.messages[turn.index as usize], arena);
                        // An earlier write may have made the same one.
                        while call.id.is_empty() || taken.get_mut(&call.id).is_some() {
                            let attempt = attempts.get_or_insert(seed, 0_usize);
                            *attempt += 1;
                            let number = attempt.to_string();
                            call.id = joined(&[b"call_", seed, b"_", number.as_bytes()], arena);
                        }
                    }
                    if is_labelled && needs_ids {
                        taken.get_or_insert(call.id, ());
                    }
                    if let Err(text) = call.arguments {
                        let object = joined(&[br#"{"INVALID_JSON":""#, text, b"\"}"], arena);
                        call.arguments = Ok(Json(object));
                        invalid.push(turn.index);
                    }
                    plan.parts[id].body = Body::Call(call);
                }
                Body::Result(mut result) if is_labelled => {
                    if needs_ids {
                        taken.get_or_insert(result.id, ());
                    }
                    match plan.parts.get(result.call).map(|call| &call.body) {
                        Some(Body::Call(call)) if !call.id.is_empty() => result.id = call.id,
                        _ if result.id.is_empty() => {
                            result.id =
                                arena.copy(format!("call_{}_{position}", turn.index).as_bytes());
                        }
                        _ => {}
                    }
                    result.name = plan.parts.name_of(&result);
                    plan.parts[id].body = Body::Result(result);
                }
                _ => {}
            }
        }
    }
    for index in invalid {
        plan.report.lose("invalid arguments: sent under INVALID_JSON", index);
    }
}
