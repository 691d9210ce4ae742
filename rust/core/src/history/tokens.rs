//! Estimates a message's tokens from its stored bytes. Python counterpart: `history/tokens.py`.
//!
//! Inline media and raw blocks are left to Python, which reads the headers of images and PDFs.

use crate::json::Type;
use crate::message::index::PartKind;
use crate::message::part::{Arguments, Body, Source};
use crate::message::parts::Parts;
use crate::message::views::View;

const TOKENS_PER_MESSAGE: usize = 4;
/// For media that is given by reference.
const UNKNOWN_MEDIA: usize = 1000;

pub fn estimate(message: View<'_>) -> Option<usize> {
    Some(TOKENS_PER_MESSAGE + of_parts(&message.parts())?)
}

/// An upper bound of the estimate, from only the stored size and the kinds of the parts. `None` for
/// a message with media or raw blocks.
#[inline(always)]
pub fn upper_bound(message: View<'_>) -> Option<usize> {
    fn has_only_text(parts: &Parts<'_>) -> bool {
        (0..parts.len()).all(|position| match parts.kind(position) {
            PartKind::Text | PartKind::Thinking | PartKind::Call => true,
            PartKind::Result => matches!(
                parts.get(position).body,
                Body::Result(result) if has_only_text(&result.content.parts())
            ),
            _ => false,
        })
    }
    // No character weighs more than three quarters for each of its bytes, and the quotes around
    // each string pay for rounding it up.
    (message.is_plain() || has_only_text(&message.parts()))
        .then(|| TOKENS_PER_MESSAGE + message.json().0.len() * 3 / 4)
}

fn of_parts(parts: &Parts<'_>) -> Option<usize> {
    let tokens = parts.iter().map(|part| match part.body {
        Body::Text(text) | Body::Thinking(text) => Some(of_json(text.content)),
        Body::Call(call) => Some(
            of_json(call.name.content)
                + match call.arguments {
                    Arguments::Object(object) => of_json(object.0),
                    Arguments::Invalid(text) => of_json(text.content),
                },
        ),
        Body::Result(result) => {
            let value = result.value.map_or(0, |value| match value.kind() {
                Type::String => of_json(value.string().content),
                _ => of_json(value.0),
            });
            Some(value + of_parts(&result.content.parts())?)
        }
        Body::Media(media) => {
            let is_inline = media.source == Source::Data
                || (media.source == Source::Url && media.value.content.starts_with(b"data:"));
            (!is_inline).then_some(UNKNOWN_MEDIA)
        }
        Body::Raw { .. } | Body::Unknown(_) => None,
    });
    tokens.sum()
}

/// Tokenizers join small letters and spaces into words, and split nearly everything else.
#[inline(always)]
#[allow(clippy::needless_bitwise_bool, reason = "with no branch, a loop of it is vectorized")]
fn quarter_tokens(byte: u8) -> u8 {
    let is_light = byte.is_ascii_lowercase() | (byte == b' ') | (0xc0..0xf0).contains(&byte);
    3 - 2 * u8::from(is_light) - u8::from((0x80..0xc0).contains(&byte)) + 3 * u8::from(byte >= 0xf0)
}

/// The tokens of JSON, or of a string's escaped content.
fn of_json(bytes: &[u8]) -> usize {
    // Sums of 32 weights fit in a byte, which lets the compiler add them as vectors.
    let sum =
        |bytes: &[u8]| usize::from(bytes.iter().map(|byte| quarter_tokens(*byte)).sum::<u8>());
    let (blocks, rest) = bytes.as_chunks::<32>();
    (blocks.iter().map(|block| sum(block)).sum::<usize>() + sum(rest)).div_ceil(4)
}
