//! Reads Ollama's requests and replies.

use crate::formats::common::media::{Media, standard_base64};
use crate::formats::read::conversation::{Conversation, as_plain};
use crate::formats::read::nodes::{
    Declined, Node, Read, is_truthy, items_of, listed, require, split_envelope,
};
use crate::formats::read::replies::{Counts, Reply};
use crate::formats::read::stored_parts::{
    Origin, Parts, arguments_in, call_body, extended, flag, id_of, malformed_call, media_body,
    role_of,
};
use crate::formats::read::timestamps::id_at;
use crate::json::Type;
use crate::json::tape::Value;
use crate::json::text::JsonStr;
use crate::message::draft::Draft;
use crate::message::part::{Arguments, Body, Content, MediaKind, Part, Source, ToolResult};
use crate::message::role::Role;

pub const ORIGIN: Origin = Origin("ollama");

pub fn read_conversation<'t>(value: Value<'t>, conversation: &mut Conversation<'t>) -> Read<()> {
    if let Ok(node) = Node::of(value) {
        require(!node.has_only_keys(&["error"]))?;
        conversation.is_reply = is_reply(node);
    }
    let (list, envelope) = split_envelope(value, "messages")?;
    conversation.keep_parameters(envelope, &["messages"])?;
    for item in listed(list) {
        if let Some(plain) = as_plain(item) {
            conversation.add_text(plain)?;
            continue;
        }
        let (node, parts) = (Node::of(item)?, &mut conversation.parts);
        let message = if is_reply(node) {
            read_reply(node, parts)?
        } else {
            read_message(node, role_of(node)?, false, parts)?
        };
        conversation.add(message)?;
    }
    Ok(())
}

#[inline]
pub fn is_reply(node: Node<'_>) -> bool {
    node.has_type("message", Type::Object) && !node.has_key("role")
}

fn read_reply<'t>(reply: Node<'t>, parts: &mut Parts<'t>) -> Read<Draft<'t>> {
    let body = reply.child("message")?;
    require(!body.has("parts") || body.has("content"))?;
    body.take("role");
    let has_usage = reply.has("prompt_eval_count") || reply.has("eval_count");
    let (input, output) = (reply.count("prompt_eval_count")?, reply.count("eval_count")?);
    let message = read_message(body, Role::Assistant.json_str(), true, parts)?;
    let fields = Reply {
        id: id_at(reply.take("created_at"))?,
        model: reply.nonempty_string("model")?,
        stop_reason: reply.nonempty_string("done_reason")?,
        usage: has_usage.then(|| Counts { input, output, ..Counts::default() }.usage()),
    };
    Ok(fields.apply_to(
        message,
        ORIGIN,
        &[("logprobs", reply.take_json("logprobs"))],
        reply.arena(),
    ))
}

#[inline(always)]
fn read_message<'t>(
    node: Node<'t>,
    role: JsonStr<'t>,
    is_reply: bool,
    parts: &mut Parts<'t>,
) -> Read<Draft<'t>> {
    let (text, is_tool) = (node.string("content")?, role.bytes() == b"tool");
    let message = Draft { id: id_of(node)?, role, ..Draft::default() };
    if !is_tool && let Some(thinking) = node.nonempty_string("thinking")? {
        parts.push(Body::Thinking(thinking).into());
    }
    if let Some(text) = text.filter(|text| !text.bytes().is_empty()) {
        parts.push(Body::Text(text).into());
    }
    for image in items_of(node.optional("images", Type::Array)?) {
        parts.push(read_image(image, node, role)?);
    }
    if !is_tool && let Some(calls) = node.take("tool_calls").filter(|calls| is_truthy(*calls)) {
        for call in listed(calls) {
            parts.push(read_call(call, is_reply)?);
        }
    }
    if let Some(empty) = text.filter(|_| parts.is_empty()) {
        parts.push(Body::Text(empty).into());
    }
    if is_tool {
        let result = read_result(node, Content::of(parts, node.arena())?)?;
        parts.clear();
        parts.push(result);
        return Ok(message);
    }
    Ok(Draft { extensions: ORIGIN.extensions_for(node, false, &[]), ..message })
}

fn read_image<'t>(image: Value<'t>, node: Node<'t>, role: JsonStr<'t>) -> Read<Part<'t>> {
    let data = image.as_string().and_then(|text| standard_base64(text.bytes(), node.arena()));
    let image = Media::new(MediaKind::Image, Source::Data, data.ok_or(Declined)?);
    Ok(extended(
        media_body(image),
        ORIGIN.extensions_for(node.emptied(), role.bytes() != b"user", &[]),
    ))
}

fn read_result<'t>(node: Node<'t>, content: Content<'t>) -> Read<Part<'t>> {
    // Chat templates, and Ollama's early examples, name the tool as OpenAI does.
    let is_plain = !node.has("tool_name") && node.has_type("name", Type::String);
    let name =
        if is_plain { node.nonempty_string("name")? } else { node.nonempty_string("tool_name")? };
    let id = node.identifier("tool_call_id")?;
    let hints = [("unnamed", flag(id.is_some() && name.is_none())), ("plain_name", flag(is_plain))];
    Ok(ORIGIN.part(
        Body::Result(ToolResult { id, name, content, ..ToolResult::default() }),
        node,
        &hints,
    ))
}

fn read_call(value: Value<'_>, is_reply: bool) -> Read<Part<'_>> {
    let Ok(node) = Node::of(value) else { return malformed_call(value).map(Part::from) };
    if !node.has_type("function", Type::Object) {
        return call_body(node.get("id"), None, Arguments::NONE, node).map(Part::from);
    }
    let function = node.child("function")?;
    let arguments = arguments_in(function.take("arguments"))?;
    let call = call_body(node.take("id"), function.take("name"), arguments, node)?;
    node.take("type");
    if is_reply {
        function.take("index");
    }
    let has_id = matches!(call, Body::Call(call) if call.id.is_some());
    Ok(extended(call, ORIGIN.extensions_for(node, has_id && !is_reply, &[])))
}
