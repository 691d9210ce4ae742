//! Sets aside what a model made before it declined, and another took over within the same reply.
//!
//! Python counterpart, with the API's rules: `formats/providers/anthropic/declined.py`.

use std::cell::OnceCell;

use crate::formats::common::values::Text;
use crate::formats::read::nodes::{Node, Read, items_of, listed};
use crate::formats::read::stored_parts::{Origin, TRUE};
use crate::json::tape::Value;
use crate::memory::Buffer;
use crate::message::part::{Body, Part};

/// The ids of the calls that have a result in a conversation, gathered when first asked for.
pub struct Answered<'t> {
    messages: Option<Value<'t>>,
    ids: OnceCell<Buffer<Text<'t>>>,
}

impl<'t> Answered<'t> {
    pub fn among(messages: Option<Value<'t>>) -> Self {
        Self { messages, ids: OnceCell::new() }
    }

    fn has(&self, id: Text<'_>) -> bool {
        let ids = self.ids.get_or_init(|| {
            let messages = self.messages.into_iter().flat_map(listed);
            result_ids(messages.flat_map(|message| items_of(message.get("content"))))
        });
        ids.binary_search(&id).is_ok()
    }
}

/// Marks those parts, one for each block of `message`, that are stored but never sent.
#[inline]
pub fn set_aside_declined<'t>(
    origin: Origin,
    message: Node<'t>,
    parts: &mut [Part<'t>],
    answered: &Answered<'t>,
) -> Read<()> {
    if !parts.iter().skip(1).any(|part| matches!(part.body, Body::Raw { .. })) {
        return Ok(());
    }
    let blocks = || items_of(message.member("content"));
    let handovers = blocks().enumerate().filter(|(_, block)| text(*block, "type") == b"fallback");
    let Some((handover, _)) = handovers.last() else { return Ok(()) };
    let served = result_ids(blocks());
    for (part, block) in parts[..handover].iter_mut().zip(blocks()) {
        let id = text(block, "id");
        match text(block, "type") {
            b"tool_use" if !answered.has(id) => *part = origin.raw_part(block.json()),
            b"thinking" | b"redacted_thinking" | b"connector_text" => {}
            b"server_tool_use" | b"mcp_tool_use" if served.binary_search(&id).is_err() => {}
            _ => continue,
        }
        origin.add_hint(&mut part.extensions, ("incomplete", TRUE), message.arena())?;
    }
    Ok(())
}

/// The ids of the calls that these blocks answer, sorted.
fn result_ids<'t>(blocks: impl Iterator<Item = Value<'t>>) -> Buffer<Text<'t>> {
    let ids = blocks.map(|block| text(block, "tool_use_id"));
    let mut ids: Buffer<Text<'t>> = ids.filter(|id| !id.is_empty()).collect();
    ids.sort_unstable();
    ids
}

fn text<'t>(block: Value<'t>, key: &str) -> Text<'t> {
    block.get(key).and_then(Value::as_string).unwrap_or_default().bytes()
}
