//! Fast path for long runs of plain user and assistant text.
//!
//! No provider rule changes such messages, so the planner skips the middle of a run and the writer
//! copies it. The first three messages are still planned, because tool results may be moved after
//! the first and then merge with the second. So are the last three, which may get cache marks.
//! An even number is skipped, so that the turns which the planner sees still alternate.
//!
//! In a run of ten messages, for example, the fourth to the seventh are skipped.

use crate::formats::common::values::is_blank;
use crate::history::sending::Sent;
use crate::memory::Arena;
use crate::message::layout::MessageFlags;
use crate::message::role::Role;
use crate::message::views::View;

pub(super) struct PlainRuns<'p, 'a> {
    messages: &'p [View<'a>],
    sent: &'p [Sent],
    /// If not, the texts in the middle of a run need not be fetched from memory to be looked at.
    refuses_blank_text: bool,
    arena: &'p Arena,
    /// The length of the run that ends at the current message.
    length: usize,
}

impl<'p, 'a> PlainRuns<'p, 'a> {
    pub fn new(
        messages: &'p [View<'a>],
        sent: &'p [Sent],
        refuses_blank_text: bool,
        arena: &'p Arena,
    ) -> Self {
        Self { messages, sent, refuses_blank_text, arena, length: 0 }
    }

    /// How many messages to skip after the one at `index`. Call it in order, for each message that
    /// is not skipped.
    #[inline(always)]
    pub fn skipped_after(&mut self, index: usize) -> usize {
        self.length = match self.is_plain(index) && self.has_words(index) {
            true if self.length > 0 && self.alternates(index) => self.length + 1,
            is_plain => usize::from(is_plain),
        };
        if self.length == 3 { self.middle_after(index) } else { 0 }
    }

    fn middle_after(&self, index: usize) -> usize {
        let goes_on = |next: &usize| {
            self.is_plain(*next)
                && self.alternates(*next)
                && (!self.refuses_blank_text || self.has_words(*next))
        };
        let length = (index + 1..self.messages.len()).take_while(goes_on).count();
        let mut count = length.saturating_sub(3) & !1;
        // Blank text can carry no cache mark, so the last three must have words.
        while count > 0 && !(1..=3).all(|later| self.has_words(index + count + later)) {
            count -= 2;
        }
        count
    }

    #[inline(always)]
    fn is_plain(&self, index: usize) -> bool {
        let message = self.messages[index];
        message.is_plain()
            && matches!(message.role(), Role::User | Role::Assistant)
            && !message.has(MessageFlags::SURROGATE)
            && self.sent[index] == Sent::Unchanged
            && message.simple_text().is_some_and(|text| !text.bytes().is_empty())
    }

    #[inline(always)]
    fn has_words(&self, index: usize) -> bool {
        self.messages[index].simple_text().is_some_and(|text| !is_blank(text.bytes(), self.arena))
    }

    #[inline(always)]
    fn alternates(&self, index: usize) -> bool {
        self.messages[index].role() != self.messages[index - 1].role()
    }
}
