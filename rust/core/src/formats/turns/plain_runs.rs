//! Where the user and the assistant take turns in plain text, no rule has anything to do.
//!
//! So the middle of such a stretch passes the plan by, carried by the turn before it. That is the
//! stretch's third: results can be put after its first, and then join its second. Its last is left
//! too, and an even number is carried, so the plan sees the same roles side by side.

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
    /// Of the stretch that the messages so far end with.
    length: usize,
}

impl<'a> PlainRuns<'a> {
    #[inline(always)]
    pub fn texts_of(&self, skipped: SkippedTexts) -> &[Text<'a>] {
        &self.texts[skipped.start as usize..skipped.end as usize]
    }

    /// What the turn of the message at `index` carries. Every other message is asked about, in order.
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
        let end = start + ((self.texts.len() - start).saturating_sub(1) & !1);
        self.texts.truncate(end);
        SkippedTexts { start: offset(start), end: offset(end) }
    }
}
