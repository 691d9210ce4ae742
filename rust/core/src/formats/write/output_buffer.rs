//! The buffer that a request is written to.
//!
//! It only borrows long texts, and remembers where they belong. So each is copied once, into the
//! final output, and a walk through the JSON written so far does not have to scan them.

use crate::formats::common::values::Text;
use crate::memory::Buffer;
use crate::message::output::Chunks;

/// Below this, copying twice is cheaper than noting where the bytes are.
const LONG_BYTES: usize = 96;

pub struct OutputBuffer<'a> {
    /// The JSON, in which the long texts are left out of their strings.
    pub json: Buffer,
    /// Each long text, with the offset in `json` where it belongs.
    long_texts: Buffer<(usize, Text<'a>)>,
    shortest_left_out: usize,
}

impl<'a> OutputBuffer<'a> {
    /// What is written follows what `json` has. Unless `may_have_gaps` is set, every text is copied into it.
    pub fn new(json: Buffer, may_have_gaps: bool) -> Self {
        let shortest_left_out = if may_have_gaps { LONG_BYTES } else { usize::MAX };
        Self { json, long_texts: Buffer::new(), shortest_left_out }
    }

    /// Add to a string that is a value, not a key.
    #[inline(always)]
    pub fn push_text(&mut self, text: Text<'a>) {
        if text.len() < self.shortest_left_out {
            self.json.extend_from_slice(text);
        } else {
            self.long_texts.push((self.json.len(), text));
        }
    }

    /// Take out what was written since `start`, with its texts.
    pub fn take_from(&mut self, start: usize) -> Buffer {
        let first = self.long_texts.partition_point(|(at, _)| *at <= start);
        let mut taken = Buffer::new();
        self.write_from(start, first, |chunk| taken.extend_from_slice(chunk));
        self.long_texts.truncate(first);
        self.json.truncate(start);
        taken
    }

    #[inline(always)]
    fn write_from(&self, mut start: usize, first_text: usize, mut put: impl FnMut(&[u8])) {
        for &(at, text) in &self.long_texts[first_text..] {
            put(&self.json[start..at]);
            put(text);
            start = at;
        }
        put(&self.json[start..]);
    }
}

impl Chunks for OutputBuffer<'_> {
    fn length(&self) -> usize {
        self.json.len() + self.long_texts.iter().map(|(_, text)| text.len()).sum::<usize>()
    }

    #[inline(always)]
    fn write(&self, put: impl FnMut(&[u8])) {
        self.write_from(0, 0, put);
    }
}
