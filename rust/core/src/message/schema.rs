//! Checks a message and puts it in its one spelling. Twin: `_pure/schema.py`.

use crate::error::{Error, Result};
use crate::json::{Json, Type, enclose, push_member};
use crate::limits::MAX_COUNT;
use crate::message::fields::{Fields, push_set};
use crate::message::parts::{Part, push_content, read_call, read_content};
use crate::message::record::Role;
use crate::message::uuid7;
use crate::message::vocabulary::{FOREIGN_MESSAGE_KEYS, MESSAGE_KEYS, USAGE_KEYS};

/// Append the stored form of a message. `claimed` says that the caller named the format.
pub fn push_message(value: Json<'_>, claimed: bool, out: &mut Vec<u8>) -> Result<()> {
    let fields = Fields::new(value, "a message")?;
    let ours = claimed || fields.get("id").is_some_and(|id| id.0 != b"\"\"");
    let unknown = fields.unknown(&[MESSAGE_KEYS], FOREIGN_MESSAGE_KEYS, ours)?;
    let id = fields.identifier()?;
    let given_role = fields.required_string("role")?.inside();
    if given_role.is_empty() {
        return Err(Error::invalid("expected a role, found an empty string").in_key("role"));
    }
    let parts = read_parts(&fields, ours)?;
    let mut role = Role::of(given_role);
    if role != Role::Assistant && parts.iter().any(|part| part.is("tool_result")) {
        role = Role::Tool;
    }

    match id.filter(|id| id.len() > 2) {
        Some(id) => out.extend([b"{\"id\":", &*id].concat()),
        None => uuid7::open_message(out),
    }
    let role_name = role.name().map_or(given_role, str::as_bytes);
    push_member("role", &[b"\"", role_name, b"\""].concat(), out);
    let (reasoning, rest) = match parts.as_slice() {
        [Part::Thinking(text), rest @ ..] => (Some(*text), rest),
        all => (None, all),
    };
    let closing_calls = rest.iter().rev().take_while(|part| part.is("tool_call")).count();
    let (content, calls) = rest.split_at(rest.len() - closing_calls);
    push_content(content, out);
    push_set("reasoning_content", reasoning, out);
    for key in ["compaction", "instructions"] {
        push_set(key, fields.flag(key)?, out);
    }
    push_calls(calls, out);
    if let Some(usage) = fields.optional("usage", Type::Object)? {
        push_usage(usage, role, ours, out).map_err(|error| error.in_key("usage"))?;
    }
    for key in ["name", "model", "stop_reason"] {
        push_set(key, fields.string(key)?, out);
    }
    push_set("annotations", fields.collection("annotations", Type::Array)?, out);
    for key in ["metadata", "extensions"] {
        push_set(key, fields.collection(key, Type::Object)?, out);
    }
    out.extend(unknown);
    out.push(b'}');
    Ok(())
}

fn read_parts<'a>(fields: &Fields<'a>, ours: bool) -> Result<Vec<Part<'a>>> {
    let mut parts = read_content(fields, ours, false)?;
    if let Some(reasoning) = fields.string("reasoning_content")? {
        parts.insert(0, Part::Thinking(reasoning));
    }
    let calls = fields.optional("tools", Type::Array)?.into_iter().flat_map(Json::items);
    for (index, call) in calls.enumerate() {
        parts.push(read_call(call, ours).map_err(|error| error.in_item(index).in_key("tools"))?);
    }
    Ok(parts)
}

fn push_calls(calls: &[Part<'_>], out: &mut Vec<u8>) {
    if calls.is_empty() {
        return;
    }
    push_member("tools", b"", out);
    let array = out.len();
    for call in calls {
        if let Part::Typed { members, .. } = call {
            out.push(b',');
            let object = out.len();
            out.extend_from_slice(members);
            enclose(object, *b"{}", out);
        }
    }
    enclose(array, *b"[]", out);
}

fn push_usage(usage: Json<'_>, role: Role, ours: bool, out: &mut Vec<u8>) -> Result<()> {
    let fields = Fields::new(usage, "an object")?;
    let unknown = fields.unknown(&[USAGE_KEYS], &[], ours)?;
    if role != Role::Assistant {
        return Err(Error::invalid("expected usage on an assistant message only"));
    }
    let counts = USAGE_KEYS.iter().map(|key| fields.count(key)).collect::<Result<Vec<_>>>()?;
    let sum = counts[0].unwrap_or(0) + counts[1].unwrap_or(0);
    push_member("usage", b"", out);
    let start = out.len();
    for (&key, count) in USAGE_KEYS.iter().zip(counts) {
        let count = match (key, count) {
            ("total_tokens", None | Some(0)) if sum > MAX_COUNT => {
                return Err(Error::invalid("expected a total of at most 2**63 - 1 tokens"));
            }
            ("total_tokens", None | Some(0)) if sum > 0 => sum,
            // A cost of zero is a known price, unlike no cost at all.
            ("cost_nano_usd", Some(count)) | (_, Some(count @ 1..)) => count,
            _ => continue,
        };
        push_member(key, itoa::Buffer::new().format(count).as_bytes(), out);
    }
    out.extend(unknown);
    enclose(start, *b"{}", out);
    Ok(())
}
