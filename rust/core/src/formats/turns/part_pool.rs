//! The pieces of a plan, which lie in one buffer. A turn's are linked through it, so cutting and
//! joining turns moves nothing, and a message costs no allocation.

use std::ops::{Index, IndexMut};

use super::turn::{Answer, Body, List, NONE, Piece, PieceId};
use crate::formats::common::values::Text;
use crate::memory::Buffer;
use crate::message::layout::offset;

#[derive(Default)]
pub struct Pieces<'a>(Buffer<Piece<'a>>);

impl<'a> Index<PieceId> for Pieces<'a> {
    type Output = Piece<'a>;

    #[inline(always)]
    fn index(&self, id: PieceId) -> &Piece<'a> {
        &self.0[id.0 as usize]
    }
}

impl IndexMut<PieceId> for Pieces<'_> {
    #[inline(always)]
    fn index_mut(&mut self, id: PieceId) -> &mut Self::Output {
        &mut self.0[id.0 as usize]
    }
}

impl<'a> Pieces<'a> {
    pub fn reserve(&mut self, more: usize) {
        self.0.reserve(more);
    }

    #[inline(always)]
    pub fn get(&self, id: PieceId) -> Option<&Piece<'a>> {
        self.0.get(id.0 as usize)
    }

    /// Add a new piece to the end of a list.
    #[inline(always)]
    pub fn add(&mut self, list: &mut List, piece: Piece<'a>) -> PieceId {
        let id = PieceId(offset(self.0.len()));
        self.0.push(piece);
        self.append(list, id);
        id
    }

    pub fn lone_text(&mut self, text: &'static str, index: u32) -> List {
        let mut list = List::EMPTY;
        self.add(&mut list, Piece::new(Body::Text(text.as_bytes()), index));
        list
    }

    /// Move a piece, whose old list is no longer in use, to the end of a list.
    #[inline(always)]
    pub fn append(&mut self, list: &mut List, id: PieceId) {
        self[id].next = NONE;
        self.join(list, List { first: id, last: id });
    }

    #[inline(always)]
    pub fn join(&mut self, list: &mut List, more: List) {
        if list.is_empty() {
            *list = more;
        } else if !more.is_empty() {
            self[list.last].next = more.first;
            list.last = more.last;
        }
    }

    /// Take the first piece off a list.
    #[inline(always)]
    pub fn shift(&self, list: &mut List) -> Option<PieceId> {
        let first = list.first;
        list.first = self.get(first)?.next;
        Some(first)
    }

    #[inline(always)]
    pub fn ids(&self, mut list: List) -> impl Iterator<Item = PieceId> + Clone {
        std::iter::from_fn(move || self.shift(&mut list))
    }

    #[inline(always)]
    pub fn iter(&self, list: List) -> impl Iterator<Item = &Piece<'a>> + Clone {
        self.ids(list).map(|id| &self[id])
    }

    #[inline(always)]
    pub fn any(&self, list: List, test: impl Fn(&Piece<'a>) -> bool) -> bool {
        self.iter(list).any(test)
    }

    #[inline(always)]
    pub fn retained(
        &mut self,
        mut list: List,
        mut keeps: impl FnMut(&mut Piece<'a>) -> bool,
    ) -> List {
        let mut kept = List::EMPTY;
        while let Some(id) = self.shift(&mut list) {
            if keeps(&mut self[id]) {
                self.append(&mut kept, id);
            }
        }
        kept
    }

    /// A list without the run at its end that `goes`, and that run's pieces, last first.
    pub fn without_last(
        &mut self,
        list: List,
        goes: impl Fn(&Piece<'a>) -> bool,
    ) -> (List, Buffer<PieceId>) {
        if !self.get(list.last).is_some_and(&goes) {
            return (list, Buffer::new());
        }
        let ids: Buffer<_> = self.ids(list).collect();
        let end = ids.iter().rposition(|id| !goes(&self[*id])).map_or(0, |last| last + 1);
        let mut kept = List::EMPTY;
        ids[..end].iter().for_each(|id| self.append(&mut kept, *id));
        (kept, ids[end..].iter().rev().copied().collect())
    }

    /// The one piece of a list, if it is plain text.
    #[inline(always)]
    pub fn plain_text(&self, list: List) -> Option<Text<'a>> {
        self.get(list.first).filter(|_| list.first == list.last)?.plain_text()
    }

    /// A result's own name, else that of its call.
    pub fn name_of(&self, answer: &Answer<'a>) -> Text<'a> {
        match self.get(answer.call).map(|call| &call.body) {
            Some(Body::Call(call)) if answer.name.is_empty() => call.name,
            _ => answer.name,
        }
    }
}
