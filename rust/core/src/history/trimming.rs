//! Cuts a history down to its newest messages, without separating a call from its result.
//!
//! Of the older messages it reads only the roles and flags.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::pairing::{Pairing, pair_up};
use super::sending::{Instructions, Sent, as_sent, is_system};
use crate::json::simd::StrFlags;
use crate::json::text::{JsonStr, unescape};
use crate::memory::Buffer;
use crate::message::draft::serialize_parts;
use crate::message::index::PartKind;
use crate::message::part::{Body, Media, MediaKind, Source};
use crate::message::parts::Parts;
use crate::message::role::Role;
use crate::message::views::View;

const BYTES_PER_TOKEN: usize = 4;
const TOKENS_PER_MESSAGE: usize = 4;
const TOKENS_PER_MEDIA: usize = 1000;
/// How many of a document's first bytes are looked at, to tell text from a binary file.
const SNIFFED_BYTES: usize = 384;

/// The start of the longest tail that fits in the limits together with the system messages.
#[allow(clippy::cast_precision_loss, reason = "a count of tokens is far below 2**53")]
pub fn oldest_fitting(
    messages: &[View<'_>],
    mut messages_left: f64,
    mut tokens_left: f64,
) -> usize {
    let mut estimator = Estimator::default();
    let mut fits = |message| {
        messages_left -= 1.0;
        if tokens_left.is_finite() {
            tokens_left -= estimator.tokens(message) as f64;
        }
        messages_left >= 0.0 && tokens_left >= 0.0
    };
    let mut instructions = Instructions::default();
    for &message in messages {
        if !instructions.repeats(message) && is_system(message) {
            fits(message);
        }
    }
    let too_many = messages.iter().rposition(|&message| !is_system(message) && !fits(message));
    too_many.map_or(0, |index| index + 1)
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

/// An upper bound of the estimate, which needs only the stored size and the kinds of the parts.
#[inline(always)]
pub fn token_upper_bound(message: View<'_>) -> usize {
    fn beyond_size(parts: &Parts<'_>) -> usize {
        let tokens = (0..parts.len()).map(|position| match parts.kind(position) {
            PartKind::Media(_) => TOKENS_PER_MEDIA,
            PartKind::Result => match parts.get(position).body {
                Body::Result(result) => beyond_size(&result.content.parts()),
                _ => 0,
            },
            // For the rounding, and for the `type` that a call is not always stored with.
            _ => 6,
        });
        tokens.sum()
    }
    let more = if message.is_plain() { 0 } else { beyond_size(&message.parts()) };
    TOKENS_PER_MESSAGE + message.json().0.len() / BYTES_PER_TOKEN + more
}

/// The size in bytes of a document that is held as data and is text, which a model reads whole.
fn size_as_text(media: &Media<'_>) -> Option<usize> {
    if media.kind != MediaKind::Document || media.source != Source::Data {
        return None;
    }
    let data = media.value.content;
    let digits = data.iter().rposition(|byte| *byte != b'=').map_or(0, |last| last + 1);
    // A last, partial group is filled with zero bits, since the decoder refuses any others there.
    let (mut start, taken) = ([b'A'; SNIFFED_BYTES / 3 * 4], digits.min(SNIFFED_BYTES / 3 * 4));
    start[..taken].copy_from_slice(&data[..taken]);
    let mut head = [0; SNIFFED_BYTES];
    STANDARD.decode_slice(start, &mut head).ok()?;
    let head = &head[..taken * 3 / 4];
    let is_binary = head.starts_with(b"%PDF-") || head.iter().any(|byte| *byte < b'\t');
    (!is_binary).then_some(digits * 3 / 4)
}

/// A rough count of tokens, for when no tokenizer is given. It holds its scratch space.
#[derive(Default)]
pub struct Estimator(Buffer);

impl Estimator {
    pub fn tokens(&mut self, message: View<'_>) -> usize {
        TOKENS_PER_MESSAGE + self.of_parts(&message.parts())
    }

    fn of_parts(&mut self, parts: &Parts<'_>) -> usize {
        let tokens = parts.iter().map(|part| match part.body {
            Body::Media(media) => {
                size_as_text(&media).map_or(TOKENS_PER_MEDIA, |size| size.div_ceil(BYTES_PER_TOKEN))
            }
            Body::Text(text) | Body::Thinking(text) => self.size_of(text).div_ceil(BYTES_PER_TOKEN),
            Body::Result(result) => {
                result.value.map_or(0, |value| value.0.len()).div_ceil(BYTES_PER_TOKEN)
                    + self.of_parts(&result.content.parts())
            }
            _ => {
                self.0.clear();
                serialize_parts(&[part], &mut self.0);
                (self.0.len() - "[]".len()).div_ceil(BYTES_PER_TOKEN)
            }
        });
        tokens.sum()
    }

    /// The text's length in UTF-8, where a lone surrogate counts as one byte.
    #[inline]
    fn size_of(&mut self, text: JsonStr<'_>) -> usize {
        if !text.flags.has(StrFlags::ESCAPED) {
            return text.content.len();
        }
        self.0.clear();
        if !unescape(text.content, &mut self.0) {
            return self.0.len();
        }
        self.0.len()
            - 2 * self.0.windows(2).filter(|pair| matches!(pair, [0xed, 0xa0..=0xbf])).count()
    }
}
