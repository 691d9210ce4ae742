//! A parsed JSON document, as a flat array of nodes (a "tape"). Members and items are reached
//! without scanning the input again.
//!
//! Values come out in canonical form, borrowed from the input where that already has it. A repeated
//! key keeps its first position and its last value. The tape accepts the same input as `normalize`,
//! and gives the same errors.

use std::cell::Cell;

use super::keys::any_repeated;
use super::normalize::Reader;
use super::simd::{StrFlags, kernels, plain_length};
use super::text::JsonStr;
use super::{Json, Type, enclose, leading_string};
use crate::error::{Error, Kind, Result};
use crate::limits::{MAX_DEPTH, TOO_DEEP};
use crate::memory::{Arena, Buffer};

/// Where a value's canonical bytes are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Storage {
    Input,
    Normalized,
    /// An array or object that has to be put together from its nodes.
    Scattered,
}

/// How far a reader has used a member, so that the unused ones can be kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Unread,
    Consumed,
    /// It is an object that was partly read. Its own members say which parts.
    Entered,
}

/// A value or a key. A container's children follow it, each key before its value.
#[derive(Clone)]
struct Node {
    start: u32,
    end: u32,
    /// How many nodes the value takes, this one included.
    size: u32,
    kind: Type,
    flags: StrFlags,
    storage: Storage,
    access: Cell<Access>,
}

/// Fresh memory costs more than the parsing, so each thread keeps up to this much for its next
/// tape.
const MAX_RETAINED_BYTES: usize = 1024 * 1024;
thread_local!(static SPARE_NODES: Cell<Buffer<Node>> = const { Cell::new(Buffer::new()) });

pub struct Tape<'a> {
    input: &'a [u8],
    nodes: Buffer<Node>,
    normalized: Buffer,
    arena: Arena,
}

impl<'a> Tape<'a> {
    pub fn read(input: &'a [u8]) -> Result<Self> {
        let mut builder = TapeBuilder::new(input);
        builder.value(0)?;
        builder.reader.expect_end()?;
        Ok(builder.tape)
    }

    /// Read JSON Lines of objects as if they were one array.
    pub fn read_lines(input: &'a [u8]) -> Result<Self> {
        let mut builder = TapeBuilder::new(input);
        let (array, changes) = builder.open(Type::Array)?;
        builder.changes += 1;
        let mut end = None;
        while let Some(next) = builder.reader.peek() {
            let is_joined = end.is_some_and(|end| !input[end..builder.reader.at].contains(&b'\n'));
            if next != b'{' || is_joined {
                return Err(builder.reader.unexpected("an object on a new line"));
            }
            builder.value(1)?;
            end = Some(builder.reader.at);
        }
        builder.close(array, changes)?;
        Ok(builder.tape)
    }

    /// The tape of a value that is known to be valid.
    pub fn of(value: Json<'a>) -> Self {
        Self::read(value.0).expect("stored JSON is valid")
    }

    pub fn root(&self) -> Value<'_> {
        Value { tape: self, node: 0 }
    }

    #[inline(always)]
    fn bytes(&self, node: &Node) -> &[u8] {
        let all = if node.storage == Storage::Normalized { &self.normalized } else { self.input };
        &all[node.start as usize..node.end as usize]
    }

    #[inline(always)]
    fn text(&self, node: &Node) -> JsonStr<'_> {
        JsonStr { content: Json(self.bytes(node)).inside(), flags: node.flags }
    }
}

impl Drop for Tape<'_> {
    fn drop(&mut self) {
        if self.nodes.capacity() * size_of::<Node>() <= MAX_RETAINED_BYTES {
            self.nodes.clear();
            let _ = SPARE_NODES.try_with(|spare| spare.set(std::mem::take(&mut self.nodes)));
        }
    }
}

/// The length of the string that `bytes` continue, if it is short and plain, as keys are.
#[inline(always)]
fn short_length(bytes: &[u8]) -> Option<usize> {
    let head = bytes.first_chunk::<16>()?;
    let length = plain_length(head);
    (head.get(length) == Some(&b'"')).then_some(length)
}

/// A value on a tape.
#[derive(Clone, Copy)]
pub struct Value<'t> {
    tape: &'t Tape<'t>,
    node: usize,
}

impl<'t> Value<'t> {
    #[inline(always)]
    fn node(self) -> &'t Node {
        &self.tape.nodes[self.node]
    }

    #[inline(always)]
    pub fn kind(self) -> Type {
        self.node().kind
    }

    #[inline(always)]
    pub fn as_string(self) -> Option<JsonStr<'t>> {
        (self.kind() == Type::String).then(|| self.tape.text(self.node()))
    }

    /// Whether an array or object holds nothing.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.node().size == 1
    }

    /// A place for new bytes that lasts as long as the tape.
    pub fn arena(self) -> &'t Arena {
        &self.tape.arena
    }

    #[inline]
    pub fn json(self) -> Json<'t> {
        match self.node().storage {
            Storage::Scattered => Json(self.arena().alloc_with(|out| self.write(out)).0),
            _ => Json(self.tape.bytes(self.node())),
        }
    }

    /// Where in the input the value is, if it is in canonical form there.
    #[inline(always)]
    pub(super) fn span(self) -> Option<std::ops::Range<usize>> {
        let node = self.node();
        (node.storage == Storage::Input).then_some(node.start as usize..node.end as usize)
    }

    /// Append the canonical form.
    pub fn write(self, out: &mut Buffer) {
        if self.node().storage != Storage::Scattered {
            return out.extend_from_slice(self.tape.bytes(self.node()));
        }
        let (start, is_object) = (out.len(), self.kind() == Type::Object);
        for (index, child) in self.children().enumerate() {
            out.push(if is_object && index % 2 == 1 { b':' } else { b',' });
            child.write(out);
        }
        enclose(start, if is_object { *b"{}" } else { *b"[]" }, out);
    }

    /// An array's items. Any other value has none.
    #[inline(always)]
    pub fn items(self) -> impl Iterator<Item = Self> + use<'t> {
        self.children_of(Type::Array)
    }

    /// An object's keys, in canonical form, and values. Any other value has none.
    #[inline(always)]
    pub fn members(self) -> impl Iterator<Item = (&'t [u8], Self)> + use<'t> {
        let mut children = self.children_of(Type::Object);
        std::iter::from_fn(move || {
            let key = self.tape.text(children.next()?.node()).content;
            Some((key, children.next()?))
        })
    }

    /// The member `key`, null or not.
    #[inline(always)]
    pub(crate) fn member(self, key: &str) -> Option<Self> {
        let mut children = self.children_of(Type::Object);
        loop {
            let (name, value) = (children.next()?.node(), children.next()?);
            if (name.end - name.start) as usize == key.len() + 2
                && self.tape.text(name).content == key.as_bytes()
            {
                return Some(value);
            }
        }
    }

    #[inline(always)]
    pub(crate) fn access(self) -> &'t Cell<Access> {
        &self.node().access
    }

    pub fn nests_deeper_than(self, limit: usize) -> bool {
        matches!(self.kind(), Type::Array | Type::Object)
            && self.node().size as usize > limit
            && (limit == 0 || self.children().any(|child| child.nests_deeper_than(limit - 1)))
    }

    /// Put an error about this value, or about something in it, at its path in the document.
    #[cold]
    pub fn locate(self, error: Error) -> Error {
        self.located_from(self.tape.root(), error)
    }

    fn located_from(self, outer: Self, error: Error) -> Error {
        let holds = |value: Self| self.node < value.node + value.node().size as usize;
        if outer.node == self.node {
            error
        } else if let Some((key, value)) = outer.members().find(|(_, value)| holds(*value)) {
            self.located_from(value, error).in_key(key)
        } else {
            let found = outer.items().enumerate().find(|(_, item)| holds(*item));
            let (index, item) = found.expect("a value is in its document");
            self.located_from(item, error).in_item(index)
        }
    }

    #[inline(always)]
    fn children(self) -> impl Iterator<Item = Self> + use<'t> {
        self.children_of(self.kind())
    }

    #[inline(always)]
    fn children_of(self, kind: Type) -> impl Iterator<Item = Self> + use<'t> {
        let end = self.node + if self.kind() == kind { self.node().size as usize } else { 0 };
        let mut node = self.node + 1;
        std::iter::from_fn(move || {
            (node < end).then(|| {
                let child = Self { node, ..self };
                node += child.node().size as usize;
                child
            })
        })
    }
}

struct TapeBuilder<'a> {
    reader: Reader<'a>,
    tape: Tape<'a>,
    /// Counts the places where the input differs from the canonical form.
    changes: usize,
}

impl<'a> TapeBuilder<'a> {
    fn new(input: &'a [u8]) -> Self {
        let mut nodes = SPARE_NODES.try_with(Cell::take).unwrap_or_default();
        nodes.reserve(input.len() / 24 + 16);
        let tape = Tape { input, nodes, normalized: Buffer::new(), arena: Arena::default() };
        Self { reader: Reader::new(input), tape, changes: 0 }
    }

    #[inline(always)]
    fn value(&mut self, depth: usize) -> Result<()> {
        match self.reader.peek() {
            Some(b'"') => self.string(),
            Some(b'[' | b'{') if depth == MAX_DEPTH => {
                Err(Error::new(Kind::Limit, TOO_DEEP).at(self.reader.at))
            }
            Some(b'[') => self.array(depth + 1),
            Some(b'{') => self.object(depth + 1),
            Some(b'n') => self.literal(b"null", Type::Null),
            Some(b't') => self.literal(b"true", Type::Boolean),
            Some(b'f') => self.literal(b"false", Type::Boolean),
            _ => self.normalized(),
        }
    }

    fn array(&mut self, depth: usize) -> Result<()> {
        let (node, changes) = self.open(Type::Array)?;
        let mut index = 0;
        while self.has_next(b']', index == 0)? {
            self.value(depth).map_err(|error| error.in_item(index))?;
            index += 1;
        }
        self.close(node, changes)
    }

    fn object(&mut self, depth: usize) -> Result<()> {
        let (node, changes) = self.open(Type::Object)?;
        // One hashed bit for each key shows cheaply that most objects repeat none.
        let (mut seen, mut may_repeat) = (0_u64, false);
        while self.has_next(b'}', seen == 0)? {
            let key = self.tape.nodes.len();
            self.key()?;
            let name = self.tape.bytes(&self.tape.nodes[key]);
            let hash = name.len() + usize::from(name[1]) * 5 + usize::from(name[name.len() - 2]);
            may_repeat |= seen & 1 << (hash % 64) != 0;
            seen |= 1 << (hash % 64);
            self.value(depth)
                .map_err(|error| error.in_key(self.tape.text(&self.tape.nodes[key]).content))?;
        }
        self.close(node, changes)?;
        if may_repeat {
            self.keep_last_values(node)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn has_next(&mut self, bracket: u8, first: bool) -> Result<bool> {
        let start = self.reader.at;
        let more = self.reader.has_next(bracket, first)?;
        self.changes += self.reader.at - start - 1 - usize::from(first && !more);
        Ok(more)
    }

    #[inline(always)]
    fn key(&mut self) -> Result<()> {
        if self.reader.peek() != Some(b'"') {
            return Err(self.reader.unexpected("a key"));
        }
        self.string()?;
        let end = self.reader.at;
        if !self.reader.take(b':') {
            return Err(self.reader.unexpected("':'"));
        }
        self.reader.peek();
        self.changes += self.reader.at - end - 1;
        Ok(())
    }

    #[inline(always)]
    fn string(&mut self) -> Result<()> {
        let (input, start) = (self.reader.input, self.reader.at);
        if let Some(length) = short_length(&input[start + 1..]) {
            self.reader.at = start + length + 2;
            return self.add(
                start..self.reader.at,
                Type::String,
                StrFlags::default(),
                Storage::Input,
            );
        }
        let stop = kernels().scan(input, start + 1);
        let is_canonical = input.get(stop.at) == Some(&b'"')
            && (!stop.flags.has(StrFlags::NON_ASCII)
                || simdutf8::basic::from_utf8(&input[start..stop.at]).is_ok());
        if !is_canonical {
            return self.normalized();
        }
        self.reader.at = stop.at + 1;
        self.add(start..stop.at + 1, Type::String, stop.flags, Storage::Input)
    }

    #[inline(always)]
    fn literal(&mut self, word: &[u8], kind: Type) -> Result<()> {
        if !self.reader.rest().starts_with(word) {
            return self.normalized();
        }
        self.reader.at += word.len();
        self.add(
            self.reader.at - word.len()..self.reader.at,
            kind,
            StrFlags::default(),
            Storage::Input,
        )
    }

    /// The slow path for a string, number or literal, which may have to be normalized.
    fn normalized(&mut self) -> Result<()> {
        let (source, start) = (self.reader.at, self.tape.normalized.len());
        self.reader.value(0, &mut self.tape.normalized)?;
        let canonical = &self.tape.normalized[start..];
        let kind = Json(canonical).kind();
        let flags = if kind == Type::String {
            leading_string(canonical).flags
        } else {
            StrFlags::default()
        };
        if *canonical == self.reader.input[source..self.reader.at] {
            self.tape.normalized.truncate(start);
            return self.add(source..self.reader.at, kind, flags, Storage::Input);
        }
        self.changes += 1;
        self.add(start..self.tape.normalized.len(), kind, flags, Storage::Normalized)
    }

    #[inline(always)]
    fn add(
        &mut self,
        span: std::ops::Range<usize>,
        kind: Type,
        flags: StrFlags,
        storage: Storage,
    ) -> Result<()> {
        let (start, end) = (self.narrow(span.start)?, self.narrow(span.end)?);
        let access = Cell::new(Access::Unread);
        self.tape.nodes.push(Node { start, end, size: 1, kind, flags, storage, access });
        Ok(())
    }

    #[inline(always)]
    fn open(&mut self, kind: Type) -> Result<(usize, usize)> {
        self.add(self.reader.at..self.reader.at, kind, StrFlags::default(), Storage::Input)?;
        Ok((self.tape.nodes.len() - 1, self.changes))
    }

    #[inline(always)]
    fn close(&mut self, node: usize, earlier_changes: usize) -> Result<()> {
        let (end, size) =
            (self.narrow(self.reader.at)?, self.narrow(self.tape.nodes.len() - node)?);
        let node = &mut self.tape.nodes[node];
        (node.end, node.size) = (end, size);
        if self.changes != earlier_changes {
            node.storage = Storage::Scattered;
        }
        Ok(())
    }

    #[inline(always)]
    fn narrow(&self, position: usize) -> Result<u32> {
        u32::try_from(position).map_err(|_| {
            Error::new(Kind::Limit, "a document is larger than 4 GiB").at(self.reader.at)
        })
    }

    /// Merge repeated keys in the object just closed: first position, last value.
    fn keep_last_values(&mut self, object: usize) -> Result<()> {
        let members = Value { tape: &self.tape, node: object }.members();
        let mut members: Buffer<_> = members.map(|(key, value)| (key, value.node)).collect();
        if !any_repeated(&members, |(key, _)| key) {
            return Ok(());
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
        self.close(object, self.changes - 1)
    }
}
