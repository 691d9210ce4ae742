//! Reads a row's turns. It declines a call that opens with a thought, or has keys of its own.

use memchr::memmem;

use super::{LIST, NAME};
use crate::formats::common::values::{MaybeJson, escaped, json_in_text, quoted, unescaped};
use crate::formats::read::conversation::Conversation;
use crate::formats::read::nodes::{Declined, Node, Read, require, split_row};
use crate::formats::read::stored_parts::{HINTS_KEY, Origin, Parts, extended, flag, json_str};
use crate::json::tape::Value;
use crate::json::text::{JsonStr, has_lone_surrogate};
use crate::json::{Json, Type};
use crate::memory::{Arena, Buffer};
use crate::message::draft::Draft;
use crate::message::part::{Arguments, Body, Call, Content, ToolResult};
use crate::message::role::Role;
use crate::message::vocabulary::{HIDDEN_ROLES, is_among};

const ORIGIN: Origin = Origin(NAME);
const CALL: &[u8] = b"function_call";
const MODELS: &[&str] = &["gpt", "chatgpt", "bing", "bard", "function_call"];
const TOOLS: &[&str] = &["observation", "function_response", "function-response", "function"];
/// What LLaMA-Factory puts between the results of parallel calls.
const SEPARATOR: &str = "\n</tool_response>\n<tool_response>\n";

pub fn read_conversation<'t>(value: Value<'t>, conversation: &mut Conversation<'t>) -> Read<()> {
    let is_renamed = value.member(LIST).is_none() && value.member("messages").is_some();
    let key = if is_renamed { "messages" } else { LIST };
    let (list, row) = split_row(value, key)?;
    let system = row.and_then(|row| row.member("system")?.as_string());
    let opens_with_system = || list.items().next().is_some_and(|it| role_of(it) == Role::System);
    let system = system.filter(|text| !text.bytes().is_empty() && !opens_with_system());
    system.map(|text| conversation.add_text((Role::System, text))).transpose()?;
    let keys: &[&str] = if is_renamed { &["messages", "system"] } else { &[LIST, "system"] };
    conversation.keep_parameters(row, &keys[..=usize::from(system.is_some())])?;
    if is_renamed {
        require(value.member(HINTS_KEY).is_none())?;
        conversation.hints = Some(Json(br#"{"key":"messages"}"#));
    }
    let (mut items, mut calls) = (list.items().peekable(), 0);
    while let Some(item) = items.next() {
        if let Some(plain) = as_plain(item) {
            conversation.add_text(plain)?;
            calls = 0;
            continue;
        }
        let are_joined = calls > 1 && items.peek().is_none_or(|next| role_of(*next) != Role::Tool);
        let to_answer = if are_joined { calls } else { 0 };
        let message = read_turn(item, to_answer, &mut conversation.parts)?;
        calls = conversation.parts.iter().filter(|it| matches!(it.body, Body::Call(_))).count();
        conversation.add(message)?;
    }
    Ok(())
}

/// Fast path: the role and text of a turn that is only the user's or the model's text.
#[inline(always)]
fn as_plain(item: Value<'_>) -> Option<(Role, JsonStr<'_>)> {
    let mut members = item.members();
    let (Some((b"from", speaker)), Some((b"value", text)), None) =
        (members.next(), members.next(), members.next())
    else {
        return None;
    };
    match speaker.as_string()?.bytes() {
        b"human" => Some((Role::User, text.as_string()?)),
        b"gpt" => Some((Role::Assistant, text.as_string()?)),
        _ => None,
    }
}

fn role_of(turn: Value<'_>) -> Role {
    let text = |key| turn.member(key)?.as_string().filter(|text| !text.bytes().is_empty());
    let speaker = text("from").or_else(|| text("role")).unwrap_or_default().bytes();
    let is_one_of =
        |known: &[&str]| known.iter().any(|it| speaker.eq_ignore_ascii_case(it.as_bytes()));
    if is_one_of(MODELS) {
        Role::Assistant
    } else if is_one_of(TOOLS) {
        Role::Tool
    } else {
        Role::of(speaker)
    }
}

fn read_turn<'t>(item: Value<'t>, to_answer: usize, parts: &mut Parts<'t>) -> Read<Draft<'t>> {
    let (node, role, arena) = (Node::of(item)?, role_of(item), item.arena());
    let has_chat_keys = !node.has("from") && node.has("role");
    let (speaker_key, key) = if has_chat_keys { ("role", "content") } else { ("from", "value") };
    let given = node.nonempty_string(speaker_key)?.ok_or(Declined)?;
    require(node.has_key(key) && !(has_chat_keys && node.has("parts")))?;
    require(!is_among(given.bytes(), HIDDEN_ROLES))?;
    let speaker = match given.bytes() {
        cased if role != Role::Other && cased.iter().any(u8::is_ascii_uppercase) => {
            arena.alloc_with(|out| out.push_mapped(cased, |byte| byte.to_ascii_lowercase())).0
        }
        speaker => speaker,
    };
    let (text, mut joined, mut is_listed) = (node.string(key)?, None, false);
    let mut default: &[u8] = match role {
        Role::User => b"human",
        Role::Assistant => b"gpt",
        Role::Tool => b"observation",
        Role::System | Role::Other => speaker,
    };
    if role == Role::Tool {
        joined = read_results(text, to_answer, arena, parts)?;
    } else if let Some(text) = text {
        let calls = if speaker == CALL { read_calls(text, arena, parts)? } else { None };
        match calls {
            Some(calls) => (default, is_listed) = (CALL, calls.kind() == Type::Array),
            None => parts.push(Body::Text(text).into()),
        }
    }
    let is_named = role != Role::Tool && node.has_type("name", Type::String);
    let name = if is_named { node.string("name")? } else { None };
    let hints = [
        ("chat_keys", flag(has_chat_keys)),
        ("joined", joined),
        ("listed", flag(is_listed)),
        ("speaker", (speaker != default).then(|| quoted(speaker, arena))),
    ];
    let role = if role == Role::Other { given } else { role.json_str() };
    let extensions = ORIGIN.extensions_for(node, false, &hints);
    Ok(Draft { role, name, extensions, ..Draft::default() })
}

/// Add the calls in a turn's text, and return its JSON. Any other text gives `None`.
fn read_calls<'t>(
    text: JsonStr<'t>,
    arena: &'t Arena,
    parts: &mut Parts<'t>,
) -> Read<Option<Json<'t>>> {
    let Some(json) = json_in_text(text.bytes(), arena)? else {
        return require(memmem::find(text.bytes(), b"<think>").is_none()).map(|()| None);
    };
    let (lone, list) =
        if json.kind() == Type::Array { (None, Some(json)) } else { (Some(json), None) };
    for call in lone.into_iter().chain(MaybeJson(list).items()) {
        let (mut name, mut given) = (None, Json(b"null"));
        for (key, value) in MaybeJson::from(call).members() {
            match key {
                b"name" if value.kind() == Type::String => name = Some(value.string()),
                b"arguments" => given = value,
                _ => return Err(Declined),
            }
        }
        let Some(name) = name else {
            parts.clear();
            return Ok(None);
        };
        let arguments = match given.kind() {
            Type::Null => Arguments::NONE,
            Type::String => Arguments::from_text(given.string(), arena),
            Type::Object if !given.0.starts_with(br#"{"INVALID_JSON":"#) => {
                Arguments::Object(given)
            }
            _ => return Err(Declined),
        };
        let extensions = (given.kind() == Type::String)
            .then(|| ORIGIN.extensions(arena, &[("text_arguments", flag(true))], |_| {}));
        parts.push(extended(Body::Call(Call { id: None, name, arguments }), extensions));
    }
    Ok((!parts.is_empty()).then_some(json))
}

/// Add the results in one observation, which may join several, and return how they were joined.
fn read_results<'t>(
    text: Option<JsonStr<'t>>,
    calls: usize,
    arena: &'t Arena,
    parts: &mut Parts<'t>,
) -> Read<Option<Json<'static>>> {
    let mut add = |value, content| {
        parts.push(Body::Result(ToolResult { value, content, ..ToolResult::default() }).into());
    };
    if let Some(text) = text.map(JsonStr::bytes).filter(|_| calls > 1) {
        require(!has_lone_surrogate(text))?;
        let texts: Buffer<_> = unescaped(text, arena).split(SEPARATOR).collect();
        if texts.len() == calls {
            for text in texts {
                add(None, Content::Text(json_str(escaped(text.as_bytes(), arena))));
            }
            return Ok(Some(Json(br#""tags""#)));
        }
        let values = MaybeJson(json_in_text(text, arena)?);
        if values.items().count() == calls {
            values.items().for_each(|value| add(Some(value), Content::None));
            return Ok(Some(Json(br#""array""#)));
        }
    }
    add(None, text.map_or(Content::None, Content::Text));
    Ok(None)
}
