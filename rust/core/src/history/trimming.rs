//! Cuts a history down to its newest messages, without separating a call from its result.
//!
//! Of the older messages it reads only the roles and flags.

use super::pairing::{Pairing, pair_up};
use super::sending::{Instructions, Sent, as_sent, is_system};
use super::tokens::estimate;
use crate::memory::Buffer;
use crate::message::index::PartKind;
use crate::message::role::Role;
use crate::message::views::View;

/// The start of the longest tail that fits in the limits together with the system messages. `None`
/// if that takes an estimate which only Python can make.
#[allow(clippy::cast_precision_loss, reason = "a count of tokens is far below 2**53")]
pub fn oldest_fitting(
    messages: &[View<'_>],
    mut messages_left: f64,
    mut tokens_left: f64,
) -> Option<usize> {
    let mut fits = |message| {
        messages_left -= 1.0;
        if tokens_left.is_finite() {
            tokens_left -= estimate(message)? as f64;
        }
        Some(messages_left >= 0.0 && tokens_left >= 0.0)
    };
    let mut instructions = Instructions::default();
    for &message in messages {
        if !instructions.repeats(message) && is_system(message) {
            fits(message)?;
        }
    }
    for (index, &message) in messages.iter().enumerate().rev() {
        if !is_system(message) && !fits(message)? {
            return Some(index + 1);
        }
    }
    Some(0)
}

/// The indexes to keep: the system messages, and the longest tail from `start` or later that
/// separates no call from its result.
pub fn tail_from(messages: &[View<'_>], start: usize) -> Buffer<usize> {
    let (sent, start) = (as_sent(messages), start.min(messages.len()));
    // A user message ends every turn, so pairing can start there, unless a result's call is
    // earlier.
    let is_question =
        |index: &usize| messages[*index].role() == Role::User && sent[*index] != Sent::No;
    let mut first = (0..start).rfind(is_question).unwrap_or(0);
    let mut pairing = pair_up(&messages[first..], &sent[first..]);
    if first > 0 && !pairing.is_self_contained {
        (first, pairing) = (0, pair_up(messages, &sent));
    }
    let window = &messages[first..];
    let needs = needs(window, &pairing);
    let (mut cut, mut needed) = (messages.len(), window.len());
    for index in (start - first..window.len()).rev() {
        needed = needed.min(needs[index]);
        if needed == index {
            cut = first + index;
        }
    }
    let mut instructions = Instructions::default();
    let is_kept = |&index: &usize| {
        (index >= cut || is_system(messages[index])) && !instructions.repeats(messages[index])
    };
    (0..messages.len()).filter(is_kept).collect()
}

/// For each message, the index of the earliest message that must be kept with it, or its own.
pub(super) fn needs(messages: &[View<'_>], pairing: &Pairing<'_>) -> Buffer<usize> {
    let mut needs: Buffer<usize> = (0..messages.len()).collect();
    for turn in &pairing.turns {
        let pairs = &pairing.pairs[turn.pairs.clone()];
        let first_call = pairing.links[pairs[0].call].index;
        // Providers refuse a call that comes without the thinking that led to it.
        let thinks = |index: &usize| messages[*index].has_part(|kind| kind == PartKind::Thinking);
        let earliest = (turn.start..first_call).find(thinks).unwrap_or(first_call);
        for pair in pairs {
            let last = pairing.links[pair.last_result.unwrap_or(pair.call)].index;
            needs[last] = needs[last].min(earliest);
        }
    }
    needs
}
