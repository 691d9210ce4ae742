//! Packs the messages of a document into shared blocks as they are read.

use std::ops::Range;

use super::block::Block;
use super::draft::{Draft, push_text_opening};
use super::index::Entry;
use super::layout::{Layout, MessageFlags, offset};
use super::record::{EntryRange, Record};
use super::role::Role;
use super::uuid7::{self, Uuid};
use crate::error::{Error, Kind, Result};
use crate::json::simd::StrFlags;
use crate::json::text::{JsonStr, has_lone_surrogate};
use crate::limits::TOO_LARGE;
use crate::memory::Buffer;

/// Small enough that a few kept messages pin little, large enough to be copied at full speed.
const BLOCK_BYTES: usize = 64 * 1024;
/// What the index may take for each message, on average. With the message's object, that keeps a
/// history within its stored size and 200 bytes a message.
const INDEX_BYTES: usize = 80;
/// A short document has too few messages for an average, so it may take this much more.
const FIRST_INDEX_BYTES: usize = 512;

/// A document's messages, in blocks that nothing else holds. So it may change threads.
pub struct Packed(Buffer<Record>);

// SAFETY: only a `Packer` makes it, from blocks that nothing else refers to, and it gives its
// records out only by being consumed. So all references to a block change threads together.
#[allow(unsafe_code)]
unsafe impl Send for Packed {}

impl Packed {
    pub(super) fn first(mut self, count: usize) -> Self {
        self.0.truncate(count);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_records(self) -> Buffer<Record> {
        self.0
    }
}

/// Messages that lie side by side in the input are copied straight from it, in one go.
/// Others are written to `staged` first.
pub struct Packer<'a> {
    input: &'a [u8],
    /// The range of the input that holds the pending messages, unless they are in `staged`.
    span: Range<usize>,
    pub(crate) staged: Buffer,
    pending: Pending,
    /// Scratch space for a draft's index.
    drafted: Buffer<Entry>,
    /// Ids for the next messages that are built, to replace their generated ones.
    pub ids: &'a [Uuid],
    /// False if no id will be read. New messages then get the nil UUID, which is quicker.
    pub makes_ids: bool,
}

#[derive(Default)]
struct Pending {
    /// Each one's start and index.
    messages: Buffer<(u32, EntryRange, Layout)>,
    /// The starts of those that have the nil UUID until the block is sealed.
    without_ids: Buffer<u32>,
    entries: Buffer<Entry>,
    spare_index_bytes: usize,
    packed: Buffer<Record>,
}

impl<'a> Packer<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        let (staged, drafted) = Default::default();
        let pending = Pending { spare_index_bytes: FIRST_INDEX_BYTES, ..Pending::default() };
        Self { input, span: 0..0, staged, pending, drafted, ids: &[], makes_ids: true }
    }

    /// Build a message and add it.
    pub fn add(&mut self, draft: &Draft<'_>) -> Result<()> {
        let (start, mut entries) = (self.begin_staged(), std::mem::take(&mut self.drafted));
        let mut lacks_id = false;
        let open = |out: &mut Buffer| {
            lacks_id = true;
            out.extend_from_slice(uuid7::OPENING);
        };
        let layout = draft.write(open, &mut self.staged, &mut entries)?;
        self.add_staged(start, layout, &entries);
        if lacks_id {
            self.pending.last_lacks_id();
        }
        self.drafted = entries;
        Ok(())
    }

    /// What `add` does for a new message of one plain text. The role must be a known one.
    #[inline(always)]
    pub fn add_text(&mut self, role: Role, text: JsonStr<'_>) -> Result<()> {
        let (start, out) = (self.begin_staged(), &mut self.staged);
        out.extend_from_slice(uuid7::OPENING);
        push_text_opening(role, out).expect("the role is a known one");
        let text_start = out.len() - start;
        out.push_all(&[text.content, b"\"}"]);
        let mut layout = Layout::of_text(role, text_start, out.len() - start, text.flags);
        let is_escaped = text.flags.has(StrFlags::ESCAPED);
        layout.flags.set(MessageFlags::SURROGATE, is_escaped && has_lone_surrogate(text.content));
        if layout.is_too_large() {
            out.truncate(start);
            return Err(Error::new(Kind::Limit, TOO_LARGE));
        }
        self.add_staged(start, layout, &[]);
        self.pending.last_lacks_id();
        Ok(())
    }

    /// Make room for the first block of what a document of this size becomes.
    pub fn reserve_for(&mut self, size: usize) {
        self.staged.reserve((size + 512).min(2 * BLOCK_BYTES));
        self.pending.messages.reserve((size / 128 + 4).min(BLOCK_BYTES / 128));
    }

    /// Add the stored message that starts at `start` in the input.
    #[inline(always)]
    pub(crate) fn add_from_input(&mut self, start: usize, layout: Layout, entries: &[Entry]) {
        let end = start + layout.length as usize;
        if end - self.span.start > BLOCK_BYTES || start != self.span.end + 1 {
            self.add_apart(start, layout, entries);
        } else {
            self.pending.add(start - self.span.start, layout, entries);
            self.span.end = end;
        }
    }

    fn add_apart(&mut self, start: usize, layout: Layout, entries: &[Entry]) {
        let end = start + layout.length as usize;
        let after_gap = !self.span.is_empty() && start != self.span.end + 1;
        let has_room = self.staged.len() + (end - start) <= BLOCK_BYTES;
        if after_gap || (!self.staged.is_empty() && has_room) {
            let staged_at = self.begin_staged();
            self.staged.extend_from_slice(&self.input[start..end]);
            self.add_staged(staged_at, layout, entries);
        } else {
            self.seal();
            self.span = start..end;
            self.pending.add(0, layout, entries);
        }
    }

    /// Make ready for a message to be written to `staged`, and say where it will start.
    #[inline]
    pub(crate) fn begin_staged(&mut self) -> usize {
        if self.span.len() + self.staged.len() > BLOCK_BYTES {
            self.seal();
        }
        if !self.span.is_empty() {
            self.staged.extend_from_slice(&self.input[std::mem::take(&mut self.span)]);
            self.staged.push(b',');
        }
        self.staged.len()
    }

    /// Add the message that was written to `staged` from `start` to its end.
    #[inline(always)]
    pub(crate) fn add_staged(&mut self, mut start: usize, layout: Layout, entries: &[Entry]) {
        if self.staged.len() > BLOCK_BYTES && start > 0 {
            self.seal_before(start);
            start = 0;
        }
        self.pending.add(start, layout, entries);
        self.staged.push(b',');
    }

    /// The last message overflows the block, so it opens the next one.
    #[inline(never)]
    fn seal_before(&mut self, start: usize) {
        self.assign_ids();
        self.pending.flush(&self.staged[..start]);
        self.staged.drain(..start);
    }

    pub fn finish(mut self) -> Packed {
        self.seal();
        Packed(self.pending.packed)
    }

    fn assign_ids(&mut self) {
        if self.makes_ids && !self.staged.is_empty() {
            let starts = self.pending.without_ids.iter().map(|start| *start as usize);
            uuid7::fill_ids(&mut self.staged, starts);
        }
        let (given, rest) = self.ids.split_at(self.ids.len().min(self.pending.messages.len()));
        for ((start, ..), id) in self.pending.messages.iter().zip(given) {
            uuid7::replace_id(&mut self.staged[*start as usize..], id);
        }
        self.ids = rest;
    }

    fn seal(&mut self) {
        self.assign_ids();
        let span = &self.input[std::mem::take(&mut self.span)];
        self.pending.flush(if span.is_empty() { &self.staged } else { span });
        self.staged.clear();
    }
}

impl Pending {
    #[inline(always)]
    fn add(&mut self, start: usize, layout: Layout, entries: &[Entry]) {
        self.spare_index_bytes += INDEX_BYTES;
        let mut kept = None;
        if let Some(spare) = self.spare_index_bytes.checked_sub(size_of_val(entries)) {
            kept = Some((offset(self.entries.len()), offset(entries.len())));
            self.spare_index_bytes = spare;
            // For so few, a loop is quicker than a call to copy them.
            for entry in entries {
                self.entries.push(*entry);
            }
        }
        self.messages.push((offset(start), kept.into(), layout));
    }

    #[inline(always)]
    fn last_lacks_id(&mut self) {
        self.without_ids.push(self.messages.last().expect("one was added").0);
    }

    fn flush(&mut self, bytes: &[u8]) {
        if self.messages.is_empty() {
            return;
        }
        let block = Block::copy_of(bytes, &self.entries);
        self.entries.clear();
        self.without_ids.clear();
        self.packed.extend(self.messages.drain(..).map(|(start, entries, layout)| {
            let followed_by = bytes.get((start + layout.length) as usize).copied().unwrap_or(0);
            Record { block: block.clone(), start, entries, followed_by, layout }
        }));
    }
}
