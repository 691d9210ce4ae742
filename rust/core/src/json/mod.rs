//! JSON, with no knowledge of messages. `tape` parses any document, and `normalize` rewrites one in
//! canonical form.
//!
//! The canonical form is the one way in which chatcodec writes a value: no white space, the fewest
//! escapes, floats as Python prints them, and no repeated keys. This module has `Json`, a value
//! that is known to be in that form, so that walking it needs no checks.

pub mod columns;
mod fields;
pub(crate) mod keys;
pub mod normalize;
pub mod number;
pub mod search;
pub mod simd;
pub mod tape;
pub mod text;

use crate::json::simd::{StrFlags, kernels};
use crate::json::text::JsonStr;
use crate::memory::Buffer;

/// Exactly one valid JSON value, in canonical form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Json<'a>(pub &'a [u8]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl Type {
    pub fn name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Boolean => "a boolean",
            Self::Number => "a number",
            Self::String => "a string",
            Self::Array => "an array",
            Self::Object => "an object",
        }
    }
}

/// The string that `bytes` start with. With its quotes, it is two bytes longer than its content.
///
/// Panics at a raw control character or a bad escape, so the flags are right for any input.
#[inline(always)]
pub fn leading_string(bytes: &[u8]) -> JsonStr<'_> {
    if let Some(head @ [_, text @ .., _]) = bytes.first_chunk::<18>() {
        let end = 1 + simd::plain_length(text).min(16);
        if head[end] == b'"' {
            return JsonStr { content: &head[1..end], flags: StrFlags::default() };
        }
    }
    scanned_string(bytes)
}

fn scanned_string(bytes: &[u8]) -> JsonStr<'_> {
    let (mut at, mut flags) = (1, StrFlags::default());
    loop {
        let stop = kernels().scan(bytes, at);
        flags |= stop.flags;
        if bytes[stop.at] == b'"' {
            return JsonStr { content: &bytes[1..stop.at], flags };
        }
        assert!(bytes[stop.at..].starts_with(br"\u"), "a stored string is in canonical form");
        flags |= StrFlags::ESCAPED;
        at = stop.at + 2;
    }
}

/// The offset of the closing quote of the string that `bytes` start with.
#[inline(always)]
fn closing_quote(bytes: &[u8]) -> usize {
    let mut at = 1;
    loop {
        let near = bytes[at..].first_chunk().map_or(0, simd::quotes);
        at += match near {
            0 => memchr::memchr(b'"', &bytes[at..]).expect("a stored string ends"),
            _ => near.trailing_zeros() as usize,
        };
        if bytes[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0 {
            return at;
        }
        at += 1;
    }
}

/// Count the bytes for which `counts` is true. The compiler vectorizes this loop.
#[inline(always)]
pub(crate) fn count_where(bytes: &[u8], counts: impl Fn(u8) -> bool) -> usize {
    let count = |chunk: &[u8]| chunk.iter().map(|byte| u8::from(counts(*byte))).sum::<u8>();
    bytes.chunks(224).map(|chunk| usize::from(count(chunk))).sum()
}

impl<'a> Json<'a> {
    /// The value that `bytes` start with.
    #[inline(always)]
    pub fn leading(bytes: &'a [u8]) -> Self {
        let length = match bytes {
            [b'"', ..] => closing_quote(bytes) + 1,
            [b'[' | b'{', ..] => kernels().extent(bytes).0,
            _ => bytes.iter().take_while(|byte| !matches!(byte, b',' | b']' | b'}')).count(),
        };
        Self(&bytes[..length])
    }

    pub fn kind(self) -> Type {
        match self.0[0] {
            b'n' => Type::Null,
            b't' | b'f' => Type::Boolean,
            b'"' => Type::String,
            b'[' => Type::Array,
            b'{' => Type::Object,
            _ => Type::Number,
        }
    }

    /// A string, array or object without its first and last byte.
    pub fn inside(self) -> &'a [u8] {
        &self.0[1..self.0.len() - 1]
    }

    pub fn string(self) -> JsonStr<'a> {
        leading_string(self.0)
    }

    pub fn nests_deeper_than(self, limit: usize) -> bool {
        self.0.len() > 2 * limit
            && matches!(self.0, [b'[' | b'{', ..])
            && count_where(self.0, |byte| byte | 0x20 == b'{') > limit
            && kernels().extent(self.0).1 > limit
    }

    /// Whether it is null, or an empty array or object.
    #[inline(always)]
    pub fn is_blank(self) -> bool {
        matches!(self.0, b"null" | b"[]" | b"{}")
    }

    pub fn items(self) -> impl Iterator<Item = Self> + use<'a> {
        let mut rest = &self.0[1..];
        std::iter::from_fn(move || {
            (rest.len() > 1).then(|| {
                let item = Self::leading(rest);
                rest = &rest[item.0.len() + 1..];
                item
            })
        })
    }

    /// Each key, in canonical form without quotes, with its value.
    pub fn members(self) -> impl Iterator<Item = (&'a [u8], Self)> + use<'a> {
        let mut rest = &self.0[1..];
        std::iter::from_fn(move || {
            (rest.len() > 1).then(|| {
                let key = &rest[1..closing_quote(rest)];
                let value = Self::leading(&rest[key.len() + 3..]);
                rest = &rest[key.len() + value.0.len() + 4..];
                (key, value)
            })
        })
    }

    /// Whether an object has this key. A long object is searched first, which is faster than a walk.
    pub fn has_key(self, key: &str) -> bool {
        let may_have = || {
            let needle = Buffer::concat(&[b"\"", key.as_bytes(), b"\":"]);
            memchr::memmem::find(self.0, &needle).is_some()
        };
        (self.0.len() < 1024 || may_have()) && self.get(key).is_some()
    }

    /// Whether the value under these keys starts with `prefix`. Its end is never looked for.
    pub fn starts_with_at(self, path: &[&str], prefix: &[u8]) -> bool {
        let under = |mut rest: &'a [u8], key: &&str| {
            let mut separator = b'{';
            loop {
                rest = rest.strip_prefix(&[separator]).filter(|it| it.starts_with(b"\""))?;
                let name = &rest[1..closing_quote(rest)];
                rest = &rest[name.len() + 3..];
                if name == key.as_bytes() {
                    return Some(rest);
                }
                (rest, separator) = (&rest[Self::leading(rest).0.len()..], b',');
            }
        };
        path.iter().try_fold(self.0, under).is_some_and(|value| value.starts_with(prefix))
    }

    /// A member, if this is an object. It scans those before it: for more than one, use a tape.
    pub fn get(self, key: &str) -> Option<Self> {
        (self.kind() == Type::Object).then_some(())?;
        self.members().find(|(name, _)| *name == key.as_bytes()).map(|(_, value)| value)
    }
}

/// Append `,"key":value`.
#[inline(always)]
pub fn push_member(key: impl AsRef<[u8]>, value: &[u8], out: &mut Buffer) {
    out.extend_from_slice(b",\"");
    out.extend_from_slice(key.as_ref());
    out.extend_from_slice(b"\":");
    out.extend_from_slice(value);
}

/// Make an object or array of what was written since `start`, where a comma precedes each item. For
/// example, `,1,2` becomes `[1,2]`.
#[inline]
pub fn enclose(start: usize, [open, close]: [u8; 2], out: &mut Buffer) {
    match out.get_mut(start) {
        Some(comma) => *comma = open,
        None => out.push(open),
    }
    out.push(close);
}

/// The lines that are not blank.
pub fn lines(data: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', data)
        .chain([data.len()])
        .map(move |end| &data[std::mem::replace(&mut start, end + 1)..end])
        .filter(|line| !line.iter().all(|byte| matches!(byte, b' ' | b'\t' | b'\r')))
}
