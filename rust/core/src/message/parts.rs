//! The parts of a stored message, read through its index.
//!
//! A plain message needs no index. A message whose index was too large to keep is indexed again
//! each time its parts are read.

use super::draft::Serializer;
use super::index::{Entry, PartKind};
use super::part::{Body, Content, Part};
use super::scan::Scanner;
use super::schema;
use crate::json::Json;
use crate::json::tape::Tape;
use crate::json::text::JsonStr;
use crate::memory::Buffer;

/// The parts of a message or of a result, in order.
pub struct Parts<'a> {
    bytes: &'a [u8],
    single_text: Option<JsonStr<'a>>,
    indexed: &'a [Entry],
    /// Used instead of `indexed` if the index had to be made again.
    rebuilt: Buffer<Entry>,
}

impl<'a> Parts<'a> {
    #[inline(always)]
    pub(super) fn single_text(text: Option<JsonStr<'a>>) -> Self {
        Self { single_text: text, ..Self::indexed(b"", &[]) }
    }

    #[inline(always)]
    pub(super) fn indexed(bytes: &'a [u8], entries: &'a [Entry]) -> Self {
        Self { bytes, single_text: None, indexed: entries, rebuilt: Buffer::new() }
    }

    /// Index a stored message anew. What the scanner gives up on is built again, to the same bytes.
    #[inline(never)]
    pub(super) fn of_message(bytes: &'a [u8]) -> Self {
        let mut scanner = Scanner::default();
        if scanner.message(bytes).is_none() {
            let (tape, mut out) = (Tape::of(Json(bytes)), Buffer::new());
            schema::push_message(tape.root(), true, &mut out, &mut scanner.entries)
                .expect("a stored message is valid");
            debug_assert_eq!(*out, *bytes, "the index is for these bytes");
        }
        Self { rebuilt: scanner.entries, ..Self::indexed(bytes, &[]) }
    }

    pub(super) fn of_list(list: Json<'a>) -> Self {
        let mut scanner = Scanner::default();
        if scanner.list(list.0).is_none() {
            let (tape, mut out) = (Tape::of(list), Buffer::new());
            let parts = schema::read_list(tape.root(), true, true).expect("stored parts are valid");
            scanner.entries.clear();
            Serializer::new(&mut out, &mut scanner.entries).list(&parts);
            debug_assert_eq!(*out, *list.0, "the index is for these bytes");
        }
        Self { rebuilt: scanner.entries, ..Self::indexed(list.0, &[]) }
    }

    #[inline(always)]
    pub(crate) fn entries(&self) -> &[Entry] {
        if self.rebuilt.is_empty() { self.indexed } else { &self.rebuilt }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.entries().len() + usize::from(self.single_text.is_some())
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A part's kind, which is quicker to get than the part.
    #[inline(always)]
    pub fn kind(&self, position: usize) -> PartKind {
        if self.single_text.is_some() { PartKind::Text } else { self.entries()[position].kind }
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> Part<'a> {
        match self.single_text {
            Some(text) => Body::Text(text).into(),
            None => self.entries()[position].part(self.bytes),
        }
    }

    #[inline(always)]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Part<'a>> {
        (0..self.len()).map(
            #[inline(always)]
            |position| self.get(position),
        )
    }
}

impl<'a> Content<'a> {
    pub fn parts(self) -> Parts<'a> {
        match self {
            Self::None => Parts::single_text(None),
            Self::Text(text) => Parts::single_text(Some(text)),
            Self::List(list) => Parts::of_list(list),
        }
    }
}
