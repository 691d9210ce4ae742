//! Parses a document into a `Tape`.
//!
//! Each step takes a position and returns the next, so that it stays in a register. The steps expect
//! compact JSON. For white space, rare values and errors they turn to the `Reader` of `normalize`.

use std::cell::Cell;
use std::ops::Range;

use super::{Access, Node, SPARE, Storage, Tape, Value};
use crate::error::{Error, Kind, Result};
use crate::json::keys::{any_repeated, bit_of};
use crate::json::normalize::Reader;
use crate::json::simd::{StrFlags, kernels, plain_length};
use crate::json::{Json, Type, leading_string};
use crate::limits::{MAX_DEPTH, TOO_DEEP};
use crate::memory::Buffer;

/// UTF-8 is checked this far ahead, since a check of each short string by itself is slow.
const UTF8_WINDOW: usize = 4096;

pub(super) struct TapeBuilder<'a> {
    pub reader: Reader<'a>,
    pub tape: Tape<'a>,
    /// Counts the places where the input differs from the canonical form.
    pub changes: usize,
    /// Strings that end by here are known to be UTF-8.
    utf8_end: usize,
}

/// An open container's node, and the count of changes before it.
#[derive(Clone, Copy)]
pub(super) struct Open(usize, usize);

impl<'a> TapeBuilder<'a> {
    #[inline(always)]
    pub fn new(input: &'a [u8]) -> Result<Self> {
        check_size(input.len())?;
        let spare = SPARE.try_with(Cell::take).ok().flatten();
        let (mut nodes, normalized, arena) = spare.unwrap_or_default();
        nodes.reserve(input.len() / 24 + 16);
        let tape = Tape { input, nodes, normalized, arena, depth: 0 };
        Ok(Self { reader: Reader::new(input), tape, changes: 0, utf8_end: 0 })
    }

    #[inline(always)]
    pub fn value(&mut self, mut at: usize, depth: usize) -> Result<usize> {
        let input = self.tape.input;
        loop {
            return match input.get(at) {
                Some(b'"') => self.string(at),
                Some(b'[' | b'{') if depth == MAX_DEPTH => {
                    Err(Error::new(Kind::Limit, TOO_DEEP).at(at))
                }
                Some(b'{') => self.object(at, depth + 1),
                Some(b'[') => self.array(at, depth + 1),
                Some(b' ' | b'\t' | b'\r' | b'\n') => {
                    (at, self.changes) = (at + 1, self.changes + 1);
                    continue;
                }
                _ => self.scalar(at),
            };
        }
    }

    fn array(&mut self, start: usize, depth: usize) -> Result<usize> {
        let (open, input) = (self.open(start, Type::Array, depth), self.tape.input);
        let (mut at, mut has_next) = self.first(start, b']')?;
        let mut index = 0;
        while has_next {
            at = self.value(at, depth).map_err(|error| error.in_item(index))?;
            index += 1;
            (at, has_next) = match input[at..] {
                [b',', b'{' | b'"', ..] => (at + 1, true),
                [b']', ..] => (at + 1, false),
                _ => self.next(at, b']', false)?,
            };
        }
        self.close(open, at);
        Ok(at)
    }

    fn object(&mut self, start: usize, depth: usize) -> Result<usize> {
        let (open, input) = (self.open(start, Type::Object, depth), self.tape.input);
        let (mut at, mut has_next) = self.first(start, b'}')?;
        // One hashed bit for each key shows cheaply that most objects repeat none.
        let (mut seen, mut repeated) = (0_u64, 0);
        while has_next {
            let (key, bit) = (self.tape.nodes.len(), self.key(&mut at)?);
            (repeated, seen) = (repeated | seen & bit, seen | bit);
            at = self
                .value(at, depth)
                .map_err(|error| error.in_key(self.tape.text(&self.tape.nodes[key]).content))?;
            (at, has_next) = match input[at..] {
                [b',', b'"', ..] => (at + 1, true),
                [b'}', ..] => (at + 1, false),
                _ => self.next(at, b'}', false)?,
            };
        }
        self.close(open, at);
        if repeated != 0 && !self.has_distinct_keys(open.0, repeated) {
            self.keep_last_values(open.0, at);
        }
        Ok(at)
    }

    /// Step into a container: to its first item, or past its end if there is none.
    #[inline(always)]
    fn first(&mut self, at: usize, bracket: u8) -> Result<(usize, bool)> {
        match self.tape.input.get(at + 1) {
            Some(b'{' | b'"') => Ok((at + 1, true)),
            _ => self.next(at, bracket, true),
        }
    }

    #[inline(always)]
    fn next(&mut self, at: usize, bracket: u8, is_first: bool) -> Result<(usize, bool)> {
        self.reader.at = at;
        let has_next = self.reader.has_next(bracket, is_first)?;
        self.changes += self.reader.at - at - 1 - usize::from(is_first && !has_next);
        Ok((self.reader.at, has_next))
    }

    /// Step over a key and its colon, and return the key's hashed bit.
    #[inline(always)]
    fn key(&mut self, at: &mut usize) -> Result<u64> {
        if let Some(head @ [b'"', text @ .., _, _]) = self.tape.input[*at..].first_chunk::<19>() {
            let length = plain_length(text).min(16);
            if head[length + 1..length + 3] == *b"\":" {
                self.add(*at..*at + length + 2, Type::String, StrFlags::default(), Storage::Input);
                *at += length + 3;
                return Ok(bit_of(&head[1..=length]));
            }
        }
        let node = self.tape.nodes.len();
        *at = self.other_key(*at)?;
        Ok(bit_of(self.tape.text(&self.tape.nodes[node]).content))
    }

    #[inline(never)]
    fn other_key(&mut self, at: usize) -> Result<usize> {
        self.reader.at = at;
        if self.reader.peek() != Some(b'"') {
            return Err(self.reader.unexpected("a key"));
        }
        let end = self.string(self.reader.at)?;
        self.reader.at = end;
        if !self.reader.take(b':') {
            return Err(self.reader.unexpected("':'"));
        }
        self.changes += self.reader.at - end - 1;
        Ok(self.reader.at)
    }

    #[inline(always)]
    fn string(&mut self, start: usize) -> Result<usize> {
        let input = self.tape.input;
        if let Some([_, text @ .., _]) = input[start..].first_chunk::<18>() {
            let end = start + 2 + plain_length(text).min(16);
            if input[end - 1] == b'"' {
                self.add(start..end, Type::String, StrFlags::default(), Storage::Input);
                return Ok(end);
            }
        }
        let stop = kernels().scan(input, start + 1);
        let end = stop.at + 1;
        let is_canonical = input.get(stop.at) == Some(&b'"')
            && (end <= self.utf8_end
                || !stop.flags.has(StrFlags::NON_ASCII)
                || self.is_utf8(start..end));
        if !is_canonical {
            return self.normalized(start);
        }
        self.add(start..end, Type::String, stop.flags, Storage::Input);
        Ok(end)
    }

    /// It may also refuse a valid string that invalid bytes follow, which `normalized` then takes.
    #[inline(never)]
    fn is_utf8(&mut self, string: Range<usize>) -> bool {
        let input = self.tape.input;
        let ahead = &input[string.end..input.len().min(string.end + UTF8_WINDOW)];
        let end = string.end + ahead.iter().rposition(u8::is_ascii).unwrap_or(0);
        let is_valid = simdutf8::basic::from_utf8(&input[string.start..end]).is_ok();
        if is_valid {
            self.utf8_end = end;
        }
        is_valid
    }

    #[inline(always)]
    fn scalar(&mut self, start: usize) -> Result<usize> {
        let (kind, length) = match &self.tape.input[start..] {
            [b'n', b'u', b'l', b'l', ..] => (Type::Null, 4),
            [b't', b'r', b'u', b'e', ..] => (Type::Boolean, 4),
            [b'f', b'a', b'l', b's', b'e', ..] => (Type::Boolean, 5),
            [b'0', b',' | b'}' | b']', ..] => (Type::Number, 1),
            rest @ [b'1'..=b'9', ..] => {
                let digits = rest.iter().take(20).take_while(|byte| byte.is_ascii_digit()).count();
                if !matches!(rest.get(digits), Some(b',' | b'}' | b']')) {
                    return self.normalized(start);
                }
                (Type::Number, digits)
            }
            _ => return self.normalized(start),
        };
        self.add(start..start + length, kind, StrFlags::default(), Storage::Input);
        Ok(start + length)
    }

    /// The slow path for a string, number or literal, which may have to be normalized.
    #[inline(never)]
    fn normalized(&mut self, source: usize) -> Result<usize> {
        let start = self.tape.normalized.len();
        self.reader.at = source;
        self.reader.value(0, &mut self.tape.normalized)?;
        let (canonical, end) = (&self.tape.normalized[start..], self.reader.at);
        let kind = Json(canonical).kind();
        let flags = if kind == Type::String {
            leading_string(canonical).flags
        } else {
            StrFlags::default()
        };
        if *canonical == self.tape.input[source..end] {
            self.tape.normalized.truncate(start);
            self.add(source..end, kind, flags, Storage::Input);
        } else {
            check_size(self.tape.normalized.len())?;
            self.changes += 1;
            self.add(start..self.tape.normalized.len(), kind, flags, Storage::Normalized);
        }
        Ok(end)
    }

    #[inline(always)]
    fn add(&mut self, span: Range<usize>, kind: Type, flags: StrFlags, storage: Storage) {
        let (start, end, access) =
            (narrow(span.start), narrow(span.end), Cell::new(Access::Unread));
        self.tape.nodes.push(Node { start, end, size: 1, kind, flags, storage, access });
    }

    #[inline(always)]
    pub fn open(&mut self, at: usize, kind: Type, depth: usize) -> Open {
        self.tape.depth = self.tape.depth.max(depth);
        self.add(at..at, kind, StrFlags::default(), Storage::Input);
        Open(self.tape.nodes.len() - 1, self.changes)
    }

    #[inline(always)]
    pub fn close(&mut self, Open(node, earlier_changes): Open, end: usize) {
        let size = narrow(self.tape.nodes.len() - node);
        let node = &mut self.tape.nodes[node];
        (node.end, node.size) = (narrow(end), size);
        if self.changes != earlier_changes {
            node.storage = Storage::Scattered;
        }
    }

    /// Whether just two keys have one of the `repeated` bits, and they differ.
    #[inline(never)]
    fn has_distinct_keys(&self, object: usize, repeated: u64) -> bool {
        let members = Value { tape: &self.tape, node: &self.tape.nodes[object] }.members();
        let mut keys = members.map(|(key, _)| key).filter(|key| bit_of(key) & repeated != 0);
        keys.next() != keys.next() && keys.next().is_none()
    }

    /// Merge repeated keys in the object just closed: first position, last value.
    #[inline(never)]
    fn keep_last_values(&mut self, object: usize, end: usize) {
        let listed = Value { tape: &self.tape, node: &self.tape.nodes[object] }.members();
        let mut members = Buffer::with_capacity(16);
        members.extend(listed.map(|(key, value)| (key, value.index())));
        if !any_repeated(&members, |(key, _)| key) {
            return;
        }
        members.sort_unstable();
        let same_keys = members.chunk_by(|left, right| left.0 == right.0);
        let mut kept: Buffer<_> =
            same_keys.map(|same| (same[0].1, same[same.len() - 1].1)).collect();
        kept.sort_unstable();
        let nodes = &self.tape.nodes;
        let with_key = |&(_, last): &(_, usize)| &nodes[last - 1..last + nodes[last].size as usize];
        let kept: Buffer<_> = kept.iter().flat_map(with_key).cloned().collect();
        self.tape.nodes.truncate(object + 1);
        self.tape.nodes.extend(kept);
        self.changes += 1;
        self.close(Open(object, self.changes - 1), end);
    }
}

#[inline(always)]
fn check_size(size: usize) -> Result<()> {
    if size >= u32::MAX as usize {
        return Err(Error::new(Kind::Limit, "a document is larger than 4 GiB").at(0));
    }
    Ok(())
}

#[inline(always)]
#[allow(clippy::cast_possible_truncation, reason = "`check_size` bounds every position and count")]
pub(super) fn narrow(position: usize) -> u32 {
    position as u32
}
