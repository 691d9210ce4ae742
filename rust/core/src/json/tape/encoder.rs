//! Writes JSON value by value. It can record the nodes meanwhile, which gives a tape with no parse.

use std::cell::Cell;
use std::ops::Range;

use super::builder::narrow;
use super::{Access, Node, SPARE, Storage, Tape};
use crate::json::Type;
use crate::json::simd::StrFlags;
use crate::json::text::{Points, Transcoder, escape, is_short_and_plain};
use crate::memory::{Arena, Buffer};

/// The caller must write one valid value, with no repeated key, and then call `finish`.
///
/// A comma follows each value, until a closing bracket takes its place.
pub struct Encoder<'a, const RECORDS: bool> {
    json: &'a mut Buffer,
    nodes: Buffer<Node>,
}

/// The node of an array or object that is not closed yet.
#[derive(Clone, Copy)]
pub struct Unclosed(usize);

impl<'a, const RECORDS: bool> Encoder<'a, RECORDS> {
    /// `json` must be empty.
    #[inline(always)]
    pub fn new(json: &'a mut Buffer) -> Self {
        let spare = if RECORDS { SPARE.try_with(Cell::take).ok().flatten() } else { None };
        Self { json, nodes: spare.map(|(nodes, ..)| nodes).unwrap_or_default() }
    }

    #[inline(always)]
    pub fn written(&self) -> &[u8] {
        self.json
    }

    /// A string of ASCII. `separator` is a colon for a key, and else a comma.
    #[inline(always)]
    pub fn ascii(&mut self, text: &[u8], separator: u8) {
        if !is_short_and_plain(text) {
            return self.quoted(|json| escape(text, json), separator);
        }
        let start = self.json.len();
        self.json.push_between(*b"\"", text, [b'"', separator]);
        self.record(start..start + text.len() + 2, Type::String, StrFlags::default());
    }

    #[inline]
    pub fn string(&mut self, points: Points<'_>, transcoder: &mut Transcoder, separator: u8) {
        self.quoted(|json| StrFlags::from_bits(transcoder.encode(points, json).bits()), separator);
    }

    #[inline(never)]
    fn quoted(&mut self, write: impl FnOnce(&mut Buffer) -> StrFlags, separator: u8) {
        let start = self.json.len();
        self.json.push(b'"');
        let flags = write(self.json);
        self.json.extend_from_slice(&[b'"', separator]);
        self.record(start..self.json.len() - 1, Type::String, flags);
    }

    /// A value that is no string, and whose children need no nodes.
    #[inline(always)]
    pub fn other(&mut self, kind: Type, write: impl FnOnce(&mut Buffer)) {
        assert!(kind != Type::String);
        let start = self.json.len();
        write(self.json);
        self.record(start..self.json.len(), kind, StrFlags::default());
        self.json.push(b',');
    }

    #[inline(always)]
    pub fn open(&mut self, bracket: u8) -> Unclosed {
        let (node, start) = (Unclosed(self.nodes.len()), self.json.len());
        let kind = if bracket == b'{' { Type::Object } else { Type::Array };
        self.json.push(bracket);
        self.record(start..start, kind, StrFlags::default());
        node
    }

    #[inline(always)]
    pub fn close(&mut self, Unclosed(node): Unclosed, bracket: u8) {
        let at = self.json.len() - usize::from(self.json.last() == Some(&b','));
        self.json.truncate(at);
        self.json.push_between([bracket], b"", *b",");
        if RECORDS {
            let size = narrow(self.nodes.len() - node);
            let node = &mut self.nodes[node];
            (node.end, node.size) = (narrow(at + 1), size);
        }
    }

    #[inline(always)]
    pub fn finish(&mut self) {
        self.json.pop();
    }

    #[inline(always)]
    fn record(&mut self, span: Range<usize>, kind: Type, flags: StrFlags) {
        if RECORDS {
            let (start, end) = (narrow(span.start), narrow(span.end));
            let (storage, access) = (Storage::Input, Cell::new(Access::Unread));
            self.nodes.push(Node { start, end, size: 1, kind, flags, storage, access });
        }
    }
}

impl<'a> Encoder<'a, true> {
    /// The value nests no deeper than `depth`. `None` if it is too large for a tape.
    pub fn into_tape(self, depth: usize) -> Option<Tape<'a>> {
        let Self { json, nodes } = self;
        let (normalized, arena) = (Buffer::new(), Arena::default());
        let fits = json.len() < u32::MAX as usize;
        fits.then(|| Tape { input: json, nodes, normalized, arena, depth })
    }
}
