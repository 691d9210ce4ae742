//! A parsed JSON document, as a flat array of nodes (a "tape"). Members and items are reached
//! without scanning the input again.
//!
//! Values come out in canonical form, borrowed from the input where that already has it. A repeated
//! key keeps its first position and its last value. The tape accepts the same input as `normalize`,
//! and gives the same errors.

mod builder;
pub mod encoder;

use std::cell::Cell;
use std::mem::take;

use self::builder::TapeBuilder;
use super::simd::StrFlags;
use super::text::JsonStr;
use super::{Json, Type, enclose};
use crate::error::{Error, Result};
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

/// Fresh memory costs more than the parsing, so each thread keeps up to this much of each buffer
/// for its next tape.
const MAX_RETAINED_BYTES: usize = 1024 * 1024;
thread_local!(static SPARE: Cell<Option<Memory>> = const { Cell::new(None) });
type Memory = (Buffer<Node>, Buffer, Arena);

pub struct Tape<'a> {
    input: &'a [u8],
    nodes: Buffer<Node>,
    normalized: Buffer,
    arena: Arena,
    /// How deep the whole document nests.
    depth: usize,
}

impl<'a> Tape<'a> {
    pub fn read(input: &'a [u8]) -> Result<Self> {
        let mut builder = TapeBuilder::new(input)?;
        builder.reader.at = builder.value(builder.reader.at, 0)?;
        builder.reader.expect_end()?;
        Ok(builder.tape)
    }

    /// Read JSON Lines of objects as if they were one array.
    pub fn read_lines(input: &'a [u8]) -> Result<Self> {
        let mut builder = TapeBuilder::new(input)?;
        let array = builder.open(builder.reader.at, Type::Array, 1);
        builder.changes += 1;
        let mut end = None;
        while let Some(next) = builder.reader.peek() {
            let is_joined = end.is_some_and(|end| !input[end..builder.reader.at].contains(&b'\n'));
            if next != b'{' || is_joined {
                return Err(builder.reader.unexpected("an object on a new line"));
            }
            builder.reader.at = builder.value(builder.reader.at, 1)?;
            end = Some(builder.reader.at);
        }
        builder.close(array, builder.reader.at);
        Ok(builder.tape)
    }

    /// The tape of a value that is known to be valid.
    pub fn of(value: Json<'a>) -> Self {
        Self::read(value.0).expect("stored JSON is valid")
    }

    pub fn root(&self) -> Value<'_> {
        Value { tape: self, node: &self.nodes[0] }
    }

    #[inline(always)]
    fn bytes(&self, node: &Node) -> &[u8] {
        let all = if node.storage == Storage::Normalized { &self.normalized } else { self.input };
        &all[node.start as usize..node.end as usize]
    }

    #[inline(always)]
    fn text(&self, node: &Node) -> JsonStr<'_> {
        let all = if node.storage == Storage::Normalized { &self.normalized } else { self.input };
        JsonStr { content: &all[node.start as usize + 1..node.end as usize - 1], flags: node.flags }
    }
}

impl Drop for Tape<'_> {
    fn drop(&mut self) {
        let size = (self.nodes.capacity() * size_of::<Node>()).max(self.normalized.capacity());
        if size <= MAX_RETAINED_BYTES {
            self.nodes.clear();
            self.normalized.clear();
            self.arena.clear();
            let memory = (take(&mut self.nodes), take(&mut self.normalized), take(&mut self.arena));
            let _ = SPARE.try_with(|spare| spare.set(Some(memory)));
        }
    }
}

/// A value on a tape.
#[derive(Clone, Copy)]
pub struct Value<'t> {
    tape: &'t Tape<'t>,
    node: &'t Node,
}

impl<'t> Value<'t> {
    #[inline(always)]
    fn index(self) -> usize {
        (std::ptr::from_ref(self.node).addr() - self.tape.nodes.as_ptr().addr()) / size_of::<Node>()
    }

    #[inline(always)]
    pub fn kind(self) -> Type {
        self.node.kind
    }

    #[inline(always)]
    pub fn as_string(self) -> Option<JsonStr<'t>> {
        (self.kind() == Type::String).then(|| self.tape.text(self.node))
    }

    /// Whether an array or object holds nothing.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.node.size == 1
    }

    /// A place for new bytes that lasts as long as the tape.
    pub fn arena(self) -> &'t Arena {
        &self.tape.arena
    }

    #[inline]
    pub fn json(self) -> Json<'t> {
        match self.node.storage {
            Storage::Scattered => Json(self.arena().alloc_with(|out| self.write(out)).0),
            _ => Json(self.tape.bytes(self.node)),
        }
    }

    /// Where in the input the value is, if it is in canonical form there.
    #[inline(always)]
    pub(super) fn span(self) -> Option<std::ops::Range<usize>> {
        let node = self.node;
        (node.storage == Storage::Input).then_some(node.start as usize..node.end as usize)
    }

    /// Append the canonical form.
    pub fn write(self, out: &mut Buffer) {
        if self.node.storage != Storage::Scattered {
            return out.extend_from_slice(self.tape.bytes(self.node));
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
    pub fn items(self) -> Children<'t> {
        self.children_of(Type::Array)
    }

    /// An object's keys, in canonical form, and values. Any other value has none.
    #[inline(always)]
    pub fn members(self) -> Members<'t> {
        Members(self.children_of(Type::Object))
    }

    /// The member `key`, null or not.
    #[inline(always)]
    pub(crate) fn member(self, key: &str) -> Option<Self> {
        let mut members = self.members();
        loop {
            let (name, value) = members.next_nodes()?;
            if (name.end - name.start) as usize == key.len() + 2
                && self.tape.text(name).content == key.as_bytes()
            {
                return Some(value);
            }
        }
    }

    #[inline(always)]
    pub(crate) fn access(self) -> &'t Cell<Access> {
        &self.node.access
    }

    #[inline]
    pub fn nests_deeper_than(self, limit: usize) -> bool {
        self.tape.depth > limit
            && matches!(self.kind(), Type::Array | Type::Object)
            && self.node.size as usize > limit
            && (limit == 0 || self.children().any(|child| child.nests_deeper_than(limit - 1)))
    }

    /// Put an error about this value, or about something in it, at its path in the document.
    #[cold]
    pub fn locate(self, error: Error) -> Error {
        self.located_from(self.tape.root(), error)
    }

    fn located_from(self, outer: Self, error: Error) -> Error {
        let holds = |value: Self| self.index() < value.index() + value.node.size as usize;
        if outer.index() == self.index() {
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
    fn children(self) -> Children<'t> {
        self.children_of(self.kind())
    }

    #[inline(always)]
    fn children_of(self, kind: Type) -> Children<'t> {
        let count = if self.kind() == kind { self.node.size as usize - 1 } else { 0 };
        Children { tape: self.tape, nodes: &self.tape.nodes[self.index() + 1..][..count] }
    }
}

#[derive(Clone)]
pub struct Children<'t> {
    tape: &'t Tape<'t>,
    nodes: &'t [Node],
}

impl<'t> Iterator for Children<'t> {
    type Item = Value<'t>;

    #[inline(always)]
    fn next(&mut self) -> Option<Value<'t>> {
        let child = Value { tape: self.tape, node: self.nodes.first()? };
        self.nodes = self.nodes.get(child.node.size as usize..)?;
        Some(child)
    }
}

#[derive(Clone)]
pub struct Members<'t>(Children<'t>);

impl<'t> Members<'t> {
    #[inline(always)]
    fn next_nodes(&mut self) -> Option<(&'t Node, Value<'t>)> {
        let Children { tape, nodes } = self.0;
        let [key, node, ..] = nodes else { return None };
        self.0.nodes = nodes.get(1 + node.size as usize..)?;
        Some((key, Value { tape, node }))
    }
}

impl<'t> Iterator for Members<'t> {
    type Item = (&'t [u8], Value<'t>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (key, value) = self.next_nodes()?;
        Some((value.tape.text(key).content, value))
    }
}
