//! The parts of a stored message, read through its index.
//!
//! A plain message needs no index. A message whose index was too large to keep is indexed again
//! each time its parts are read.

use super::draft::Pen;
use super::index::{Entry, PartKind};
use super::part::{Body, Content, Part};
use super::scan::Scanner;
use super::schema;
use crate::json::Json;
use crate::json::tape::Tape;
use crate::json::text::Stored;
use crate::memory::Buffer;

/// The parts of a message or of a result, in order.
pub struct Parts<'a> {
    bytes: &'a [u8],
    lone: Option<Stored<'a>>,
    kept: &'a [Entry],
    /// Stands in for `kept`.
    made: Buffer<Entry>,
}

impl<'a> Parts<'a> {
    #[inline(always)]
    pub(super) fn lone(text: Option<Stored<'a>>) -> Self {
        Self { lone: text, ..Self::kept(b"", &[]) }
    }

    #[inline(always)]
    pub(super) fn kept(bytes: &'a [u8], entries: &'a [Entry]) -> Self {
        Self { bytes, lone: None, kept: entries, made: Buffer::new() }
    }

    /// Index a stored message anew. What the scanner gives up on is built again, to the same bytes.
    #[inline(never)]
    pub(super) fn of_message(bytes: &'a [u8]) -> Self {
        let mut scanner = Scanner::default();
        if scanner.message(bytes).is_none() {
            let (tape, mut out) = (Tape::of(Json(bytes)), Buffer::new());
            schema::push_message(tape.root(), true, &mut out, &mut scanner.entries)
                .expect("a stored message is valid");
        }
        Self { made: scanner.entries, ..Self::kept(bytes, &[]) }
    }

    pub(super) fn of_list(list: Json<'a>) -> Self {
        let (tape, mut out, mut made) = (Tape::of(list), Buffer::new(), Buffer::new());
        let parts = schema::read_list(tape.root(), true, true).expect("stored parts are valid");
        Pen::new(&mut out, &mut made).list(&parts);
        Self { made, ..Self::kept(list.0, &[]) }
    }

    #[inline(always)]
    pub(crate) fn entries(&self) -> &[Entry] {
        if self.made.is_empty() { self.kept } else { &self.made }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.entries().len() + usize::from(self.lone.is_some())
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A part's kind, which is quicker to get than the part.
    #[inline(always)]
    pub fn kind(&self, position: usize) -> PartKind {
        if self.lone.is_some() { PartKind::Text } else { self.entries()[position].kind }
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> Part<'a> {
        match self.lone {
            Some(text) => Body::Text(text).into(),
            None => self.entries()[position].part(self.bytes),
        }
    }

    #[inline(always)]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Part<'a>> {
        (0..self.len()).map(|position| self.get(position))
    }
}

impl<'a> Content<'a> {
    pub fn parts(self) -> Parts<'a> {
        match self {
            Self::None => Parts::lone(None),
            Self::Text(text) => Parts::lone(Some(text)),
            Self::List(list) => Parts::of_list(list),
        }
    }
}
