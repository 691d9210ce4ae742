//! Lists the tools that a history calls, and those that fail. Python counterpart:
//! `history/tool_counts.py`.

use super::table::Table;
use crate::json::text::JsonStr;
use crate::memory::Buffer;
use crate::message::part::{Body, Call};
use crate::message::views::View;

#[derive(Default)]
pub struct ToolCounts<'a> {
    /// Each call, and whether it still awaits its result.
    pub calls: Buffer<(Call<'a>, bool)>,
    /// The tool of each result that is an error, if that is known.
    pub failed: Buffer<Option<JsonStr<'a>>>,
}

pub fn count_tools<'a>(messages: &[View<'a>]) -> ToolCounts<'a> {
    let (mut counts, mut latest) = (ToolCounts::default(), Table::with_capacity(0));
    for message in messages.iter().filter(|message| !message.is_plain()) {
        for part in message.parts().iter() {
            let Body::Call(call) = part.body else { continue };
            let at = counts.calls.len();
            counts.calls.push((call, true));
            let earlier =
                std::mem::replace(latest.get_or_insert(call.id.map(JsonStr::bytes), at), at);
            counts.calls[earlier].1 = earlier == at;
        }
        for part in message.parts().iter() {
            let Body::Result(result) = part.body else { continue };
            let called = latest.get_mut(&result.id.map(JsonStr::bytes)).and_then(|at| {
                let (call, is_open) = &mut counts.calls[*at];
                std::mem::take(is_open).then_some(call.name)
            });
            if result.is_error {
                counts.failed.push(result.name.filter(|name| !name.bytes().is_empty()).or(called));
            }
        }
    }
    counts
}
