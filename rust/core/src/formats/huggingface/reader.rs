//! Reads a chat template's messages. It declines media, which another column may hold.

use super::NAME;
use crate::formats::common::values::{build_json, quoted};
use crate::formats::read::conversation::{Conversation, as_plain};
use crate::formats::read::nodes::{Node, Read, items_of, listed, require, split_row};
use crate::formats::read::stored_parts::{
    Origin, Parts, TRUE, arguments_in, call_body, flag, id_of, is_empty_text, role_of,
};
use crate::json::tape::Value;
use crate::json::{Type, enclose};
use crate::message::draft::Draft;
use crate::message::part::{Body, Content, Part, ToolResult};
use crate::message::role::Role;

const ORIGIN: Origin = Origin(NAME);
const THINKING_KEYS: [&str; 3] = ["reasoning_content", "thinking", "reasoning"];

pub fn read_conversation<'t>(value: Value<'t>, conversation: &mut Conversation<'t>) -> Read<()> {
    let (list, row) = split_row(value, "messages")?;
    conversation.keep_parameters(row, &["messages"])?;
    for item in list.items() {
        if let Some(plain) = as_plain(item) {
            conversation.add_text(plain)?;
            continue;
        }
        let message = read_message(Node::of(item)?, &mut conversation.parts)?;
        conversation.add(message)?;
    }
    Ok(())
}

fn read_message<'t>(node: Node<'t>, parts: &mut Parts<'t>) -> Read<Draft<'t>> {
    // An alias of the tool's role, such as `ipython`, would need a hint.
    let (role, id) = (role_of(node)?, id_of(node)?);
    let is_developer = role.bytes() == b"developer";
    require(is_developer || Role::of(role.bytes()) != Role::Other)?;
    let name = node.nonempty_string("name")?;
    if role.bytes() == b"tool" {
        let call_id = node.identifier("tool_call_id")?;
        parts.push(read_result(ToolResult { id: call_id, name, ..ToolResult::default() }, node)?);
        let extensions =
            ORIGIN.extensions_for(node, false, &[("unlabelled", flag(call_id.is_none()))]);
        return Ok(Draft { id, role, extensions, ..Draft::default() });
    }
    read_thinking(node, parts);
    let start = parts.len();
    for item in node.take("content").into_iter().flat_map(listed) {
        require(item.kind() == Type::String || node.has_type("content", Type::Array))?;
        parts.push(read_text(item)?);
    }
    let (texts, mut is_unlabelled) = (parts.len() - start, false);
    for item in items_of(node.optional("tool_calls", Type::Array)?) {
        let call = read_call(Node::of(item)?)?;
        is_unlabelled |= matches!(call.body, Body::Call(call) if call.id.is_none() || call.name.bytes().is_empty());
        parts.push(call);
    }
    if texts == 1 && parts.len() > 1 && is_empty_text(&parts[start]) {
        parts.drain(start..=start);
    }
    let hints = [
        ("role", is_developer.then(|| quoted(role.bytes(), node.arena()))),
        ("listed", flag(texts > 1)),
        ("unlabelled", flag(is_unlabelled)),
    ];
    let extensions = ORIGIN.extensions_for(node, false, &hints);
    Ok(Draft { id, role, name, extensions, ..Draft::default() })
}

fn read_text(item: Value<'_>) -> Read<Part<'_>> {
    if let Some(text) = item.as_string() {
        return Ok(Body::Text(text).into());
    }
    let node = Node::of(item)?;
    require(node.required("type")?.bytes() == b"text")?;
    Ok(ORIGIN.part(Body::Text(node.required("text")?), node, &[]))
}

/// One part for each distinct text, with the keys that had it.
fn read_thinking<'t>(node: Node<'t>, parts: &mut Parts<'t>) {
    let texts = THINKING_KEYS.map(|key| node.text(key).filter(|text| !text.is_empty()));
    for (at, key) in THINKING_KEYS.into_iter().enumerate().filter(|(at, _)| texts[*at].is_some()) {
        let text = node.take(key).and_then(Value::as_string).unwrap_or_default();
        if texts[..at].contains(&texts[at]) {
            continue;
        }
        let keys = build_json(node.arena(), |out| {
            let same = THINKING_KEYS.iter().zip(texts).filter(|(_, other)| *other == texts[at]);
            same.for_each(|(key, _)| out.push_all(&[b",\"", key.as_bytes(), b"\""]));
            enclose(0, *b"[]", out);
        });
        let hints = [("keys", (keys.0 != br#"["reasoning_content"]"#).then_some(keys))];
        parts.push(ORIGIN.part(Body::Thinking(text), node.emptied(), &hints));
    }
}

fn read_call(node: Node<'_>) -> Read<Part<'_>> {
    let is_flat = !node.has("function") && node.has("name");
    let function = if is_flat { node } else { node.required_child("function")? };
    if !is_flat {
        node.take("type");
    }
    let arguments = arguments_in(function.take("arguments"))?;
    let call = call_body(node.take("id"), function.take("name"), arguments, node)?;
    Ok(ORIGIN.part(call, node, &[("flat", flag(is_flat))]))
}

fn read_result<'t>(mut result: ToolResult<'t>, node: Node<'t>) -> Read<Part<'t>> {
    let Some(content) = node.take("content") else { return Ok(Body::Result(result).into()) };
    if let Some(text) = content.as_string() {
        result.content = Content::Text(text);
        return Ok(Body::Result(result).into());
    }
    // An array of objects that each have a `type` may be one of parts.
    require(content.items().next().is_none_or(|first| first.member("type").is_none()))?;
    result.value = Some(content.json());
    Ok(ORIGIN.part(Body::Result(result), node.emptied(), &[("value", Some(TRUE))]))
}
