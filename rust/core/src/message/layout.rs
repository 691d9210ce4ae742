//! Offsets and flags that are recorded for each message, so that reading it needs no parsing.

use super::role::Role;
use crate::json::simd::StrFlags;
use crate::json::text::JsonStr;
use crate::limits::MAX_MESSAGE_BYTES;

/// How much is known of a message's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Shape {
    /// A role and one string of content, and nothing else.
    Plain,
    /// Its text is one string, from `text_start` to `text_end`.
    Simple,
    /// Its text must be gathered from several places.
    #[default]
    Fragmented,
}

/// What is known of a message without reading it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MessageFlags(u8);

impl MessageFlags {
    /// It has free-form JSON. Without that, two messages are equal only if their bytes are.
    pub const FREE_FORM_JSON: Self = Self(1);
    /// Some string in it has a lone surrogate.
    pub const SURROGATE: Self = Self(2);
    pub const COMPACTION: Self = Self(4);
    pub const INSTRUCTIONS: Self = Self(8);

    #[inline(always)]
    pub(crate) fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }

    /// Set a flag if `applies` is true. No flag is ever cleared.
    #[inline(always)]
    pub(crate) fn set(&mut self, flag: Self, applies: bool) {
        self.0 |= flag.0 * u8::from(applies);
    }
}

/// Where a message's fields are, counted from its first byte.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Layout {
    pub length: u32,
    /// The `"role"` key, which is where comparing starts.
    pub body: u32,
    pub text_start: u32,
    pub text_end: u32,
    /// What follows the parts: the comma before `usage` or a later key, or the closing brace.
    pub tail: u32,
    pub text_flags: StrFlags,
    pub role: Role,
    pub shape: Shape,
    pub flags: MessageFlags,
}

/// Narrow an offset within a message or block. It saturates, so an oversized one stays oversized.
#[inline(always)]
pub(crate) fn offset(position: usize) -> u32 {
    u32::try_from(position).unwrap_or(u32::MAX)
}

impl Layout {
    #[inline(always)]
    pub fn is_too_large(&self) -> bool {
        self.length as usize > MAX_MESSAGE_BYTES
    }

    #[inline(always)]
    pub fn simple_text<'a>(&self, message: &'a [u8]) -> Option<JsonStr<'a>> {
        (self.shape != Shape::Fragmented).then(|| JsonStr {
            content: &message[self.text_start as usize..self.text_end as usize],
            flags: self.text_flags,
        })
    }
}
