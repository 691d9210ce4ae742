//! The slow path of loading: checks a message field by field, and writes it in canonical form.
//! Python counterparts: `_pure/schema.py` and `_pure/parts.py`.

use super::draft::{Draft, checked_usage};
use super::index::Entry;
use super::layout::Layout;
use super::part::{Arguments, Body, Call, Content, Media, MediaKind, Part, Source, ToolResult};
use super::role::Role;
use super::usage::{COUNTS, Usage};
use super::uuid7;
use super::vocabulary::{
    AI_SDK_KEYS, FOREIGN_MESSAGE_KEYS, FOREIGN_PART_KEYS, FOREIGN_PART_TYPES, MEDIA_KEYS,
    MESSAGE_KEYS, USAGE_KEYS, is_among, is_base64,
};
use crate::error::{Error, Result};
use crate::json::tape::Value;
use crate::json::text::JsonStr;
use crate::json::{Type, push_member};
use crate::memory::Buffer;

/// Check a message and append its canonical form. Unknown keys and part types are accepted only if
/// the caller named the format, or the message has an id.
pub(crate) fn push_message(
    value: Value<'_>,
    is_format_named: bool,
    out: &mut Buffer,
    entries: &mut Buffer<Entry>,
) -> Result<Layout> {
    let message = value.object("a message")?;
    let allows_unknown =
        is_format_named || message.get("id").is_some_and(|id| id.json().0 != b"\"\"");
    let foreign = [FOREIGN_MESSAGE_KEYS, if is_format_named { &[] } else { AI_SDK_KEYS }];
    let unknown_members = read_unknown_members(message, &[MESSAGE_KEYS], &foreign, allows_unknown)?;
    // The stored format always writes `content`. Without it, an unknown key may have the words.
    let is_content = |(key, _)| is_among(key, &["content", "tools", "reasoning_content"]);
    if !unknown_members.is_empty() && !is_format_named && !message.members().any(is_content) {
        return Err(message.locate(Error::foreign("an unknown key on a message with no content")));
    }
    let (id, role) = (message.identifier("id")?, message.required_string("role")?);
    if role.content.is_empty() {
        return Err(Error::invalid("expected a role, found an empty string").in_key("role"));
    }
    let mut parts = read_content(message, allows_unknown, false)?;
    if let Some(reasoning) = message.string("reasoning_content")? {
        parts.insert(0, Body::Thinking(reasoning).into());
    }
    for call in message.optional("tools", Type::Array)?.into_iter().flat_map(Value::items) {
        parts.push(read_listed_call(call, allows_unknown)?);
    }
    let usage = |usage| read_usage(usage, Role::of(role.content), allows_unknown);
    let draft = Draft {
        id,
        role,
        parts: &parts,
        compaction: message.flag("compaction")?,
        instructions: message.flag("instructions")?,
        usage: message.optional("usage", Type::Object)?.map(usage).transpose()?,
        name: message.string("name")?,
        model: message.string("model")?,
        stop_reason: message.string("stop_reason")?,
        annotations: message.collection("annotations", Type::Array)?,
        metadata: message.collection("metadata", Type::Object)?,
        extensions: message.collection("extensions", Type::Object)?,
        unknown_members,
    };
    draft.write(uuid7::open_message, out, entries)
}

/// Collect the members from a later version of the format. A `foreign` key is an error.
fn read_unknown_members<'t>(
    object: Value<'t>,
    known: &[&[&str]],
    foreign: &[&[&str]],
    allows_unknown: bool,
) -> Result<&'t [u8]> {
    let is_unknown = |(key, _): &(&[u8], _)| !known.iter().any(|keys| is_among(key, keys));
    let mut unknown = object.members().filter(is_unknown).peekable();
    if unknown.peek().is_none() {
        return Ok(b"");
    }
    let (members, outcome) = object.arena().alloc_with(|out| {
        unknown.try_for_each(|(key, value)| {
            if foreign.iter().any(|keys| is_among(key, keys)) {
                return Err(value.locate(Error::foreign("a key of another format")));
            }
            if !allows_unknown {
                return Err(value.locate(Error::foreign("an unknown key on a message with no id")));
            }
            value.free_form().map(|value| push_member(key, value.0, out))
        })
    });
    outcome.map(|()| members)
}

fn read_usage(value: Value<'_>, role: Role, allows_unknown: bool) -> Result<Usage<'_>> {
    let unknown_members = read_unknown_members(value, &[USAGE_KEYS], &[], allows_unknown)?;
    let checked = |usage| checked_usage(usage, role).map_err(|error| value.locate(error));
    let mut usage = checked(Usage { unknown_members, ..Usage::default() })?;
    for (count, key) in usage.counts.iter_mut().zip(USAGE_KEYS) {
        *count = value.count(key)?.unwrap_or(0);
    }
    checked(Usage { cost_nano_usd: value.count(USAGE_KEYS[COUNTS])?, ..usage })
}

fn read_content(
    owner: Value<'_>,
    allows_unknown: bool,
    in_result: bool,
) -> Result<Buffer<Part<'_>>> {
    let Some(content) = owner.take("content") else { return Ok(Buffer::new()) };
    match (content.as_string(), content.kind()) {
        (Some(text), _) => Ok(Buffer::from(&[Body::Text(text).into()][..])),
        (_, Type::Array) => read_list(content, allows_unknown, in_result),
        _ => Err(content.mismatch("a string, an array or null")),
    }
}

pub(super) fn read_list(
    list: Value<'_>,
    allows_unknown: bool,
    in_result: bool,
) -> Result<Buffer<Part<'_>>> {
    list.items().map(|item| read_part(item, allows_unknown, in_result)).collect()
}

/// Read an item of `tools`, which is a call even without a `type`.
fn read_listed_call(value: Value<'_>, allows_unknown: bool) -> Result<Part<'_>> {
    let call = value.object("a tool call")?;
    if call.string("type")?.is_some_and(|kind| kind.content != b"tool_call") {
        return Err(call.locate(Error::foreign("a tool call of another format").in_key("type")));
    }
    read_typed(JsonStr::literal("tool_call"), call, allows_unknown)
}

fn read_part(value: Value<'_>, allows_unknown: bool, in_result: bool) -> Result<Part<'_>> {
    if let Some(text) = value.as_string() {
        return Ok(Body::Text(text).into());
    }
    let part = value.object("a string or a part")?;
    let kind =
        part.string("type")?.ok_or_else(|| part.locate(Error::foreign("a part with no type")))?;
    if is_among(kind.content, FOREIGN_PART_TYPES) {
        return Err(part.locate(Error::foreign("a part type of another format").in_key("type")));
    }
    if in_result && is_among(kind.content, &["thinking", "tool_call", "tool_result"]) {
        let reason =
            format!("expected text or media in a result, found {}", kind.content.escape_ascii());
        return Err(part.locate(Error::invalid(reason)));
    }
    read_typed(kind, part, allows_unknown)
}

fn read_typed<'t>(kind: JsonStr<'t>, part: Value<'t>, allows_unknown: bool) -> Result<Part<'t>> {
    let media = MediaKind::ALL.into_iter().find(|media| media.name().as_bytes() == kind.content);
    let keys: &[&str] = match kind.content {
        b"text" | b"thinking" => &["text"],
        b"tool_call" => &["id", "name", "arguments", "raw_arguments"],
        b"tool_result" => &["id", "name", "value", "content", "is_error"],
        b"raw" => &["provider", "data"],
        _ if media.is_some() => MEDIA_KEYS,
        _ if allows_unknown => {
            let unknown_members = read_unknown_members(part, &[&["type"]], &[], allows_unknown)?;
            return Ok(Part { unknown_members, ..Body::Unknown(kind).into() });
        }
        _ => {
            let error = Error::foreign("an unknown part type on a message with no id");
            return Err(part.locate(error.in_key("type")));
        }
    };
    let unknown_members = read_unknown_members(
        part,
        &[keys, &["type", "extensions"]],
        &[FOREIGN_PART_KEYS],
        allows_unknown,
    )?;
    let body = match (kind.content, media) {
        (_, Some(kind)) => Body::Media(read_media(kind, part)?),
        (b"text", _) => Body::Text(part.required_string("text")?),
        (b"thinking", _) => Body::Thinking(part.required_string("text")?),
        (b"tool_call", _) => Body::Call(read_call(part)?),
        (b"tool_result", _) => Body::Result(ToolResult {
            id: part.identifier("id")?,
            name: part.string("name")?,
            value: part.any("value")?,
            content: Content::of(&read_content(part, allows_unknown, true)?, part.arena())?,
            is_error: part.flag("is_error")?,
        }),
        _ => Body::Raw { provider: part.required_string("provider")?, data: part.any("data")? },
    };
    Ok(Part { body, extensions: part.collection("extensions", Type::Object)?, unknown_members })
}

fn read_media(kind: MediaKind, part: Value<'_>) -> Result<Media<'_>> {
    let mut given = Buffer::new();
    for source in Source::ALL {
        given.extend(part.string(source.key())?.map(|value| (source, value)));
    }
    let (mime_type, filename) = (part.string("mime_type")?, part.string("filename")?);
    let [(source, value)] = *given else {
        let error = Error::invalid("expected exactly one of data, url, path and file_id");
        return Err(part.locate(error));
    };
    if source == Source::Data && !is_base64(value.content) {
        return Err(part.locate(Error::invalid("expected standard padded base64").in_key("data")));
    }
    Ok(Media { kind, source, value, mime_type, filename })
}

fn read_call(call: Value<'_>) -> Result<Call<'_>> {
    let (id, name) = (call.identifier("id")?, call.required_string("name")?);
    let (raw, given) = (call.string("raw_arguments")?, call.get("arguments"));
    if raw.is_some() && given.is_some() {
        return Err(call.locate(Error::invalid("expected arguments or raw_arguments, found both")));
    }
    let arguments = match raw.or(given.and_then(Value::as_string)) {
        Some(text) => Arguments::from_text(text, call.arena()),
        None => {
            call.collection("arguments", Type::Object)?.map_or(Arguments::NONE, Arguments::Object)
        }
    };
    Ok(Call { id, name, arguments })
}
