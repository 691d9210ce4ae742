//! Reads Converse requests and replies. There a content block is an object with one key.

use super::file_formats::{mime_types, name_for};
use crate::formats::common::values::{Text, quoted};
use crate::formats::read::conversation::Conversation;
use crate::formats::read::nodes::{
    Declined, Node, Read, listed, push_value, require, split_envelope,
};
use crate::formats::read::replies::{Counts, Reply, billed};
use crate::formats::read::stored_parts::{
    Origin, Parts, TRUE, arguments_in, call_body, extended, flag, is_all_space, is_one_text,
    joined_texts, json_text, malformed_call, role_of, take_media, text_document, texts_of,
};
use crate::json::tape::Value;
use crate::json::text::JsonStr;
use crate::json::{Json, Type};
use crate::message::draft::Draft;
use crate::message::part::{Body, Content, MediaKind, Part, Source, ToolResult};
use crate::message::role::Role;
use crate::message::usage::Usage;

pub const ORIGIN: Origin = Origin("bedrock");
const MEDIA_KINDS: [MediaKind; 4] =
    [MediaKind::Image, MediaKind::Document, MediaKind::Video, MediaKind::Audio];

#[inline]
pub fn is_reply(node: Node<'_>) -> bool {
    node.get("output").is_some_and(|output| output.member("message").is_some())
}

pub fn read_conversation<'t>(value: Value<'t>, conversation: &mut Conversation<'t>) -> Read<()> {
    if let Ok(node) = Node::of(value)
        && is_reply(node)
    {
        return read_reply(node, &mut conversation.parts)
            .and_then(|reply| conversation.add_reply(&reply));
    }
    let (list, envelope) = split_envelope(value, "messages")?;
    conversation.keep_parameters(envelope, &["messages", "system"])?;
    if let Some(envelope) = envelope {
        read_blocks(envelope, "system", b"system", &mut conversation.parts)?;
    }
    if !conversation.parts.is_empty() {
        conversation.add(Draft::new(Role::System, &[]))?;
    }
    let (has_several, mut has_begun) = (listed(list).nth(1).is_some(), false);
    for item in listed(list) {
        let (node, parts) = (Node::of(item)?, &mut conversation.parts);
        let mut message =
            if is_reply(node) { read_reply(node, parts)? } else { read_message(node, parts)? };
        let (role, extensions) = (message.role.bytes(), &mut message.extensions);
        if has_begun && role == b"system" {
            ORIGIN.add_hint(extensions, ("inline", TRUE), node.arena())?;
        } else if !has_begun && has_several && role == b"assistant" {
            ORIGIN.add_hint(extensions, ("opens", TRUE), node.arena())?;
        }
        has_begun |= role != b"system";
        conversation.add(message)?;
    }
    Ok(())
}

fn read_reply<'t>(reply: Node<'t>, parts: &mut Parts<'t>) -> Read<Draft<'t>> {
    read_blocks(reply.child("output")?.required_child("message")?, "content", b"assistant", parts)?;
    let (usage, arena) = (reply.child("usage")?, reply.arena());
    let extras = billed(usage, &["cacheDetails"]);
    let detail = |key| (key, reply.take_json(key));
    let details = [
        detail("additionalModelResponseFields"),
        detail("trace"),
        ("usage", billed(reply, &["serviceTier"]).merged(extras, arena).0),
    ];
    let (stop_reason, usage) = (reply.nonempty_string("stopReason")?, read_usage(usage)?);
    let annotations = ORIGIN.listed_under(parts, "citations", arena);
    let message = Draft { annotations, ..Draft::new(Role::Assistant, &[]) };
    Ok(Reply { stop_reason, usage, ..Reply::default() }.apply_to(message, ORIGIN, &details, arena))
}

fn read_usage(usage: Node<'_>) -> Read<Option<Usage<'_>>> {
    let cache_read = usage.count("cacheReadInputTokens")?;
    let cache_write = usage.count("cacheWriteInputTokens")?;
    let counts = Counts {
        input: usage.count("inputTokens")? + cache_read + cache_write,
        output: usage.count("outputTokens")?,
        cache_read,
        cache_write,
        total: usage.count("totalTokens")?,
        ..Counts::default()
    };
    Ok(counts.with_cost(usage))
}

#[inline(always)]
fn read_message<'t>(node: Node<'t>, parts: &mut Parts<'t>) -> Read<Draft<'t>> {
    let role = role_of(node)?;
    read_blocks(node, "content", role.bytes(), parts)?;
    ORIGIN.message_of_blocks(node, role, parts)
}

#[inline(always)]
fn read_blocks<'t>(owner: Node<'t>, key: &str, role: Text<'_>, parts: &mut Parts<'t>) -> Read<()> {
    let (arena, mut can_be_marked) = (owner.arena(), false);
    for block in owner.items(key)? {
        let block = block?;
        if let Some(last) = parts.last_mut().filter(|_| can_be_marked && is_cache_point(block)) {
            let point = block.optional("cachePoint", Type::Object)?.ok_or(Declined)?;
            ORIGIN.add_hint(&mut last.extensions, ("cache_point", point.json()), arena)?;
            can_be_marked = false;
        } else {
            let part = read_block(block, role, parts)?;
            parts.push(part);
            can_be_marked = true;
        }
    }
    ORIGIN.keep_order_of_results(parts, arena)?;
    // Only some models take a document in the turn of results, and this one did.
    if let Some(end) = parts.iter().rposition(|part| matches!(part.body, Body::Result(_))) {
        for part in &mut parts[end..] {
            if matches!(part.body, Body::Media(media) if media.kind == MediaKind::Document) {
                ORIGIN.add_hint(&mut part.extensions, ("after_results", TRUE), arena)?;
            }
        }
    }
    let has_words = |part: &Part| matches!(part.body, Body::Text(it) if !is_all_space(it, arena));
    if parts.len() > 1 && role == b"user" && parts.iter().any(has_words) {
        // Bedrock accepts blank text between a user's other texts, so the plan must keep it.
        for part in parts.iter_mut().filter(|part| !has_words(part)) {
            if matches!(part.body, Body::Text(text) if !text.bytes().is_empty()) {
                ORIGIN.add_hint(&mut part.extensions, ("is_separator", TRUE), arena)?;
            }
        }
    }
    Ok(())
}

fn is_cache_point(block: Node<'_>) -> bool {
    block.has("cachePoint")
        && block.members().filter(|(_, value)| value.kind() != Type::Null).count() == 1
}

fn read_block<'t>(block: Node<'t>, role: Text<'_>, parts: &mut Parts<'t>) -> Read<Part<'t>> {
    if let Some(call) = block.get("toolUse") {
        return read_call(block, call);
    }
    // A result inside the assistant's turn is that of a tool which the server ran.
    if block.has("toolResult") && role != b"assistant" {
        return read_result(block, parts);
    }
    if let Some(reasoning) = block.take("reasoningContent") {
        return read_thinking(block, Node::of(reasoning)?);
    }
    if let Some(cited) = block.take("citationsContent") {
        let cited = Node::of(cited)?;
        let text = joined_texts(texts_of(cited.get("content")), "", block.arena())?;
        if is_one_text(cited.get("content"), None) {
            cited.take("content");
        }
        return Ok(ORIGIN.part(Body::Text(text), cited, &[("cited", Some(TRUE))]));
    }
    if block.has("guardContent") {
        let guard = block.child("guardContent")?;
        if guard.has("text") {
            let text = guard.child("text")?.required("text")?;
            return Ok(ORIGIN.part(Body::Text(text), block, &[("guarded", Some(TRUE))]));
        }
        // A block should have one key. One with both a guard and media is left to Python.
        require(!MEDIA_KINDS.iter().any(|kind| block.has(kind.name())))?;
    }
    read_content(block)
}

#[inline(always)]
fn read_content(block: Node<'_>) -> Read<Part<'_>> {
    if let Some(text) = block.string("text")? {
        return Ok(ORIGIN.part(Body::Text(text), block, &[]));
    }
    let kind = MEDIA_KINDS.into_iter().find(|kind| block.has(kind.name()));
    kind.map_or_else(|| Ok(ORIGIN.raw_part(block.json())), |kind| read_media(block, kind))
}

fn read_media(block: Node<'_>, kind: MediaKind) -> Read<Part<'_>> {
    let (body, arena) = (block.child(kind.name())?, block.arena());
    let (format, source) =
        (body.string("format")?.map(JsonStr::bytes), body.required_child("source")?);
    let (is_document, mut as_text, mut blocks) = (kind == MediaKind::Document, false, None);
    let mut media = if source.has("bytes") {
        take_media(kind, Source::Data, source, "bytes")?
    } else if source.has("s3Location") {
        take_media(kind, Source::Url, source.child("s3Location")?, "uri")?
    } else if source.has("text") && is_document {
        as_text = true;
        text_document(source.required("text")?, arena)
    } else if source.has("content") && is_document {
        blocks = source.take("content");
        text_document(joined_texts(texts_of(blocks), "\\n", arena)?, arena)
    } else {
        return Ok(ORIGIN.raw_part(block.json()));
    };
    let known = mime_types(kind).iter().find(|[name, _]| Some(name.as_bytes()) == format);
    media.mime_type = known.map(|[_, mime_type]| mime_type.as_bytes());
    if is_document {
        media.filename = body.string("name")?.map(JsonStr::bytes);
    }
    let default_format = media.mime_type.and_then(|known| name_for(kind, known)).map(str::as_bytes);
    let hints = [
        ("as_text", flag(as_text)),
        ("blocks", blocks.map(Value::json)),
        ("underscores", flag(media.filename.is_some_and(|name| name.contains(&b'_')))),
        ("no_format", flag(format.is_none())),
        ("format", format.filter(|_| format != default_format).map(|name| quoted(name, arena))),
    ];
    Ok(ORIGIN.media_part(media, block, &hints))
}

fn read_thinking<'t>(block: Node<'t>, reasoning: Node<'t>) -> Read<Part<'t>> {
    if let Some(payload) = reasoning.optional("redactedContent", Type::String)? {
        let extensions = ORIGIN.extensions(block.arena(), &[], |out| {
            push_value("redactedContent", payload, out);
            reasoning.push_rest(out);
        });
        return Ok(extended(Body::Thinking(JsonStr::default()), Some(extensions)));
    }
    let Some(body) = reasoning.take("reasoningText") else {
        return Ok(ORIGIN.raw_part(block.json()));
    };
    let body = Node::of(body)?;
    let text = body.string("text")?.unwrap_or_default();
    Ok(extended(Body::Thinking(text), ORIGIN.extensions_for(body, true, &[])))
}

fn read_call<'t>(block: Node<'t>, call: Value<'t>) -> Read<Part<'t>> {
    let Ok(body) = block.child("toolUse") else { return malformed_call(call).map(Part::from) };
    if body.is("type", "server_tool_use") {
        return Ok(ORIGIN.raw_part(block.json()));
    }
    if body.is("type", "tool_use") {
        body.take("type");
    }
    let arguments = arguments_in(body.take("input"))?;
    let call = call_body(body.take("toolUseId"), body.take("name"), arguments, body)?;
    Ok(ORIGIN.part(call, block, &[]))
}

/// Reads a tool result. Its own parts are gathered at the end of `parts` for a while.
fn read_result<'t>(block: Node<'t>, parts: &mut Parts<'t>) -> Read<Part<'t>> {
    let (body, arena, start) = (block.child("toolResult")?, block.arena(), parts.len());
    let mut result = ToolResult { id: body.identifier("toolUseId")?, ..ToolResult::default() };
    result.is_error = body.is("status", "error") && body.take("status").is_some();
    let (mut items, mut value_at) = (body.items("content")?.enumerate().peekable(), None);
    while let Some((position, item)) = items.next() {
        let item = item?;
        match item.member("json").filter(|_| item.has_only_keys(&["json"])) {
            None => parts.push(read_content(item)?),
            Some(value) if value.kind() != Type::Null && result.value.is_none() => {
                result.value = Some(value.json());
                let is_default = value.kind() == Type::Object && items.peek().is_none();
                let digits = || Json(arena.copy(itoa::Buffer::new().format(position).as_bytes()));
                value_at = (!is_default).then(digits);
            }
            Some(value) => {
                let text = Body::Text(json_text(value.json(), arena)?);
                parts.push(ORIGIN.part(text, item.emptied(), &[("json", Some(TRUE))]));
            }
        }
    }
    result.content = Content::of(&parts[start..], arena)?;
    parts.truncate(start);
    Ok(ORIGIN.part(Body::Result(result), block, &[("value_at", value_at)]))
}
