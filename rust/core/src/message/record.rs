//! A message as it is held: its stored bytes, in a block that its neighbours share.

use super::block::Block;
use super::index::Entry;
use super::views::View;
use crate::json::simd::Traits;
use crate::json::text::Stored;
use crate::limits::MAX_MESSAGE_BYTES;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    System,
    User,
    Assistant,
    Tool,
    #[default]
    Other,
}

impl Role {
    pub const ALL: [Self; 5] = [Self::System, Self::User, Self::Assistant, Self::Tool, Self::Other];

    /// Known roles match in any case, and have other names.
    #[inline]
    pub fn of(name: &[u8]) -> Self {
        match name {
            b"user" => Self::User,
            b"assistant" => Self::Assistant,
            _ => Self::of_any_spelling(name),
        }
    }

    fn of_any_spelling(name: &[u8]) -> Self {
        let is = |known: &str| name.eq_ignore_ascii_case(known.as_bytes());
        if is("user") || is("human") {
            Self::User
        } else if is("assistant") || is("model") || is("ai") {
            Self::Assistant
        } else if is("tool") {
            Self::Tool
        } else if is("system") {
            Self::System
        } else {
            Self::Other
        }
    }

    /// The name of a known role. Empty for any other.
    #[inline]
    pub fn stored(self) -> Stored<'static> {
        Stored { content: self.name().unwrap_or_default().as_bytes(), traits: Traits::default() }
    }

    pub fn name(self) -> Option<&'static str> {
        match self {
            Self::System => Some("system"),
            Self::User => Some("user"),
            Self::Assistant => Some("assistant"),
            Self::Tool => Some("tool"),
            Self::Other => None,
        }
    }
}

/// How much is known of a message's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Shape {
    /// A role and one string of content, and nothing else.
    Plain,
    /// Its text is the one string noted.
    Simple,
    /// Its text must be gathered from several places.
    #[default]
    Pieced,
}

/// What is known of a message without reading it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks(u8);

impl Marks {
    /// With no free JSON, a value has one spelling, so that different bytes mean unequal.
    pub const FREE_JSON: Self = Self(1);
    /// Some string in it has a lone surrogate.
    pub const SURROGATE: Self = Self(2);
    pub const COMPACTION: Self = Self(4);
    pub const INSTRUCTIONS: Self = Self(8);

    #[inline(always)]
    pub(crate) fn has(self, mark: Self) -> bool {
        self.0 & mark.0 != 0
    }

    /// Add a mark if it applies. None is ever taken away.
    #[inline(always)]
    pub(crate) fn set(&mut self, mark: Self, applies: bool) {
        self.0 |= mark.0 * u8::from(applies);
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
    pub text_traits: Traits,
    pub role: Role,
    pub shape: Shape,
    pub marks: Marks,
}

/// An offset within a message or block. One past the size limit stays past it.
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
    pub fn simple_text<'a>(&self, message: &'a [u8]) -> Option<Stored<'a>> {
        (self.shape != Shape::Pieced).then(|| Stored {
            content: &message[self.text_start as usize..self.text_end as usize],
            traits: self.text_traits,
        })
    }
}

/// The first and the count of a message's entries in its block, unless they were not kept.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kept(u32, u32);

impl From<Option<(u32, u32)>> for Kept {
    #[inline(always)]
    fn from(entries: Option<(u32, u32)>) -> Self {
        entries.map_or(Self(u32::MAX, 0), |(first, count)| Self(first, count))
    }
}

/// One checked message in its stored spelling.
#[derive(Clone, Debug)]
pub struct Record {
    pub(crate) block: Block,
    pub(crate) start: u32,
    pub(crate) entries: Kept,
    /// The byte after the message in its block, kept here so that saving need not fetch it.
    pub(crate) followed_by: u8,
    pub(crate) layout: Layout,
}

impl Record {
    /// A message in a block of its own.
    pub(crate) fn alone(message: &[u8], layout: Layout, entries: &[Entry]) -> Self {
        let (block, kept) = (Block::copy_of(message, entries), Kept(0, offset(entries.len())));
        Self { block, start: 0, entries: kept, followed_by: 0, layout }
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        let Kept(first, count) = self.entries;
        let entries = self.block.entries().get(first as usize..first as usize + count as usize);
        View { bytes: self.bytes(), entries, layout: &self.layout }
    }

    #[inline(always)]
    pub fn role(&self) -> Role {
        self.layout.role
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        &self.block.bytes()[self.start as usize..self.end() as usize]
    }

    #[inline(always)]
    pub(crate) fn end(&self) -> u32 {
        self.start + self.layout.length
    }

    /// Whether `next` comes right after this message and one byte more, in the same block.
    #[inline(always)]
    pub(crate) fn is_followed_by(&self, next: &Self) -> bool {
        self.end() + 1 == next.start && self.block.address() == next.block.address()
    }

    /// Everything after the id.
    #[inline(always)]
    pub(crate) fn body(&self) -> &[u8] {
        &self.bytes()[self.layout.body as usize..]
    }
}
