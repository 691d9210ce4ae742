//! Strings: between their stored spelling and the code points that Python holds.

use crate::json::simd::scalar::{push_char, push_escape, push_unicode_escape, unicode_escape};
use crate::json::simd::{Traits, kernels};

/// A stored string, without its quotes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stored<'a> {
    pub content: &'a [u8],
    pub traits: Traits,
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

/// Working space, kept between calls to spare the allocator.
#[derive(Default)]
pub struct Transcoder {
    bytes: Vec<u8>,
    ucs2: Vec<u16>,
    ucs4: Vec<u32>,
}

impl Transcoder {
    pub const fn new() -> Self {
        Self { bytes: Vec::new(), ucs2: Vec::new(), ucs4: Vec::new() }
    }

    /// Give back the memory that an unusually long string needed.
    #[inline]
    pub fn release_excess(&mut self) {
        if self.bytes.capacity() + self.ucs2.capacity() + self.ucs4.capacity() > 1 << 18 {
            *self = Self::new();
        }
    }

    /// The string's code points, in the narrowest width that holds them.
    #[inline]
    pub fn decode<'a>(&'a mut self, string: Stored<'a>) -> Points<'a> {
        let mut text = string.content;
        let mut non_ascii = string.traits.has(Traits::NON_ASCII);
        if string.traits.has(Traits::ESCAPED) {
            self.bytes.clear();
            non_ascii |= unescape(text, &mut self.bytes);
            text = &self.bytes;
        }
        if !non_ascii {
            return Points::Ascii(if string.traits.has(Traits::ESCAPED) {
                &self.bytes
            } else {
                string.content
            });
        }
        self.ucs2.clear();
        let read = kernels().widen(text, &mut self.ucs2);
        if read < text.len() {
            widen_astral(&text[read..], &mut self.ucs2, &mut self.ucs4);
            return Points::Ucs4(&self.ucs4);
        }
        let is_wide = |chunk: &[u16]| chunk.iter().fold(0, |all, point| all | point) > 0xff;
        if self.ucs2.chunks(32).any(is_wide) {
            return Points::Ucs2(&self.ucs2);
        }
        self.bytes.clear();
        self.bytes.extend(self.ucs2.iter().map(|point| point.to_le_bytes()[0]));
        Points::Latin1(&self.bytes)
    }

    /// Append the stored spelling, without quotes. Two adjacent surrogate halves become one
    /// character.
    #[inline]
    pub fn encode(&mut self, points: Points<'_>, out: &mut Vec<u8>) -> Traits {
        let units = match points {
            Points::Ascii(text) => return escape(text, out),
            Points::Ucs2(text) => text,
            Points::Latin1(text) => {
                self.ucs2.clear();
                self.ucs2.extend(text.iter().copied().map(u16::from));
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
fn escape(text: &[u8], out: &mut Vec<u8>) -> Traits {
    let plain_end = out.len() + text.len();
    kernels().escape(text, out);
    Traits::new(out.len() != plain_end, false)
}

#[allow(clippy::cast_possible_truncation, reason = "each cast is of a value below 0x10000")]
fn push_utf16(points: &[u32], out: &mut Vec<u16>) {
    if points.iter().fold(0, |all, point| all | point) <= 0xffff {
        return out.extend(points.iter().map(|point| *point as u16));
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

fn encode_utf16(mut units: &[u16], utf8: &mut Vec<u8>, out: &mut Vec<u8>) -> Traits {
    let mut traits = Traits::NON_ASCII;
    loop {
        utf8.clear();
        let read = kernels().narrow(units, utf8);
        traits |= escape(utf8, out);
        let [first, rest @ ..] = &units[read..] else { return traits };
        if let Some(character) = rest.first().and_then(|second| join_halves(*first, *second)) {
            push_char(character, out);
            units = &rest[1..];
        } else {
            push_unicode_escape(*first, out);
            traits |= Traits::ESCAPED;
            traits |= Traits::SURROGATE;
            units = rest;
        }
    }
}

/// Finish decoding text that has a character past U+FFFF at its start.
fn widen_astral(mut text: &[u8], ucs2: &mut Vec<u16>, ucs4: &mut Vec<u32>) {
    ucs4.clear();
    loop {
        ucs4.extend(ucs2.drain(..).map(u32::from));
        let [lead, second, third, fourth, rest @ ..] = text else { return };
        let tail = [second, third, fourth].map(|byte| u32::from(byte & 0x3f));
        ucs4.push(tail.iter().fold(u32::from(lead & 7), |point, bits| point << 6 | bits));
        text = &rest[kernels().widen(rest, ucs2)..];
    }
}

/// Append a stored string's text as UTF-8, where a lone surrogate takes three bytes like its
/// neighbours. Says whether there was one.
#[inline]
pub fn unescape(mut content: &[u8], out: &mut Vec<u8>) -> bool {
    let mut met_surrogate = false;
    loop {
        content = &content[kernels().unescape(content, out)..];
        let Some(unit) = unicode_escape(content) else { return met_surrogate };
        let [high, low] = unit.to_be_bytes();
        if high == 0 {
            out.push(low);
        } else {
            met_surrogate = true;
            out.extend([0xe0 | high >> 4, 0x80 | (high & 15) << 2 | low >> 6, 0x80 | low & 0x3f]);
        }
        content = &content[6..];
    }
}

pub(crate) fn join_halves(high: u16, low: u16) -> Option<char> {
    char::decode_utf16([high, low]).next()?.ok().filter(|character| character.len_utf16() == 2)
}

/// Append the stored spelling of the `\u` escape, or pair of them, that `bytes` start with.
/// Returns how many bytes that took.
#[inline(always)]
pub(crate) fn respell_unicode_escape(bytes: &[u8], out: &mut Vec<u8>) -> Option<usize> {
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

/// Whether `bytes` start with a `\u` escape exactly as the stored spelling has it.
pub(crate) fn is_stored_unicode_escape(bytes: &[u8]) -> bool {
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
