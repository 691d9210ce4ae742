//! Finds Claude's signed thinking in a reply that came through a Chat Completions gateway.

use crate::declarations::OPENAI_CHAT;
use crate::formats::common::values::{MaybeJson, joined};
use crate::formats::turns::builder::TurnBuilder;
use crate::formats::turns::turn::{Body, PartList};
use crate::json::Json;
use crate::message::views::View;

/// Put the signed blocks in place of the thinking that repeats them.
pub fn adopt_signatures<'a>(
    builder: &mut TurnBuilder<'_, 'a>,
    message: View<'a>,
    extensions: MaybeJson<'a>,
    parts: &mut PartList,
) {
    let Some(blocks) = litellms(message, extensions).or_else(|| openrouters(builder, *parts))
    else {
        return;
    };
    let is_signed =
        |it: MaybeJson| it.nonempty_string("signature").or(it.nonempty_string("data")).is_some();
    if !blocks.objects().all(is_signed) {
        return;
    }
    let others = builder.parts.retained(*parts, |part| !part.is_thinking());
    *parts = PartList::EMPTY;
    for block in blocks.objects() {
        let (key, text) = match block.nonempty_string("data") {
            Some(_) => ("data", None),
            None => {
                ("signature", block.nonempty_string("thinking").or(block.nonempty_string("text")))
            }
        };
        let proof = block.nonempty_string(key).unwrap_or_default();
        let own = joined(
            &[br#"{"anthropic":{""#, key.as_bytes(), br#"":""#, proof, br#""}}"#],
            builder.arena,
        );
        builder.add(Body::Thinking(text.unwrap_or_default()), Json(own).into(), parts);
    }
    builder.parts.join(parts, others);
}

fn litellms<'a>(message: View<'a>, extensions: MaybeJson<'a>) -> Option<MaybeJson<'a>> {
    let blocks = extensions.get(OPENAI_CHAT.name).get("thinking_blocks");
    blocks.objects().next()?;
    // It puts other models' signatures there too, which Anthropic would refuse.
    let [model] = message.members([b"model"]);
    model.is_none_or(|model| memchr::memmem::find(model.0, b"claude").is_some()).then_some(blocks)
}

fn openrouters<'a>(builder: &TurnBuilder<'_, 'a>, parts: PartList) -> Option<MaybeJson<'a>> {
    let first = builder.parts.get(parts.first).filter(|it| it.is_thinking() && !it.is_native)?;
    let details = first.extensions.get(OPENAI_CHAT.name).get("reasoning_details");
    details.objects().next()?;
    details.objects().all(|it| it.get("format").is("\"anthropic-claude-v1\"")).then_some(details)
}
