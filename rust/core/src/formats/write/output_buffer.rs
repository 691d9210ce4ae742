//! The buffer that a request is written to.
//!
//! It only borrows long texts and runs of plain messages, and remembers where they belong. So each
//! is copied once, into the final output, and a walk through the JSON written so far does not have
//! to scan them.

use crate::formats::common::values::Text;
use crate::memory::Buffer;
use crate::message::output::Chunks;
use crate::message::role::Role;
use crate::message::views::View;

/// Below this, copying twice is cheaper than noting where the bytes are.
const LONG_BYTES: usize = 96;

/// The JSON before and after the text of a turn that has only plain text.
#[derive(PartialEq, Eq)]
pub struct PlainTurn {
    pub before_user: &'static str,
    pub before_assistant: &'static str,
    pub after: &'static str,
}

impl PlainTurn {
    /// The stored format has the same, after the id.
    pub const DEFAULT: Self = Self {
        before_user: r#"{"role":"user","content":""#,
        before_assistant: r#"{"role":"assistant","content":""#,
        after: "\"}",
    };

    /// Give the JSON of plain messages, with a comma after each.
    #[inline(always)]
    fn write(&self, messages: &[View<'_>], mut put: impl FnMut(&[u8])) {
        let is_as_stored = *self == Self::DEFAULT;
        for message in messages {
            if is_as_stored {
                put(b"{");
                put(message.after_id());
            } else {
                let is_user = message.role() == Role::User;
                put(if is_user { self.before_user } else { self.before_assistant }.as_bytes());
                put(message.simple_text().unwrap_or_default().bytes());
                put(self.after.as_bytes());
            }
            put(b",");
        }
    }
}

#[derive(Clone, Copy)]
enum Gap<'a> {
    Text(Text<'a>),
    Turns(&'a [View<'a>], &'static PlainTurn),
}

pub struct OutputBuffer<'a> {
    /// The JSON, which is valid without what is in the gaps.
    pub json: Buffer,
    /// Each gap, with the offset in `json` where it belongs.
    gaps: Buffer<(usize, Gap<'a>)>,
    gap_bytes: usize,
    shortest_left_out: usize,
}

impl<'a> OutputBuffer<'a> {
    /// It appends to `json`. Unless `may_have_gaps` is set, everything is copied into that.
    pub fn new(json: Buffer, may_have_gaps: bool) -> Self {
        let shortest_left_out = if may_have_gaps { LONG_BYTES } else { usize::MAX };
        Self { json, gaps: Buffer::new(), gap_bytes: 0, shortest_left_out }
    }

    /// Add to a string that is a value, not a key.
    #[inline(always)]
    pub fn push_text(&mut self, text: Text<'a>) {
        if text.len() < self.shortest_left_out {
            self.json.extend_from_slice(text);
        } else {
            self.gaps.push((self.json.len(), Gap::Text(text)));
            self.gap_bytes += text.len();
        }
    }

    /// Add plain messages to an array, with a comma after each. Another item must follow them.
    pub fn push_turns(&mut self, messages: &'a [View<'a>], form: &'static PlainTurn) {
        if self.shortest_left_out == usize::MAX {
            form.write(
                messages,
                #[inline(always)]
                |chunk| self.json.extend_from_slice(chunk),
            );
        } else {
            self.gaps.push((self.json.len(), Gap::Turns(messages, form)));
            form.write(messages, |chunk| self.gap_bytes += chunk.len());
        }
    }

    /// Take out what was written since `start`, with its gaps filled.
    pub fn take_from(&mut self, start: usize) -> Buffer {
        let first = self.gaps.partition_point(|(at, _)| *at <= start);
        let mut taken = Buffer::new();
        self.write_from(start, first, |chunk| taken.extend_from_slice(chunk));
        self.gap_bytes -= taken.len() - (self.json.len() - start);
        self.gaps.truncate(first);
        self.json.truncate(start);
        taken
    }

    #[inline(always)]
    fn write_from(&self, mut start: usize, first_gap: usize, mut put: impl FnMut(&[u8])) {
        for &(at, gap) in &self.gaps[first_gap..] {
            put(&self.json[start..at]);
            match gap {
                Gap::Text(text) => put(text),
                Gap::Turns(messages, form) => form.write(
                    messages,
                    #[inline(always)]
                    |chunk| put(chunk),
                ),
            }
            start = at;
        }
        put(&self.json[start..]);
    }
}

impl Chunks for OutputBuffer<'_> {
    fn length(&self) -> usize {
        self.json.len() + self.gap_bytes
    }

    #[inline(always)]
    fn write(&self, put: impl FnMut(&[u8])) {
        self.write_from(0, 0, put);
    }
}
