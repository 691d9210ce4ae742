//! Collects a document for saving without copying it: slices of the messages' own blocks, with
//! framing such as brackets and commas between them.

use std::ops::Range;

use crate::memory::Buffer;
use crate::message::block::Block;
use crate::message::record::Record;

/// A document that is written as a series of byte slices.
pub trait Chunks: Sync {
    /// The total length of the slices that `write` gives.
    fn length(&self) -> usize;
    fn write(&self, put: impl FnMut(&[u8]));
}

struct Run {
    /// How much of the framing comes before this run.
    framing_end: usize,
    block: Block,
    span: Range<u32>,
}

/// A document to be written. It keeps its blocks alive, so the messages may go meanwhile.
#[derive(Default)]
pub struct Output {
    /// Bytes added here follow everything added before.
    pub framing: Buffer,
    runs: Buffer<Run>,
}

// SAFETY: through `&Output`, blocks are only read: none is cloned, dropped or added to.
#[allow(unsafe_code)]
unsafe impl Sync for Output {}

impl Output {
    /// Add messages with `separator` between them. Neighbours in one block become a single run.
    /// Stops and returns `None` at an item that is `None`.
    #[inline]
    pub fn push_messages<'a>(
        &mut self,
        mut records: impl Iterator<Item = Option<&'a Record>>,
        separator: u8,
    ) -> Option<()> {
        let Some(first) = records.next() else { return Some(()) };
        let mut last = first?;
        let mut start = last.start;
        for record in records {
            let record = record?;
            if last.followed_by != separator || !last.is_followed_by(record) {
                self.push_run(&last.block, start..last.end());
                self.framing.push(separator);
                start = record.start;
            }
            last = record;
        }
        self.push_run(&last.block, start..last.end());
        Some(())
    }

    #[inline(always)]
    fn push_run(&mut self, block: &Block, span: Range<u32>) {
        self.runs.push(Run { framing_end: self.framing.len(), block: block.clone(), span });
    }

    pub fn has_messages(&self) -> bool {
        !self.runs.is_empty()
    }

    /// Let go of the blocks. Small buffers are kept for the next document.
    #[inline]
    pub fn clear(&mut self) {
        if self.framing.capacity() + self.runs.capacity() * size_of::<Run>() > 256 * 1024 {
            *self = Self::default();
        }
        self.framing.clear();
        self.runs.clear();
    }
}

impl Chunks for Output {
    #[inline]
    fn length(&self) -> usize {
        self.framing.len() + self.runs.iter().map(|run| run.span.len()).sum::<usize>()
    }

    #[inline(always)]
    fn write(&self, mut put: impl FnMut(&[u8])) {
        let mut framing_start = 0;
        for run in &self.runs {
            put(&self.framing[framing_start..run.framing_end]);
            put(&run.block.bytes()[run.span.start as usize..run.span.end as usize]);
            framing_start = run.framing_end;
        }
        put(&self.framing[framing_start..]);
    }
}
