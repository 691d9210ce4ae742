//! Fast path for long runs of plain user and assistant text.
//!
//! No provider rule changes such messages, so the planner skips the middle of a run and the writer
//! copies it. The first three messages are still planned, because tool results may be moved after
//! the first and then merge with the second. So are the last three, which may get cache marks.
//! An even number is skipped, so that the turns which the planner sees still alternate.
//!
//! In a run of ten messages, for example, the fourth to the seventh are skipped.

use super::turn::SkippedTexts;
use crate::formats::common::values::{Text, is_blank};
use crate::history::sending::Sent;
use crate::memory::{Arena, Buffer};
use crate::message::layout::{MessageFlags, offset};
use crate::message::role::Role as MessageRole;
use crate::message::views::View;

#[derive(Default)]
pub struct PlainRuns<'a> {
    texts: Buffer<Text<'a>>,
    /// The length of the run that ends at the current message.
    length: usize,
}

impl<'a> PlainRuns<'a> {
    #[inline(always)]
    pub fn texts_of(&self, skipped: SkippedTexts) -> &[Text<'a>] {
        &self.texts[skipped.start as usize..skipped.end as usize]
    }

    /// The texts to skip after the message at `index`. Call it in order, for each message that is
    /// not skipped.
    #[inline(always)]
    pub fn skipped_after(
        &mut self,
        index: usize,
        messages: &[View<'a>],
        sent: &[Sent],
        arena: &Arena,
    ) -> SkippedTexts {
        let plain_text = |index: usize| {
            let message = *messages.get(index)?;
            let is_plain = message.is_plain()
                && matches!(message.role(), MessageRole::User | MessageRole::Assistant)
                && !message.has(MessageFlags::SURROGATE)
                && sent[index] == Sent::Unchanged;
            let text = is_plain.then(|| message.simple_text())??.bytes();
            (!is_blank(text, arena)).then_some(text)
        };
        let alternates = |index: usize| messages[index].role() != messages[index - 1].role();
        self.length = match plain_text(index) {
            Some(_) if self.length > 0 && alternates(index) => self.length + 1,
            Some(_) => 1,
            None => 0,
        };
        if self.length != 3 {
            return SkippedTexts::default();
        }
        let start = self.texts.len();
        self.texts
            .extend((index + 1..).map_while(|next| plain_text(next).filter(|_| alternates(next))));
        let end = start + ((self.texts.len() - start).saturating_sub(3) & !1);
        self.texts.truncate(end);
        SkippedTexts { start: offset(start), end: offset(end) }
    }
}
