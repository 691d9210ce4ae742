//! Builds new messages one at a time, and stores them in a small shared block.

use super::block::Block;
use super::draft::{Draft, push_text_opening};
use super::index::Entry;
use super::layout::{Layout, MessageFlags, offset};
use super::record::Record;
use super::role::Role;
use super::uuid7::{Concurrency, Generator, Uuid};
use crate::error::Result;
use crate::json::simd::StrFlags;
use crate::json::text::{Points, Transcoder};
use crate::memory::Buffer;

const MAX_RETAINED_BYTES: usize = 256 * 1024;
/// Messages that are built one by one may have very different lifetimes, so their block is small.
const OPEN_BYTES: usize = 8 * 1024;
const OPEN_ENTRIES: usize = 48;

/// Builds messages, and new ids, one at a time. `Packer` builds those of a whole document.
#[derive(Default)]
pub struct Builder {
    ids: Generator,
    transcoder: Transcoder,
    bytes: Buffer,
    entries: Buffer<Entry>,
    /// The block for new messages. Sharing it saves allocations, and lets a save copy runs of them.
    open: Option<Block>,
}

impl Builder {
    pub const fn new() -> Self {
        Self {
            ids: Generator::new(),
            transcoder: Transcoder::new(),
            bytes: Buffer::new(),
            entries: Buffer::new(),
            open: None,
        }
    }

    /// Fill `id` with hexadecimal digits and hyphens.
    #[inline(always)]
    pub fn write_id(&mut self, id: &mut Uuid, concurrency: Concurrency) {
        self.ids.write(id, concurrency);
    }

    pub fn build(&mut self, draft: &Draft<'_>, concurrency: Concurrency) -> Result<Record> {
        self.bytes.clear();
        let open = |out: &mut Buffer| self.ids.open_message(out, concurrency);
        let written = draft.write(open, &mut self.bytes, &mut self.entries);
        let record = written.map(|layout| self.store(layout));
        self.release_excess();
        record
    }

    /// Fast path for `build`, for a message that is one plain text. `None` if the message is too
    /// large, or the role is not a known one.
    #[inline(always)]
    pub fn text_message(
        &mut self,
        role: Role,
        text: Points<'_>,
        concurrency: Concurrency,
    ) -> Option<Record> {
        let bytes = &mut self.bytes;
        bytes.clear();
        self.entries.clear();
        self.ids.open_message(bytes, concurrency);
        push_text_opening(role, bytes)?;
        let text_start = bytes.len();
        let text_flags = self.transcoder.encode(text, bytes);
        bytes.extend_from_slice(b"\"}");
        let mut layout = Layout::of_text(role, text_start, bytes.len(), text_flags);
        layout.flags.set(MessageFlags::SURROGATE, text_flags.has(StrFlags::SURROGATE));
        let record = if layout.is_too_large() { None } else { Some(self.store(layout)) };
        self.release_excess();
        record
    }

    #[inline(always)]
    fn store(&mut self, layout: Layout) -> Record {
        if self.bytes.len() > OPEN_BYTES / 4 || self.entries.len() > OPEN_ENTRIES / 4 {
            return Record::in_own_block(&self.bytes, layout, &self.entries);
        }
        self.bytes.push(b',');
        self.open.take_if(|open| !open.has_room_for(&self.bytes, &self.entries));
        let block = self.open.get_or_insert_with(|| Block::with_room(OPEN_BYTES, OPEN_ENTRIES));
        let (start, first) = block.add(&self.bytes, &self.entries);
        Record {
            block: block.clone(),
            start: offset(start),
            entries: Some((offset(first), offset(self.entries.len()))).into(),
            followed_by: b',',
            layout,
        }
    }

    #[inline(always)]
    fn release_excess(&mut self) {
        if self.bytes.capacity() > MAX_RETAINED_BYTES {
            (self.bytes, self.entries, self.transcoder) = Default::default();
        }
    }
}
