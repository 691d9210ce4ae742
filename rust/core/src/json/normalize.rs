//! Parses any JSON strictly, and writes it in canonical form: compact, with the fewest escapes,
//! Python's floats, and the last value of a repeated key. Python counterpart: `_pure/read.py`.

use std::ops::Range;

use super::keys::any_repeated;
use super::simd::{StrFlags, kernels};
use super::text::normalize_unicode_escape;
use super::{Json, enclose, number, push_member};
use crate::error::{Error, Kind, Result, Step};
use crate::limits::{MAX_DEPTH, MAX_DIGITS, TOO_DEEP, TOO_MANY_DIGITS};
use crate::memory::Buffer;

const FOUND: [(&[u8], &str); 19] = [
    (b"NaN", "NaN"),
    (b"Infinity", "infinity"),
    (b"-Infinity", "infinity"),
    (b"//", "a comment"),
    (b"/*", "a comment"),
    (b"#", "a comment"),
    (b"'", "a single quote, as in a Python repr"),
    (b"None", "None, as in a Python repr"),
    (b"True", "True, as in a Python repr"),
    (b"False", "False, as in a Python repr"),
    (b"\"", "a string"),
    (b"{", "an object"),
    (b"[", "an array"),
    (b"}", "'}'"),
    (b"]", "']'"),
    (b",", "','"),
    (b":", "':'"),
    (b"\0", "a NUL byte"),
    (b"```", "a Markdown code fence"),
];

/// Append one whole document in canonical form.
pub fn normalize(input: &[u8], out: &mut Buffer) -> Result<()> {
    let mut reader = Reader::new(input);
    reader.value(0, out)?;
    reader.expect_end()
}

/// A cursor in a JSON document, which appends what it reads in canonical form.
pub(crate) struct Reader<'a> {
    pub input: &'a [u8],
    pub at: usize,
    /// Where the keys of the objects that are open lie in the output.
    pub keys: Buffer<Range<usize>>,
}

impl<'a> Reader<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        let at = if input.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
        Self { input, at, keys: Buffer::new() }
    }

    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        &self.input[self.at..]
    }

    /// Skip white space and return the next byte.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.input.get(self.at) {
                Some(b' ' | b'\t' | b'\r' | b'\n') => self.at += 1,
                next => return next.copied(),
            }
        }
    }

    #[inline(always)]
    pub fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    pub fn expect_end(&mut self) -> Result<()> {
        self.peek().map_or(Ok(()), |_| {
            Err(self.unexpected("the end of the input").of_kind(Kind::ExtraInput))
        })
    }

    /// Step to the next item of an array or object, unless `bracket` closes it.
    #[inline(always)]
    pub fn has_next(&mut self, bracket: u8, first: bool) -> Result<bool> {
        if first {
            self.at += 1;
            return Ok(!self.take(bracket));
        }
        if self.take(b',') {
            if self.peek() == Some(bracket) {
                return Err(self.error("expected another item, found a trailing comma"));
            }
            return Ok(true);
        }
        if self.take(bracket) {
            return Ok(false);
        }
        Err(self.unexpected(if bracket == b']' { "',' or ']'" } else { "',' or '}'" }))
    }

    /// Append a key and its colon. Returns where the key lies, without its quotes.
    #[inline]
    pub fn key(&mut self, out: &mut Buffer) -> Result<Range<usize>> {
        if self.peek() != Some(b'"') {
            return Err(self.unexpected("a key"));
        }
        let start = out.len();
        self.string(out)?;
        if !self.take(b':') {
            return Err(self.unexpected("':'"));
        }
        out.push(b':');
        Ok(start + 1..out.len() - 2)
    }

    #[inline]
    pub fn value(&mut self, depth: usize, out: &mut Buffer) -> Result<()> {
        match self.peek() {
            Some(b'"') => self.string(out).map(drop),
            Some(b'[' | b'{') if depth == MAX_DEPTH => {
                Err(Error::new(Kind::Limit, TOO_DEEP).at(self.at))
            }
            Some(b'[') => self.array(depth + 1, out),
            Some(b'{') => self.object(depth + 1, out),
            _ => self.scalar(out),
        }
    }

    fn array(&mut self, depth: usize, out: &mut Buffer) -> Result<()> {
        let (start, mut index) = (out.len(), 0);
        while self.has_next(b']', index == 0)? {
            out.push(b',');
            self.value(depth, out).map_err(|error| error.in_item(index))?;
            index += 1;
        }
        enclose(start, *b"[]", out);
        Ok(())
    }

    fn object(&mut self, depth: usize, out: &mut Buffer) -> Result<()> {
        self.members(depth, out.len(), self.keys.len(), out)
    }

    /// Read the rest of the object that is being written at `start`.
    #[inline]
    pub fn members(
        &mut self,
        depth: usize,
        start: usize,
        outer_keys: usize,
        out: &mut Buffer,
    ) -> Result<()> {
        while self.has_next(b'}', out.len() == start)? {
            out.push(b',');
            let key = self.key(out)?;
            self.value(depth, out).map_err(|error| error.in_key(&out[key.clone()]))?;
            self.keys.push(key);
        }
        enclose(start, *b"{}", out);
        if any_repeated(&self.keys[outer_keys..], |key| &out[key.clone()]) {
            keep_last_values(start, out);
        }
        self.keys.truncate(outer_keys);
        Ok(())
    }

    /// Append the string whose opening quote is next.
    #[inline]
    pub fn string(&mut self, out: &mut Buffer) -> Result<StrFlags> {
        let start = self.at;
        let (mut from, mut flags) = (start, StrFlags::default());
        self.at += 1;
        loop {
            let stop = kernels().scan(self.input, self.at);
            flags |= stop.flags;
            self.at = stop.at;
            let closes = self.input.get(stop.at) == Some(&b'"');
            self.at += usize::from(closes);
            match self.input[from..].first_chunk::<32>() {
                Some(short) if self.at - from <= 32 => out.push_first(short, self.at - from),
                _ => out.extend_from_slice(&self.input[from..self.at]),
            }
            if closes {
                break;
            }
            self.other_escapes(out)?;
            from = self.at;
        }
        if flags.has(StrFlags::NON_ASCII) {
            let raw = &self.input[start..self.at];
            if let Err(error) = simdutf8::compat::from_utf8(raw) {
                self.at = start + error.valid_up_to();
                return Err(self
                    .error("expected UTF-8, found bytes in another encoding")
                    .of_kind(Kind::NotUtf8));
            }
        }
        Ok(flags)
    }

    /// Normalize the escapes that the scan stopped at.
    fn other_escapes(&mut self, out: &mut Buffer) -> Result<()> {
        let mut rest = self.rest();
        loop {
            rest = &rest[kernels().normalize(rest, out)..];
            if let Some(length) = normalize_unicode_escape(rest, out) {
                rest = &rest[length..];
            } else if let [b'\\', b'/', after @ ..] = rest {
                out.push(b'/');
                rest = after;
            } else {
                break;
            }
        }
        let end = self.input.len() - rest.len();
        if end == self.at {
            return Err(self.broken_string());
        }
        self.at = end;
        Ok(())
    }

    #[cold]
    fn broken_string(&mut self) -> Error {
        let is_cut = match self.rest() {
            [] | [b'\\'] => true,
            [b'\\', b'u', digits @ ..] => digits.iter().all(u8::is_ascii_hexdigit),
            _ => false,
        };
        if is_cut {
            self.at = self.input.len();
            self.unexpected("the rest of a string")
        } else if self.input[self.at] == b'\\' {
            self.error("expected a valid escape after a backslash")
        } else {
            self.error("expected an escape, found a raw control character in a string")
        }
    }

    fn scalar(&mut self, out: &mut Buffer) -> Result<()> {
        let rest = self.rest();
        let length = match rest {
            [b'n', b'u', b'l', b'l', ..] | [b't', b'r', b'u', b'e', ..] => 4,
            [b'f', b'a', b'l', b's', b'e', ..] => 5,
            _ => return self.number(out),
        };
        out.extend_from_slice(&rest[..length]);
        self.at += length;
        Ok(())
    }

    fn number(&mut self, out: &mut Buffer) -> Result<()> {
        let token = number::token(self.rest()).ok_or_else(|| self.unexpected("a JSON value"))?;
        let text = &self.rest()[..token.length];
        if token.is_float {
            let value = number::parse_float(text).ok_or_else(|| {
                self.error("expected a finite number, found one too large for a float")
                    .of_kind(Kind::NotFinite)
            })?;
            number::push_float(value, out);
        } else if token.digits > MAX_DIGITS {
            return Err(Error::new(Kind::Limit, TOO_MANY_DIGITS).at(self.at));
        } else {
            out.extend_from_slice(if text == b"-0" { b"0" } else { text });
        }
        self.at += token.length;
        Ok(())
    }

    /// Set an error's byte offset by following its path into the valid value at `start`.
    #[cold]
    pub fn with_offset(&mut self, error: Error, start: usize) -> Error {
        self.at = start;
        for step in error.steps() {
            self.peek();
            let parent = self.at;
            self.at = self.find(step).ok().flatten().unwrap_or(parent);
        }
        error.at(self.at)
    }

    fn find(&mut self, step: &Step) -> Result<Option<usize>> {
        let bracket = match self.peek() {
            Some(b'[') => b']',
            Some(b'{') => b'}',
            _ => return Ok(None),
        };
        let (mut index, mut found, mut skipped) = (0, None, Buffer::new());
        while self.has_next(bracket, index == 0)? {
            skipped.clear();
            let here = if bracket == b']' {
                Step::Index(index)
            } else {
                let key = self.key(&mut skipped)?;
                Step::Key(skipped[key].into())
            };
            if self.peek().is_some() && here == *step {
                found = Some(self.at);
            }
            self.value(0, &mut skipped)?;
            index += 1;
        }
        Ok(found)
    }

    #[cold]
    pub fn error(&self, reason: impl Into<String>) -> Error {
        Error::invalid(reason).at(self.at)
    }

    #[cold]
    pub fn unexpected(&self, wanted: &str) -> Error {
        let rest = self.rest();
        let found = match FOUND.iter().find(|(start, _)| rest.starts_with(start)) {
            Some((_, description)) => description,
            None if rest.is_empty() => "the end of the input",
            None if number::token(rest).is_some() => "a number",
            None => "other text",
        };
        let is_not_finite =
            [&b"NaN"[..], b"Infinity", b"-Infinity"].iter().any(|start| rest.starts_with(start));
        let kind = if is_not_finite { Kind::NotFinite } else { Kind::Invalid };
        self.error(format!("expected {wanted}, found {found}")).of_kind(kind)
    }
}

/// Merge repeated keys in the object at `start`, as a Python dict does: first position, last value.
#[cold]
fn keep_last_values(start: usize, out: &mut Buffer) {
    let written = out.split_off(start);
    let members = Json(&written).members().enumerate();
    let mut members: Buffer<_> = members.map(|(at, (key, value))| (key, at, value.0)).collect();
    members.sort_unstable_by_key(|&(key, at, _)| (key, at));
    let same_keys = members.chunk_by(|left, right| left.0 == right.0);
    let mut kept: Buffer<_> =
        same_keys.map(|same| (same[0].1, same[0].0, same[same.len() - 1].2)).collect();
    kept.sort_unstable_by_key(|&(at, ..)| at);
    for (_, key, value) in kept {
        push_member(key, value, out);
    }
    enclose(start, *b"{}", out);
}
