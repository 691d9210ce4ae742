//! Writes a client's event for each of a provider's events that matched a template.

use super::frames::{Frame, write_binary};
use super::template::Match;
use crate::json::normalize::normalize;
use crate::memory::Buffer;

/// An event with a gap in it. `PieceTemplate` in `formats/replying.py` has the same fields.
pub struct EventWriter {
    before: Buffer,
    after: Buffer,
    /// The position in `after` of a rising number, and the next such number.
    counter: Option<(usize, u64)>,
    /// The headers, if the event goes in a binary frame.
    headers: Option<Buffer>,
    /// Whether the provider's whole JSON fills the gap, and not only its text.
    forwards: bool,
}

impl EventWriter {
    pub fn around_text(
        [before, after]: [&[u8]; 2],
        counter: Option<(usize, u64)>,
        headers: Option<&[u8]>,
    ) -> Option<Self> {
        let copy = |bytes| Buffer::concat(&[bytes]);
        counter.is_none_or(|(at, _)| at <= after.len()).then(|| Self {
            before: copy(before),
            after: copy(after),
            counter,
            headers: headers.map(copy),
            forwards: false,
        })
    }

    /// Passes events on, framed as `example` is.
    pub fn forwarding(example: &[u8]) -> Option<Self> {
        let frame = Frame::of(example)?;
        let writer = if frame.is_binary {
            Self::around_text([b"", b""], None, Some(frame.before))
        } else {
            Self::around_text([frame.before, frame.after], None, None)
        };
        Some(Self { forwards: true, ..writer? })
    }

    #[inline]
    pub fn write(&mut self, found: &Match<'_>, out: &mut Buffer) {
        match &self.headers {
            Some(headers) => write_binary(headers, out, |out| self.fill(found, out)),
            None => self.fill(found, out),
        }
        if let Some((_, next)) = &mut self.counter {
            *next = next.saturating_add(1);
        }
    }

    #[inline(always)]
    fn fill(&self, found: &Match<'_>, out: &mut Buffer) {
        out.extend_from_slice(&self.before);
        if self.forwards {
            normalize(found.payload, out).expect("an event that matches is valid");
        } else {
            out.extend_from_slice(found.text.bytes());
        }
        let Some((at, number)) = self.counter else { return out.extend_from_slice(&self.after) };
        let (head, tail) = self.after.split_at(at);
        out.push_all(&[head, itoa::Buffer::new().format(number).as_bytes(), tail]);
    }
}
