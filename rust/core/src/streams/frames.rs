//! The bytes around an event's JSON: a server-sent event, a line, or a binary frame of AWS.

use crate::limits::MAX_MESSAGE_BYTES;
use crate::memory::Buffer;

/// A binary frame starts with its length, its headers' length, and a checksum of the two.
const PRELUDE_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 4;

pub struct Frame<'a> {
    /// What comes before the JSON. In a binary frame, that is the headers.
    pub before: &'a [u8],
    pub payload: &'a [u8],
    pub after: &'a [u8],
    pub is_binary: bool,
}

impl<'a> Frame<'a> {
    /// Split one whole event, whose JSON is an object. The JSON is not checked.
    pub fn of(event: &'a [u8]) -> Option<Self> {
        if let Some((frame, length)) = Self::binary(event) {
            return (length == event.len()).then_some(frame);
        }
        let (before, rest) = event.split_at(memchr::memchr(b'{', event)?);
        let (payload, after) = rest.split_at(memchr::memrchr(b'}', rest)? + 1);
        let is_text = before.iter().all(|byte| matches!(byte, b' '..=b'~' | b'\r' | b'\n'));
        let ends_line = after.ends_with(b"\n") && after.trim_ascii().is_empty();
        (is_text && ends_line).then_some(Self { before, payload, after, is_binary: false })
    }

    /// Whether `data` is a binary frame's start, with no fault so far, and not all of it.
    pub fn is_cut_binary(data: &[u8]) -> bool {
        number_at(data, 8).is_none_or(|checksum| {
            let is_short = |length| (data.len() + 1..=MAX_MESSAGE_BYTES).contains(&length);
            checksum == crc32fast::hash(&data[..8])
                && number_at(data, 0).is_some_and(|length| is_short(length as usize))
        })
    }

    /// The binary frame that `data` starts with, and its length, if both checksums are right.
    #[inline]
    pub fn binary(data: &'a [u8]) -> Option<(Self, usize)> {
        let (length, headers) = (number_at(data, 0)? as usize, number_at(data, 4)? as usize);
        let end = length.checked_sub(CHECKSUM_BYTES).filter(|_| length <= MAX_MESSAGE_BYTES)?;
        let (before, payload) = data.get(PRELUDE_BYTES..end)?.split_at_checked(headers)?;
        let is_checked = |end| number_at(data, end) == Some(crc32fast::hash(&data[..end]));
        let frame = Self { before, payload, after: b"", is_binary: true };
        (is_checked(8) && is_checked(end)).then_some((frame, length))
    }
}

#[inline(always)]
fn number_at(data: &[u8], at: usize) -> Option<u32> {
    data.get(at..)?.first_chunk().copied().map(u32::from_be_bytes)
}

/// Append a binary frame, whose JSON `write_payload` appends.
#[inline]
pub fn write_binary(headers: &[u8], out: &mut Buffer, write_payload: impl FnOnce(&mut Buffer)) {
    let start = out.len();
    out.push_all(&[&[0; PRELUDE_BYTES], headers]);
    write_payload(out);
    let frame = &mut out[start..];
    let as_field = |length| u32::try_from(length).expect("an event is under 4 GiB").to_be_bytes();
    let length = as_field(frame.len() + CHECKSUM_BYTES);
    frame[..4].copy_from_slice(&length);
    frame[4..8].copy_from_slice(&as_field(headers.len()));
    let checksum = crc32fast::hash(&frame[..8]);
    frame[8..PRELUDE_BYTES].copy_from_slice(&checksum.to_be_bytes());
    let checksum = crc32fast::hash(frame);
    out.extend_from_slice(&checksum.to_be_bytes());
}
