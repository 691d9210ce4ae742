//! One buffer that holds the parts of all turns.
//!
//! A turn's parts are a linked list within it. So splitting and merging turns moves nothing, and a
//! message needs no allocation of its own.

use std::ops::{Index, IndexMut};

use super::turn::{Body, NO_PART, PartId, PartList, ToolResult, TurnPart};
use crate::formats::common::values::Text;
use crate::memory::Buffer;
use crate::message::layout::offset;

#[derive(Default)]
pub struct PartPool<'a>(Buffer<TurnPart<'a>>);

impl<'a> Index<PartId> for PartPool<'a> {
    type Output = TurnPart<'a>;

    #[inline(always)]
    fn index(&self, id: PartId) -> &TurnPart<'a> {
        &self.0[id.0 as usize]
    }
}

impl IndexMut<PartId> for PartPool<'_> {
    #[inline(always)]
    fn index_mut(&mut self, id: PartId) -> &mut Self::Output {
        &mut self.0[id.0 as usize]
    }
}

impl<'a> PartPool<'a> {
    pub fn reserve(&mut self, more: usize) {
        self.0.reserve(more);
    }

    #[inline(always)]
    pub fn get(&self, id: PartId) -> Option<&TurnPart<'a>> {
        self.0.get(id.0 as usize)
    }

    /// Add a new part to the end of a list.
    #[inline(always)]
    pub fn add(&mut self, list: &mut PartList, part: TurnPart<'a>) -> PartId {
        let id = PartId(offset(self.0.len()));
        self.0.push(part);
        self.append(list, id);
        id
    }

    pub fn single_text(&mut self, text: &'static str, index: u32) -> PartList {
        let mut list = PartList::EMPTY;
        self.add(&mut list, TurnPart::new(Body::Text(text.as_bytes()), index));
        list
    }

    /// Move a part, whose old list is no longer in use, to the end of a list.
    #[inline(always)]
    pub fn append(&mut self, list: &mut PartList, id: PartId) {
        self[id].next = NO_PART;
        self.join(list, PartList { first: id, last: id });
    }

    #[inline(always)]
    pub fn join(&mut self, list: &mut PartList, more: PartList) {
        if list.is_empty() {
            *list = more;
        } else if !more.is_empty() {
            self[list.last].next = more.first;
            list.last = more.last;
        }
    }

    /// Take the first part off a list.
    #[inline(always)]
    pub fn shift(&self, list: &mut PartList) -> Option<PartId> {
        let first = list.first;
        list.first = self.get(first)?.next;
        Some(first)
    }

    #[inline(always)]
    pub fn ids(&self, mut list: PartList) -> impl Iterator<Item = PartId> + Clone {
        std::iter::from_fn(move || self.shift(&mut list))
    }

    #[inline(always)]
    pub fn iter(&self, list: PartList) -> impl Iterator<Item = &TurnPart<'a>> + Clone {
        self.ids(list).map(|id| &self[id])
    }

    #[inline(always)]
    pub fn any(&self, list: PartList, test: impl Fn(&TurnPart<'a>) -> bool) -> bool {
        self.iter(list).any(test)
    }

    #[inline(always)]
    pub fn retained(
        &mut self,
        mut list: PartList,
        mut keeps: impl FnMut(&mut TurnPart<'a>) -> bool,
    ) -> PartList {
        let mut kept = PartList::EMPTY;
        while let Some(id) = self.shift(&mut list) {
            if keeps(&mut self[id]) {
                self.append(&mut kept, id);
            }
        }
        kept
    }

    /// Split off the trailing parts for which `goes` is true. Returns the remaining list, and the
    /// removed parts, last first.
    pub fn without_last(
        &mut self,
        list: PartList,
        goes: impl Fn(&TurnPart<'a>) -> bool,
    ) -> (PartList, Buffer<PartId>) {
        if !self.get(list.last).is_some_and(&goes) {
            return (list, Buffer::new());
        }
        let ids: Buffer<_> = self.ids(list).collect();
        let end = ids.iter().rposition(|id| !goes(&self[*id])).map_or(0, |last| last + 1);
        let mut kept = PartList::EMPTY;
        ids[..end].iter().for_each(|id| self.append(&mut kept, *id));
        (kept, ids[end..].iter().rev().copied().collect())
    }

    /// The one part of a list, if it is plain text.
    #[inline(always)]
    pub fn plain_text(&self, list: PartList) -> Option<Text<'a>> {
        self.get(list.first).filter(|_| list.first == list.last)?.plain_text()
    }

    /// A result's own name, else that of its call.
    pub fn name_of(&self, result: &ToolResult<'a>) -> Text<'a> {
        match self.get(result.call).map(|call| &call.body) {
            Some(Body::Call(call)) if result.name.is_empty() => call.name,
            _ => result.name,
        }
    }
}
