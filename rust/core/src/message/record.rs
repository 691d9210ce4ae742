//! `Record`: an owned message. Its bytes are in a block that it shares with its neighbours.

use super::block::Block;
use super::index::Entry;
use super::layout::{Layout, offset};
use super::role::Role;
use super::views::View;

/// The first and the count of a message's entries in its block, unless they were not kept.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EntryRange(u32, u32);

impl From<Option<(u32, u32)>> for EntryRange {
    #[inline(always)]
    fn from(entries: Option<(u32, u32)>) -> Self {
        entries.map_or(Self(u32::MAX, 0), |(first, count)| Self(first, count))
    }
}

/// One checked message in canonical form.
#[derive(Clone, Debug)]
pub struct Record {
    pub(crate) block: Block,
    pub(crate) start: u32,
    pub(crate) entries: EntryRange,
    /// The byte after the message in its block, kept here so that saving need not fetch it.
    pub(crate) followed_by: u8,
    pub(crate) layout: Layout,
}

impl Record {
    /// A message in a block of its own.
    pub(crate) fn in_own_block(message: &[u8], layout: Layout, entries: &[Entry]) -> Self {
        let (block, kept) =
            (Block::copy_of(message, entries), EntryRange(0, offset(entries.len())));
        Self { block, start: 0, entries: kept, followed_by: 0, layout }
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        let EntryRange(first, count) = self.entries;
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
