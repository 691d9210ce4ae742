//! Decides which messages of a history are sent to a model.
//!
//! Messages with a display-only role are not sent, and neither are instructions that repeat the
//! previous ones. But a displayed answer is sent as a reply if no assistant message has its text.

use crate::json::text::unescape;
use crate::memory::Buffer;
use crate::message::index::PartKind;
use crate::message::layout::MessageFlags;
use crate::message::part::Body;
use crate::message::role::Role;
use crate::message::views::{TextSegment, View};
use crate::message::vocabulary::{CONTENT_ROLES, HIDDEN_ROLES, is_among};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sent {
    No,
    Unchanged,
    /// An answer that was saved only for display goes as the assistant's.
    AsReply,
}

#[inline(always)]
pub fn has_role(message: View<'_>, roles: &[&str]) -> bool {
    message.role() == Role::Other && is_among(message.role_name().content, roles)
}

#[inline(always)]
pub fn is_system(message: View<'_>) -> bool {
    message.role() == Role::System || has_role(message, &["developer"])
}

/// How each message goes to a model.
pub fn as_sent(messages: &[View<'_>]) -> Buffer<Sent> {
    let (mut sent, mut instructions) = (Buffer::with_capacity(messages.len()), Instructions(None));
    let may_differ = |it: &View| it.role() == Role::Other || it.has(MessageFlags::INSTRUCTIONS);
    if !messages.iter().any(may_differ) {
        sent.resize(messages.len(), Sent::Unchanged);
        return sent;
    }
    // Where the reply started, and whether some of it is there for display.
    let (mut start, mut is_displayed) = (0, false);
    for (index, &message) in messages.iter().enumerate() {
        let (is_hidden, is_repeat) =
            (has_role(message, HIDDEN_ROLES), instructions.repeats(message));
        sent.push(if is_hidden || is_repeat { Sent::No } else { Sent::Unchanged });
        if is_repeat || message.role() == Role::Assistant {
            continue;
        }
        if !is_hidden || has_role(message, &["user-sent"]) {
            if std::mem::take(&mut is_displayed) {
                send_unrepeated(&messages[start..index], &mut sent[start..index]);
            }
            start = index + 1;
        }
        is_displayed |= has_role(message, CONTENT_ROLES);
    }
    if is_displayed {
        send_unrepeated(&messages[start..], &mut sent[start..]);
    }
    sent
}

/// The last `instructions` message seen.
#[derive(Default)]
pub struct Instructions<'a>(Option<View<'a>>);

impl<'a> Instructions<'a> {
    /// Whether `message` repeats the previous instructions. Call it for each message, in order.
    #[inline(always)]
    pub fn repeats(&mut self, message: View<'a>) -> bool {
        message.has(MessageFlags::INSTRUCTIONS)
            && !has_role(message, HIDDEN_ROLES)
            && self.0.replace(message).is_some_and(|previous| have_same_text(previous, message))
    }
}

fn have_same_text(left: View<'_>, right: View<'_>) -> bool {
    let parts = [left.parts(), right.parts()];
    left.role_name() == right.role_name()
        && parts[0].len() == parts[1].len()
        && (parts[0].iter().zip(parts[1].iter()))
            .all(|(left, right)| matches!(left.body, Body::Text(_)) && left.body == right.body)
}

/// Mark as replies the displayed answers whose text no assistant message of the turn has.
fn send_unrepeated(turn: &[View<'_>], sent: &mut [Sent]) {
    let is_reply = |(message, sent): &(&View, &Sent)| {
        message.role() == Role::Assistant && **sent == Sent::Unchanged
    };
    let replies = turn.iter().zip(&*sent).filter(is_reply);
    let mut texts: Buffer<_> = replies.map(|(reply, _)| text_without_spaces(*reply)).collect();
    let mut reply_text = Buffer::new();
    texts.iter().for_each(|text| reply_text.extend_from_slice(text));
    texts.sort_unstable_by(|left, right| left.cmp(right));
    let mut rest = &reply_text[..];
    for (&message, sent) in turn.iter().zip(sent) {
        if has_role(message, CONTENT_ROLES) {
            let text = text_without_spaces(message);
            let repeats = rest.strip_prefix(&*text).map(|after| rest = after).is_some()
                || texts.binary_search_by(|whole| whole.cmp(&text)).is_ok()
                || reply_text.ends_with(&text);
            let is_more = |kind| matches!(kind, PartKind::Call | PartKind::Media(_));
            if !repeats || message.has_part(is_more) {
                *sent = Sent::AsReply;
            }
        }
    }
}

/// A message's text without the white space at which Python's `str.split` splits.
fn text_without_spaces(message: View<'_>) -> Buffer {
    let (mut text, mut kept) = (Buffer::new(), Buffer::new());
    for segment in message.text_segments() {
        match segment {
            TextSegment::String(string) => _ = unescape(string.content, &mut text),
            TextSegment::Json(json) => text.extend_from_slice(json),
            TextSegment::Newline => {}
        }
    }
    for chunk in text.utf8_chunks() {
        let is_space = |letter: char| letter.is_whitespace() || matches!(letter, '\x1c'..='\x1f');
        chunk.valid().split(is_space).for_each(|word| kept.extend_from_slice(word.as_bytes()));
        kept.extend_from_slice(chunk.invalid());
    }
    kept
}
