//! Reads Anthropic's requests and replies.

use super::declined::{Answered, set_aside_declined};
use crate::formats::common::media::Media;
use crate::formats::common::values::Text;
use crate::formats::read::conversation::{Conversation, as_plain};
use crate::formats::read::nodes::{
    Declined, Node, Read, is_truthy, listed, push_value, require, split_envelope,
};
use crate::formats::read::replies::{Counts, Reply, billed};
use crate::formats::read::stored_parts::{
    Origin, Parts, TRUE, arguments_in, call_body, extended, joined_texts, role_of, take_media,
    text_document, texts_of,
};
use crate::json::Type;
use crate::json::tape::Value;
use crate::json::text::JsonStr;
use crate::message::draft::Draft;
use crate::message::part::{Body, Content, MediaKind, Part, Source, ToolResult};
use crate::message::role::Role;
use crate::message::usage::Usage;

pub const ORIGIN: Origin = Origin("anthropic");
/// The last is kept only if one of its steps is billed apart.
const BILLED: &[&str] =
    &["cache_creation", "server_tool_use", "service_tier", "speed", "iterations"];

#[inline]
pub fn is_reply(node: Node<'_>) -> bool {
    node.is("type", "message") && node.has_any_key(&["usage", "stop_reason"])
}

pub fn read_conversation<'t>(value: Value<'t>, conversation: &mut Conversation<'t>) -> Read<()> {
    if let Ok(node) = Node::of(value) {
        require(!node.is("type", "error"))?;
        if is_reply(node) {
            return read_reply(node, &mut conversation.parts, &Answered::among(None))
                .and_then(|reply| conversation.add_reply(&reply));
        }
    }
    let (list, envelope) = split_envelope(value, "messages")?;
    conversation.keep_parameters(envelope, &["messages", "system"])?;
    read_blocks(envelope.and_then(|it| it.take("system")), false, &mut conversation.parts)?;
    if !conversation.parts.is_empty() {
        conversation.add(Draft::new(Role::System, &[]))?;
    }
    let (mut items, mut has_begun) = (listed(list).peekable(), false);
    let answered = Answered::among(Some(list));
    while let Some(item) = items.next() {
        if let Some(plain) = as_plain(item) {
            conversation.add_text(plain)?;
            has_begun = true;
            continue;
        }
        let (node, parts) = (Node::of(item)?, &mut conversation.parts);
        let is_reply = is_reply(node);
        let mut message = if is_reply {
            read_reply(node, parts, &answered)?
        } else {
            read_message(node, parts, &answered)?
        };
        let is_system = message.role.bytes() == b"system";
        if is_system && (has_begun || !fits_the_prompt(&message, parts)) {
            ORIGIN.add_hint(&mut message.extensions, ("inline", TRUE), node.arena())?;
        }
        has_begun |= !is_system;
        let is_empty_answer = parts.is_empty() && message.role.bytes() == b"assistant";
        if is_empty_answer && !is_reply && items.peek().is_none() {
            ORIGIN.add_hint(&mut message.extensions, ("prefill", TRUE), node.arena())?;
        }
        conversation.add(message)?;
    }
    Ok(())
}

fn read_reply<'t>(
    reply: Node<'t>,
    parts: &mut Parts<'t>,
    answered: &Answered<'t>,
) -> Read<Draft<'t>> {
    read_blocks(reply.take("content"), false, parts)?;
    set_aside_declined(ORIGIN, reply, parts, answered)?;
    let (usage, arena) = (reply.child("usage")?, reply.arena());
    let (counts, has_steps_apart) = read_usage(usage)?;
    let billed_keys = &BILLED[..BILLED.len() - usize::from(!has_steps_apart)];
    let detail = |key| (key, reply.take_json(key));
    let details = [
        detail("id"),
        detail("stop_sequence"),
        detail("stop_details"),
        detail("container"),
        detail("context_management"),
        ("usage", billed(usage, billed_keys).0),
    ];
    let fields = Reply {
        id: None,
        model: reply.nonempty_string("model")?,
        stop_reason: reply.nonempty_string("stop_reason")?,
        usage: counts,
    };
    let annotations = ORIGIN.listed_under(parts, "citations", arena);
    Ok(fields.apply_to(
        Draft { annotations, ..Draft::new(Role::Assistant, &[]) },
        ORIGIN,
        &details,
        arena,
    ))
}

/// The usage, and whether it includes `iterations` that the counts at the top leave out.
fn read_usage(usage: Node<'_>) -> Read<(Option<Usage<'_>>, bool)> {
    let reasoning = usage.child("output_tokens_details")?.count("thinking_tokens")?;
    let mut counts = Counts { reasoning, ..Counts::default() };
    let mut add = |step: Node| -> Read<()> {
        let read = step.count("cache_read_input_tokens")?;
        let written = step.count("cache_creation_input_tokens")?;
        counts.input = counts.input.saturating_add(step.count("input_tokens")? + read + written);
        counts.output = counts.output.saturating_add(step.count("output_tokens")?);
        counts.cache_read = counts.cache_read.saturating_add(read);
        counts.cache_write = counts.cache_write.saturating_add(written);
        Ok(())
    };
    add(usage)?;
    let mut serving = None;
    for step in usage.items("iterations")? {
        let step = step?;
        if step.is("type", "fallback_message") {
            serving = Some(step);
        }
    }
    let mut has_steps_apart = false;
    for step in usage.items("iterations")? {
        let step = step?;
        let is_apart = match serving {
            Some(serving) if step.is("type", "message") => is_billed_refusal(step, serving)?,
            _ => step.is("type", "compaction") || step.is("type", "advisor_message"),
        };
        if is_apart {
            add(step)?;
            has_steps_apart = true;
        }
    }
    Ok((counts.with_cost(usage), has_steps_apart))
}

/// Whether another model than the serving one made output in this step, and then declined.
fn is_billed_refusal(step: Node<'_>, serving: Node<'_>) -> Read<bool> {
    let (own, other) = (step.nonempty_string("model")?, serving.nonempty_string("model")?);
    let is_other = own.map(JsonStr::bytes) != other.map(JsonStr::bytes);
    Ok(is_other && step.count("output_tokens")? > 0)
}

fn fits_the_prompt(message: &Draft<'_>, parts: &[Part<'_>]) -> bool {
    parts.iter().all(|part| matches!(part.body, Body::Text(_))) && message.extensions.is_none()
}

#[inline(always)]
fn read_message<'t>(
    node: Node<'t>,
    parts: &mut Parts<'t>,
    answered: &Answered<'t>,
) -> Read<Draft<'t>> {
    let role = role_of(node)?;
    read_blocks(node.take("content"), false, parts)?;
    set_aside_declined(ORIGIN, node, parts, answered)?;
    if node.is("type", "message") {
        node.take("type");
    }
    ORIGIN.message_of_blocks(node, role, parts)
}

#[inline]
fn read_blocks<'t>(content: Option<Value<'t>>, in_result: bool, parts: &mut Parts<'t>) -> Read<()> {
    let Some(content) = content else { return Ok(()) };
    if let Some(text) = content.as_string() {
        if in_result || !text.bytes().is_empty() {
            parts.push(Body::Text(text).into());
        }
        return Ok(());
    }
    require(content.kind() == Type::Array)?;
    for block in content.items() {
        let part = read_block(Node::of(block)?, in_result, parts)?;
        parts.push(part);
    }
    Ok(())
}

/// Reads one content block. A result's own parts are gathered at the end of `parts` for a while.
fn read_block<'t>(block: Node<'t>, in_result: bool, parts: &mut Parts<'t>) -> Read<Part<'t>> {
    let body = match block.required("type")?.bytes() {
        b"text" => {
            // The SDK's `parse` helper adds this key, which only repeats the text.
            block.take("parsed_output");
            Body::Text(block.required("text")?)
        }
        b"image" => return read_media(block, MediaKind::Image),
        b"document" => return read_media(block, MediaKind::Document),
        _ if in_result => return Ok(ORIGIN.raw_part(block.json())),
        b"thinking" => {
            let text = block.string("thinking")?.unwrap_or_default();
            return Ok(extended(Body::Thinking(text), ORIGIN.extensions_for(block, true, &[])));
        }
        b"redacted_thinking" => {
            let data = block.optional("data", Type::String)?.ok_or(Declined)?;
            let extensions = ORIGIN.extensions(block.arena(), &[], |out| {
                push_value("data", data, out);
                block.push_rest(out);
            });
            return Ok(extended(Body::Thinking(JsonStr::default()), Some(extensions)));
        }
        b"tool_use" => {
            let arguments = arguments_in(block.take("input"))?;
            call_body(block.take("id"), block.take("name"), arguments, block)?
        }
        b"tool_result" => {
            let start = parts.len();
            read_blocks(block.take("content"), true, parts)?;
            let content = Content::of(&parts[start..], block.arena())?;
            parts.truncate(start);
            let is_error = block.optional("is_error", Type::Boolean)?.is_some_and(is_truthy)
                || block.is("status", "failed");
            let id = block.identifier("tool_use_id")?;
            Body::Result(ToolResult { id, content, is_error, ..ToolResult::default() })
        }
        _ => return Ok(ORIGIN.raw_part(block.json())),
    };
    Ok(ORIGIN.part(body, block, &[]))
}

fn read_media(block: Node<'_>, kind: MediaKind) -> Read<Part<'_>> {
    const PLAIN: Text = b"text/plain";
    let (source, arena, mut blocks) = (block.required_child("source")?, block.arena(), None);
    let mut media = match (source.required("type")?.bytes(), kind) {
        (b"base64", _) => Media {
            mime_type: source.string("media_type")?.map(JsonStr::bytes),
            ..take_media(kind, Source::Data, source, "data")?
        },
        (b"url", _) => take_media(kind, Source::Url, source, "url")?,
        (b"file", _) => take_media(kind, Source::FileId, source, "file_id")?,
        (b"text", MediaKind::Document) => Media {
            mime_type: Some(source.nonempty_string("media_type")?.map_or(PLAIN, JsonStr::bytes)),
            ..text_document(source.required("data")?, arena)
        },
        (b"content", MediaKind::Document) => {
            blocks = source.take("content");
            let text = joined_texts(texts_of(blocks), "\\n", arena)?;
            Media { mime_type: Some(PLAIN), ..text_document(text, arena) }
        }
        _ => return Ok(ORIGIN.raw_part(block.json())),
    };
    if kind == MediaKind::Document {
        media.filename = block.nonempty_string("title")?.map(JsonStr::bytes);
    }
    Ok(ORIGIN.media_part(media, block, &[("blocks", blocks.map(Value::json))]))
}
