//! Finds the faults in a history's tool calls and results for which a provider would refuse it.

use super::pairing::{Link, pair_up};
use super::sending::as_sent;
use crate::json::text::JsonStr;
use crate::memory::Buffer;
use crate::message::views::View;

/// A fault of the call or result `call_id`, in the message at `index`.
#[derive(Debug, PartialEq, Eq)]
pub struct Problem<'a> {
    pub index: usize,
    pub call_id: Option<JsonStr<'a>>,
    pub kind: &'static str,
}

/// The problems, in the order of their messages.
pub fn check<'a>(messages: &[View<'a>]) -> Buffer<Problem<'a>> {
    let (pairing, mut problems) = (pair_up(messages, &as_sent(messages)), Buffer::new());
    let mut note = |link: &Link<'a>, kind, applies| {
        if applies {
            problems.push(Problem { index: link.index, call_id: link.id, kind });
        }
    };
    for links in pairing.by_message() {
        for call in links.iter().filter(|link| link.is_call) {
            let pair = &pairing.pairs[call.pair.expect("every call has a pair")];
            note(call, "repeated_id", pair.repeats_id);
            note(call, "invalid_arguments", call.has_invalid_arguments);
            note(call, "unanswered_call", pair.is_unanswered());
        }
        for result in links {
            note(result, "orphaned_result", result.pair.is_none());
            note(result, "misplaced_result", result.is_misplaced);
        }
    }
    problems
}
