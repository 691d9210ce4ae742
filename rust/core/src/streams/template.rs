//! Matches the events that equal an earlier one, but for their text and a counter or two.
//!
//! A template is that event's bytes with holes in them. Each hole takes only valid JSON of the same
//! type, so an event that matches is valid, and has the same structure.

use super::frames::Frame;
use crate::json::normalize::Reader;
use crate::json::simd::{Kernels, Stop, StrFlags, kernels};
use crate::json::tape::Tape;
use crate::json::text::{JsonStr, has_lone_surrogate};
use crate::json::{Json, leading_string};
use crate::limits::MAX_MESSAGE_BYTES;
use crate::memory::Buffer;

/// Any count of up to this many digits is valid wherever another is.
const MAX_COUNT_DIGITS: usize = 15;
/// A cut event is matched anew with each chunk, so only a short one may wait.
const MAX_CUT_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Hole {
    /// The string that the event adds to the reply.
    Text,
    /// A string of plain ASCII, such as a time.
    Word,
    /// A whole number above zero.
    Count,
    /// The spaces with which Anthropic pads an event.
    Padding,
}

/// Where an event's values are.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    /// An array of the keys and indices that lead to the text.
    pub text_path: Json<'a>,
    /// An array of the keys under which words and counts may change.
    pub changing_keys: Json<'a>,
    /// Whether the text is a piece of a call's arguments.
    pub is_call: bool,
}

pub struct Template {
    /// The bytes outside the holes. Those of a binary frame are its payload's.
    fixed: Buffer,
    /// Each hole, with its position in `fixed`.
    holes: Buffer<(usize, Hole)>,
    /// The headers, if the events are binary frames.
    headers: Option<Buffer>,
    /// How many bytes of an event in text come before its JSON, and how many after.
    margins: (usize, usize),
    is_call: bool,
}

pub struct Match<'a> {
    pub text: JsonStr<'a>,
    pub payload: &'a [u8],
    /// That of the whole event.
    pub length: usize,
}

impl Template {
    pub fn of(event: &[u8], layout: Layout<'_>) -> Option<Self> {
        let frame = Frame::of(event)?;
        let tape = Tape::read(frame.payload).ok()?;
        let is_one_line = memchr::memchr2(b'\n', b'\r', frame.payload).is_none();
        (is_one_line && !has_line_separator(tape.root().json().0)).then_some(())?;
        let before = if frame.is_binary { b"" } else { frame.before };
        let mut finder = HoleFinder {
            reader: Reader::new(frame.payload),
            changing_keys: layout.changing_keys,
            scratch: Buffer::new(),
            fixed: Buffer::concat(&[before]),
            holes: Buffer::new(),
            copied: 0,
        };
        let path: Buffer<_> = layout.text_path.items().collect();
        finder.value(Some(&path), false)?;
        let last_brace = frame.payload.len().checked_sub(1)?;
        let padding = frame.payload[..last_brace].iter().rev().take_while(|byte| **byte == b' ');
        finder.cut(last_brace - padding.count(), last_brace, Hole::Padding)?;
        let HoleFinder { mut fixed, holes, .. } = finder;
        fixed.push_all(&[&frame.payload[last_brace..], frame.after]);
        holes.iter().any(|(_, hole)| *hole == Hole::Text).then(|| Self {
            fixed,
            holes,
            headers: frame.is_binary.then(|| Buffer::concat(&[frame.before])),
            margins: (before.len(), frame.after.len()),
            is_call: layout.is_call,
        })
    }

    /// The event that `data` starts with, if it matches. Text that it must rewrite is in `scratch`.
    #[inline]
    pub fn find<'a>(&self, data: &'a [u8], scratch: &'a mut Buffer) -> Option<Match<'a>> {
        let (text, payload, length) = if let Some(headers) = &self.headers {
            let (frame, length) = Frame::binary(data).filter(|(it, _)| *it.before == **headers)?;
            let (text, matched) = self.text_and_length(frame.payload, scratch)?;
            (matched == frame.payload.len()).then_some((text, frame.payload, length))?
        } else {
            let data = &data[..data.len().min(MAX_MESSAGE_BYTES)];
            let (text, length) = self.text_and_length(data, scratch)?;
            (text, &data[self.margins.0..length - self.margins.1], length)
        };
        self.only_adds(text).then_some(Match { text, payload, length })
    }

    /// Whether `data` looks like the start of such an event, and cannot yet hold a whole one.
    pub fn is_cut_event(&self, data: &[u8]) -> bool {
        if data.is_empty() || data.len() > MAX_CUT_BYTES {
            return false;
        }
        if self.headers.is_some() {
            return Frame::is_cut_binary(data);
        }
        let (opening, rest) = data.split_at(data.len().min(self.margins.0 + 1));
        self.fixed.starts_with(opening)
            && memchr::memchr2(b'\n', b'\r', rest).is_none()
            && !matches!(rest.trim_ascii_end(), [.., b'}' | b']' | b','])
    }

    /// Whether this text needs nothing but to be added to what came before.
    #[inline(always)]
    fn only_adds(&self, text: JsonStr<'_>) -> bool {
        let JsonStr { content, flags } = text;
        // Some servers start a call's arguments anew, and some cut a surrogate pair in two.
        !(content.is_empty()
            || (self.is_call && content.trim_ascii_start().starts_with(b"{"))
            || (flags.has(StrFlags::ESCAPED) && has_lone_surrogate(content))
            || (flags.has(StrFlags::NON_ASCII) && has_line_separator(content)))
    }

    #[inline(always)]
    fn text_and_length<'a>(
        &self,
        data: &'a [u8],
        scratch: &'a mut Buffer,
    ) -> Option<(JsonStr<'a>, usize)> {
        let (mut rest, mut start) = (data, 0);
        let (mut text, mut scratch) = (None, Some(scratch));
        for &(end, hole) in &self.holes {
            rest = without_prefix(rest, &self.fixed[start..end])?;
            let length = match hole {
                Hole::Text => text.insert(read_string(rest, scratch.take()?)?).1,
                Hole::Word => word_length(rest)?,
                Hole::Count => count_length(rest)?,
                Hole::Padding => rest.iter().take_while(|byte| **byte == b' ').count(),
            };
            (rest, start) = (&rest[length..], end);
        }
        Some((text?.0, data.len() - without_prefix(rest, &self.fixed[start..])?.len()))
    }
}

/// As `strip_prefix`, but a few bytes are compared with no call of `memcmp`.
#[inline(always)]
fn without_prefix<'a>(data: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    let (head, rest) = data.split_at_checked(prefix.len())?;
    if prefix.len() < 8 { head.iter().eq(prefix) } else { head == prefix }.then_some(rest)
}

/// The string that `data` starts with, in canonical form, and how many bytes it took.
#[inline(always)]
fn read_string<'a>(data: &'a [u8], scratch: &'a mut Buffer) -> Option<(JsonStr<'a>, usize)> {
    data.starts_with(b"\"").then_some(())?;
    // Near the end of the data, a vector kernel would have to pad it first.
    let Stop { at, flags } =
        if data.len() < 64 { Kernels::SCALAR } else { kernels() }.scan(data, 1);
    let content = &data[1..at];
    let is_utf8 = || !flags.has(StrFlags::NON_ASCII) || simdutf8::basic::from_utf8(content).is_ok();
    if data.get(at) == Some(&b'"') && is_utf8() {
        return Some((JsonStr { content, flags }, at + 1));
    }
    let mut reader = Reader::new(data);
    scratch.clear();
    reader.value(0, scratch).ok()?;
    Some((leading_string(scratch), reader.at))
}

#[inline(always)]
fn word_length(data: &[u8]) -> Option<usize> {
    let rest = data.strip_prefix(b"\"")?;
    let word = &rest[..memchr::memchr(b'"', rest)?];
    JsonStr::plain(word).map(|_| word.len() + 2)
}

#[inline(always)]
fn count_length(data: &[u8]) -> Option<usize> {
    let length = data.iter().take_while(|byte| byte.is_ascii_digit()).count();
    ((1..=MAX_COUNT_DIGITS).contains(&length) && data[0] != b'0').then_some(length)
}

/// Whether the text has U+0085, U+2028 or U+2029. Some SDKs split a stream into lines at these, so
/// Python writes them as escapes.
fn has_line_separator(text: &[u8]) -> bool {
    let is_at = |at| matches!(text[at..], [0xc2, 0x85, ..] | [0xe2, 0x80, 0xa8 | 0xa9, ..]);
    memchr::memchr2_iter(0xc2, 0xe2, text).any(is_at)
}

/// Walks an event's JSON, which is known to be valid, and copies all but its holes.
struct HoleFinder<'a> {
    reader: Reader<'a>,
    changing_keys: Json<'a>,
    scratch: Buffer,
    fixed: Buffer,
    holes: Buffer<(usize, Hole)>,
    /// How much of the JSON has been copied or cut out.
    copied: usize,
}

impl HoleFinder<'_> {
    /// `path` leads from this value to the text, if that is inside it.
    fn value(&mut self, path: Option<&[Json<'_>]>, may_change: bool) -> Option<()> {
        let first = self.reader.peek()?;
        if matches!(first, b'{' | b'[') {
            return self.container(first == b'{', path, may_change);
        }
        let start = self.reader.at;
        self.scalar()?;
        let value = &self.reader.input[start..self.reader.at];
        let hole = match path {
            Some([]) => Hole::Text,
            _ if may_change && word_length(value) == Some(value.len()) => Hole::Word,
            _ if may_change && count_length(value) == Some(value.len()) => Hole::Count,
            _ => return Some(()),
        };
        self.cut(start, self.reader.at, hole)
    }

    fn container(
        &mut self,
        is_object: bool,
        path: Option<&[Json]>,
        may_change: bool,
    ) -> Option<()> {
        let (mut index, mut steps_taken) = (0_usize, 0);
        while self.reader.has_next(if is_object { b'}' } else { b']' }, index == 0).ok()? {
            if is_object {
                self.scalar()?;
                self.reader.take(b':');
            } else {
                self.scratch.clear();
                self.scratch.extend_from_slice(itoa::Buffer::new().format(index).as_bytes());
            }
            let step = Json(&self.scratch);
            let inner = path.and_then(<[_]>::split_first);
            let inner = inner.filter(|(first, _)| first.0 == step.0).map(|(_, rest)| rest);
            let may_change = may_change || self.changing_keys.items().any(|key| key == step);
            steps_taken += usize::from(inner.is_some());
            self.value(inner, may_change)?;
            index += 1;
        }
        // With a repeated key, only the last value counts.
        (steps_taken <= 1).then_some(())
    }

    fn scalar(&mut self) -> Option<()> {
        self.scratch.clear();
        self.reader.value(0, &mut self.scratch).ok()
    }

    fn cut(&mut self, start: usize, end: usize, hole: Hole) -> Option<()> {
        self.fixed.extend_from_slice(self.reader.input.get(self.copied..start)?);
        self.holes.push((self.fixed.len(), hole));
        self.copied = end;
        Some(())
    }
}
