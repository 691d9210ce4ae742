//! Converts between escaped JSON strings and the arrays of code points that Python's `str` holds.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::json::simd::scalar::{push_char, push_escape, push_unicode_escape, unicode_escape};
use crate::json::simd::{StrFlags, kernels, plain_length};
use crate::memory::Arena;
use crate::memory::Buffer;

/// The content of a JSON string in canonical form: still escaped, and without its quotes. Only this
/// crate can make one, so its flags can be trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JsonStr<'a> {
    pub(crate) content: &'a [u8],
    pub(crate) flags: StrFlags,
}

impl<'a> JsonStr<'a> {
    /// The text itself, if it is printable ASCII with nothing to escape.
    #[inline(always)]
    pub fn plain(text: &'a [u8]) -> Option<Self> {
        let is_odd =
            |byte: &u8| u8::from(!matches!(byte, b' '..=b'~') || matches!(byte, b'"' | b'\\'));
        let is_plain = text.iter().fold(0, |any, byte| any | is_odd(byte)) == 0;
        is_plain.then_some(Self { content: text, flags: StrFlags::default() })
    }

    /// A string from the program itself. Panics unless it is printable ASCII with nothing to
    /// escape.
    #[inline(always)]
    pub fn literal(word: &'a str) -> Self {
        Self::plain(word.as_bytes()).expect("a word is plain")
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        self.content
    }

    /// The code points, if they are the stored bytes themselves.
    #[inline(always)]
    pub fn as_ascii(self) -> Option<Narrowest<'a>> {
        (self.flags == StrFlags::default()).then_some(Narrowest(Points::Ascii(self.content)))
    }
}

/// Valid code points, in the narrowest width that holds them. Python trusts its strings to be so.
#[derive(Clone, Copy)]
pub struct Narrowest<'a>(Points<'a>);

impl<'a> Narrowest<'a> {
    #[inline(always)]
    pub fn points(self) -> Points<'a> {
        self.0
    }
}

/// Code points in an array of one width, which is how Python holds a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Points<'a> {
    Ascii(&'a [u8]),
    /// At least one is past U+007F.
    Latin1(&'a [u8]),
    /// At least one is past U+00FF.
    Ucs2(&'a [u16]),
    /// At least one is past U+FFFF.
    Ucs4(&'a [u32]),
}

/// Scratch space, kept between calls to spare the allocator.
#[derive(Default)]
pub struct Transcoder {
    bytes: Buffer,
    ucs2: Buffer<u16>,
    ucs4: Buffer<u32>,
}

impl Transcoder {
    pub const fn new() -> Self {
        Self { bytes: Buffer::new(), ucs2: Buffer::new(), ucs4: Buffer::new() }
    }

    /// Give back the memory that an unusually long string needed.
    #[inline]
    pub fn release_excess(&mut self) {
        if self.bytes.capacity() + self.ucs2.capacity() + self.ucs4.capacity() > 1 << 18 {
            *self = Self::new();
        }
    }

    #[inline]
    pub fn decode<'a>(&'a mut self, string: JsonStr<'a>) -> Narrowest<'a> {
        Narrowest(self.narrowest(string))
    }

    /// The width is right for any bytes, even if they are not in canonical form.
    #[inline]
    fn narrowest<'a>(&'a mut self, string: JsonStr<'a>) -> Points<'a> {
        let mut text = string.content;
        let mut non_ascii = string.flags.has(StrFlags::NON_ASCII);
        if string.flags.has(StrFlags::ESCAPED) {
            self.bytes.clear();
            non_ascii |= unescape(text, &mut self.bytes);
            text = &self.bytes;
        }
        if !non_ascii {
            return Points::Ascii(if string.flags.has(StrFlags::ESCAPED) {
                &self.bytes
            } else {
                string.content
            });
        }
        self.ucs2.clear();
        let read = kernels().widen(text, &mut self.ucs2);
        if read < text.len() {
            let first_astral = self.ucs2.len();
            widen_astral(&text[read..], &mut self.ucs2, &mut self.ucs4);
            assert!(self.ucs4.get(first_astral).is_some(), "stored text is UTF-8");
            return Points::Ucs4(&self.ucs4);
        }
        let is_wide = |chunk: &[u16]| chunk.iter().fold(0, |all, point| all | point) > 0xff;
        if self.ucs2.chunks(32).any(is_wide) {
            return Points::Ucs2(&self.ucs2);
        }
        self.bytes.clear();
        self.bytes.push_mapped(&self.ucs2, |point| point.to_le_bytes()[0]);
        assert!(!self.bytes.is_ascii(), "stored text is UTF-8");
        Points::Latin1(&self.bytes)
    }

    /// Encode code points as a JSON string, which is kept in `arena`.
    #[inline]
    pub fn store<'a>(&mut self, points: Points<'_>, arena: &'a Arena) -> JsonStr<'a> {
        let (content, flags) = arena.alloc_with(|out| self.encode(points, out));
        JsonStr { content, flags: StrFlags::from_bits(flags.bits()) }
    }

    /// Append the canonical form, without quotes. Two adjacent surrogate halves become one
    /// character.
    #[inline]
    pub fn encode(&mut self, points: Points<'_>, out: &mut Buffer) -> StrFlags {
        let units = match points {
            Points::Ascii(text) => return escape(text, out),
            Points::Ucs2(text) => text,
            Points::Latin1(text) => {
                self.ucs2.clear();
                self.ucs2.push_mapped(text, u16::from);
                &self.ucs2
            }
            Points::Ucs4(text) => {
                self.ucs2.clear();
                text.chunks(32).for_each(|chunk| push_utf16(chunk, &mut self.ucs2));
                &self.ucs2
            }
        };
        encode_utf16(units, &mut self.bytes, out)
    }
}

#[inline(always)]
pub(crate) fn escape(text: &[u8], out: &mut Buffer) -> StrFlags {
    let plain_end = out.len() + text.len();
    kernels().escape(text, out);
    StrFlags::new(out.len() != plain_end, false)
}

/// Whether this is a short text of ASCII with nothing to escape, as most keys and names are.
///
/// For those, a kernel's padded blocks cost more than they save. Here the reads overlap instead.
#[inline(always)]
pub(crate) fn is_short_and_plain(text: &[u8]) -> bool {
    #[inline(always)]
    fn both_ends<const N: usize>(text: &[u8]) -> Option<[u8; 16]> {
        let (first, last) = (text.first_chunk::<N>()?, text.last_chunk::<N>()?);
        Some(std::array::from_fn(|at| if at & N == 0 { first } else { last }[at % N]))
    }
    let is_plain = |lanes: &[u8; 16]| plain_length(lanes) >= 16;
    match text.last_chunk() {
        Some(last) => {
            text.len() <= 256 && text.as_chunks().0.iter().all(is_plain) && is_plain(last)
        }
        None => match both_ends::<8>(text).or_else(|| both_ends::<4>(text)) {
            Some(lanes) => is_plain(&lanes),
            None => text.iter().all(|byte| (b' '..0x80).contains(byte) && !b"\"\\".contains(byte)),
        },
    }
}

#[allow(clippy::cast_possible_truncation, reason = "each cast is of a value below 0x10000")]
fn push_utf16(points: &[u32], out: &mut Buffer<u16>) {
    if points.iter().fold(0, |all, point| all | point) <= 0xffff {
        return out.push_mapped(points, |point| point as u16);
    }
    for &point in points {
        match point.checked_sub(0x10000) {
            Some(bits) => {
                out.extend([0xd800 | (bits >> 10) as u16, 0xdc00 | (bits & 0x3ff) as u16]);
            }
            None => out.push(point as u16),
        }
    }
}

fn encode_utf16(mut units: &[u16], utf8: &mut Buffer, out: &mut Buffer) -> StrFlags {
    let mut flags = StrFlags::NON_ASCII;
    loop {
        utf8.clear();
        let read = kernels().narrow(units, utf8);
        flags |= escape(utf8, out);
        let [first, rest @ ..] = &units[read..] else { return flags };
        if let Some(character) = rest.first().and_then(|second| join_halves(*first, *second)) {
            push_char(character, out);
            units = &rest[1..];
        } else {
            push_unicode_escape(*first, out);
            flags |= StrFlags::ESCAPED;
            flags |= StrFlags::SURROGATE;
            units = rest;
        }
    }
}

/// Finish decoding text that has a character past U+FFFF at its start.
fn widen_astral(mut text: &[u8], ucs2: &mut Buffer<u16>, ucs4: &mut Buffer<u32>) {
    ucs4.clear();
    loop {
        ucs4.push_mapped(ucs2, u32::from);
        ucs2.clear();
        let [lead, second, third, fourth, rest @ ..] = text else { return };
        let tail = [second, third, fourth].map(|byte| u32::from(byte & 0x3f));
        let point = tail.iter().fold(u32::from(lead & 7), |point, bits| point << 6 | bits);
        ucs4.push(point.clamp(0x1_0000, 0x10_ffff));
        text = &rest[kernels().widen(rest, ucs2)..];
    }
}

/// Append a stored string's text as UTF-8, where a lone surrogate takes three bytes like its
/// neighbours. Returns whether there was one.
#[inline]
pub fn unescape(mut content: &[u8], out: &mut Buffer) -> bool {
    let mut met_surrogate = false;
    loop {
        content = &content[kernels().unescape(content, out)..];
        let Some(unit) = unicode_escape(content) else { return met_surrogate };
        let [high, low] = unit.to_be_bytes();
        if unit < 0x80 {
            out.push(low);
        } else {
            met_surrogate = true;
            out.extend([0xe0 | high >> 4, 0x80 | (high & 15) << 2 | low >> 6, 0x80 | low & 0x3f]);
        }
        content = &content[6..];
    }
}

/// Whether JSON in canonical form has a lone surrogate, the only escape that starts `\ud`.
pub fn has_lone_surrogate(json: &[u8]) -> bool {
    static START: LazyLock<Finder> = LazyLock::new(|| Finder::new(br"\ud"));
    let backslashes_before =
        |at| json[..at].iter().rev().take_while(|byte| **byte == b'\\').count();
    // A search for one byte is quicker, and most JSON has no escape at all.
    memchr::memchr(b'\\', json).is_some_and(|at| START.find(&json[at..]).is_some())
        && START.find_iter(json).any(|at| backslashes_before(at) % 2 == 0)
}

pub(crate) fn join_halves(high: u16, low: u16) -> Option<char> {
    char::decode_utf16([high, low]).next()?.ok().filter(|character| character.len_utf16() == 2)
}

/// Append the canonical form of the `\u` escape, or pair of them, that `bytes` start with. Returns
/// how many bytes that took.
#[inline(always)]
pub(crate) fn normalize_unicode_escape(bytes: &[u8], out: &mut Buffer) -> Option<usize> {
    let unit = unicode_escape(bytes)?;
    match char::from_u32(unit.into()) {
        Some('\0'..' ' | '"' | '\\') => push_escape(unit.to_le_bytes()[0], out),
        Some(character) => push_char(character, out),
        None => {
            if let Some(pair) = unicode_escape(&bytes[6..]).and_then(|low| join_halves(unit, low)) {
                push_char(pair, out);
                return Some(12);
            }
            push_unicode_escape(unit, out);
        }
    }
    Some(6)
}

/// Whether `bytes` start with a `\u` escape that the canonical form has too.
pub(crate) fn is_canonical_unicode_escape(bytes: &[u8]) -> bool {
    let Some(unit) = unicode_escape(bytes) else { return false };
    let needed = match unit {
        0x08..=0x0a | 0x0c | 0x0d => false,
        ..0x20 => true,
        0xd800..0xe000 => {
            unicode_escape(&bytes[6..]).and_then(|low| join_halves(unit, low)).is_none()
        }
        _ => false,
    };
    needed && !bytes[2..6].iter().any(u8::is_ascii_uppercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_odd_byte_is_seen_at_every_place_in_a_short_text() {
        for length in (0..70).chain(250..=256) {
            let mut text: Buffer = std::iter::repeat_n(b'a', length).collect();
            assert!(is_short_and_plain(&text));
            for (at, odd) in (0..length).flat_map(|at| b"\"\\\x1f\0\x80".map(|odd| (at, odd))) {
                text[at] = odd;
                assert!(!is_short_and_plain(&text));
                text[at] = b'a';
            }
        }
    }
}
