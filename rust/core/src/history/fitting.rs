//! Describes each message for `MessageList.fit`, which then chooses in Python what to send.

use super::pairing::pair_up;
use super::sending::{Sent, as_sent, is_system};
use super::tokens::upper_bound;
use super::trimming::needs;
use crate::memory::Buffer;
use crate::message::layout::MessageFlags;
use crate::message::role::Role;
use crate::message::views::View;

/// A system message or instructions, which are always sent.
const PINNED: u8 = 1;
const SUMMARY: u8 = 2;
/// A user message.
const QUESTION: u8 = 4;
/// The start of a reply.
const STEP: u8 = 8;
/// No later message needs one before this.
const CUT: u8 = 16;

fn is_pinned(message: View<'_>) -> bool {
    is_system(message) || (message.has(MessageFlags::INSTRUCTIONS) && message.role() == Role::User)
}

/// Fast path: whether `fit` surely has nothing to change, judged without pairing or exact counts.
#[allow(clippy::cast_precision_loss, reason = "a count of tokens is far below 2**53")]
pub fn fits_whole(messages: &[View<'_>], max_tokens: f64) -> bool {
    let opening = messages.iter().find(|message| !is_pinned(**message));
    let mut tokens = 0;
    opening.is_some_and(|message| matches!(message.role(), Role::User | Role::Assistant))
        && messages.iter().all(|&message| {
            let Some(most) = upper_bound(message) else { return false };
            tokens += most;
            tokens as f64 <= max_tokens && !message.has(MessageFlags::COMPACTION)
        })
        && as_sent(messages).iter().all(|sent| *sent == Sent::Unchanged)
}

/// One byte of flags for each message: its kind, and `CUT` if a history may start there.
pub fn outline(messages: &[View<'_>]) -> Buffer {
    let mut previous = Role::Other;
    let kinds = messages.iter().map(|&message| {
        let role = message.role();
        let follows_reply = std::mem::replace(&mut previous, role) == Role::Assistant;
        match role {
            _ if message.has(MessageFlags::COMPACTION) => SUMMARY,
            _ if is_pinned(message) => PINNED,
            Role::User => QUESTION,
            Role::Tool => 0,
            Role::Assistant if follows_reply => 0,
            _ => STEP,
        }
    });
    let mut flags: Buffer = kinds.collect();
    let needs = needs(messages, &pair_up(messages, &as_sent(messages)));
    let mut needed = messages.len();
    for index in (0..messages.len()).rev() {
        needed = needed.min(needs[index]);
        if needed == index {
            flags[index] |= CUT;
        }
    }
    flags
}
