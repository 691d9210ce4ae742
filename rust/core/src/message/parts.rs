//! Checks the parts of a message and puts them in their one spelling. Twin: `_pure/parts.py`.

use crate::error::{Error, Result};
use crate::json::respell::respell;
use crate::json::text::unescape;
use crate::json::{Json, Type, enclose, push_member};
use crate::limits::MAX_FREE_DEPTH;
use crate::message::fields::{Fields, mismatch, push_set};
use crate::message::vocabulary::{
    FOREIGN_PART_KEYS, FOREIGN_PART_TYPES, MEDIA_KEYS, is_among, is_base64,
};

pub enum Part<'a> {
    /// Text with nothing else, stored as a bare string.
    Text(Json<'a>),
    /// Thinking with nothing else, which may be stored as `reasoning_content`.
    Thinking(Json<'a>),
    /// Any other part. Each of its members is led by a comma.
    Typed { kind: &'a [u8], members: Vec<u8> },
}

impl Part<'_> {
    pub fn is(&self, wanted: &str) -> bool {
        matches!(self, Self::Typed { kind, .. } if *kind == wanted.as_bytes())
    }

    fn push(&self, out: &mut Vec<u8>) {
        let pieces: &[&[u8]] = match self {
            Self::Text(text) => &[text.0],
            Self::Thinking(text) => &[br#"{"type":"thinking","text":"#, text.0, b"}"],
            Self::Typed { kind, members } => &[br#"{"type":""#, kind, b"\"", members, b"}"],
        };
        for piece in pieces {
            out.extend_from_slice(piece);
        }
    }
}

/// Append `,"content":` and the parts: null if none, a string if one plain text, else a list.
pub fn push_content(parts: &[Part<'_>], out: &mut Vec<u8>) {
    match parts {
        [] => push_member("content", b"null", out),
        [Part::Text(text)] => push_member("content", text.0, out),
        _ => {
            push_member("content", b"", out);
            let start = out.len();
            for part in parts {
                out.push(b',');
                part.push(out);
            }
            enclose(start, *b"[]", out);
        }
    }
}

pub fn read_content<'a>(owner: &Fields<'a>, ours: bool, in_result: bool) -> Result<Vec<Part<'a>>> {
    let Some(content) = owner.get("content") else { return Ok(Vec::new()) };
    let read = |(index, item)| read_part(item, ours, in_result).map_err(|e| e.in_item(index));
    match content.kind() {
        Type::String => Ok(vec![Part::Text(content)]),
        Type::Array => content.items().enumerate().map(read).collect(),
        _ => Err(mismatch("a string, an array or null", content)),
    }
    .map_err(|error| error.in_key("content"))
}

/// An item of `tools`, whose type goes without saying.
pub fn read_call(value: Json<'_>, ours: bool) -> Result<Part<'_>> {
    let fields = Fields::new(value, "a tool call")?;
    if fields.string("type")?.is_some_and(|kind| kind.inside() != b"tool_call") {
        return Err(Error::foreign("a tool call of another format").in_key("type"));
    }
    read_typed(b"tool_call", &fields, ours)
}

fn read_part(value: Json<'_>, ours: bool, in_result: bool) -> Result<Part<'_>> {
    if value.kind() == Type::String {
        return Ok(Part::Text(value));
    }
    let fields = Fields::new(value, "a string or a part")?;
    let kind =
        fields.string("type")?.ok_or_else(|| Error::foreign("a part with no type"))?.inside();
    if is_among(kind, FOREIGN_PART_TYPES) {
        return Err(Error::foreign("a part type of another format").in_key("type"));
    }
    if in_result && is_among(kind, &["thinking", "tool_call", "tool_result"]) {
        let kind = kind.escape_ascii();
        return Err(Error::invalid(format!("expected text or media in a result, found {kind}")));
    }
    read_typed(kind, &fields, ours)
}

fn read_typed<'a>(kind: &'a [u8], fields: &Fields<'a>, ours: bool) -> Result<Part<'a>> {
    let keys: &[&str] = match kind {
        b"text" | b"thinking" => &["text"],
        b"image" | b"audio" | b"video" | b"document" => MEDIA_KEYS,
        b"tool_call" => &["id", "name", "arguments", "raw_arguments"],
        b"tool_result" => &["id", "name", "value", "content", "is_error"],
        b"raw" => &["provider", "data"],
        _ if ours => {
            return Ok(Part::Typed { kind, members: fields.unknown(&[&["type"]], &[], ours)? });
        }
        _ => {
            let error = Error::foreign("an unknown part type on a message with no id");
            return Err(error.in_key("type"));
        }
    };
    let unknown = fields.unknown(&[keys, &["type", "extensions"]], FOREIGN_PART_KEYS, ours)?;
    let mut members = Vec::new();
    match kind {
        b"text" | b"thinking" => {
            let text = fields.required_string("text")?;
            if unknown.is_empty() && fields.collection("extensions", Type::Object)?.is_none() {
                return Ok(if kind == b"text" { Part::Text(text) } else { Part::Thinking(text) });
            }
            push_member("text", text.0, &mut members);
        }
        b"tool_call" => push_call(fields, &mut members)?,
        b"tool_result" => push_result(fields, ours, &mut members)?,
        b"raw" => {
            push_member("provider", fields.required_string("provider")?.0, &mut members);
            push_set("data", fields.free("data")?, &mut members);
        }
        _ => push_media(fields, &mut members)?,
    }
    push_set("extensions", fields.collection("extensions", Type::Object)?, &mut members);
    members.extend(unknown);
    Ok(Part::Typed { kind, members })
}

fn push_media(fields: &Fields<'_>, out: &mut Vec<u8>) -> Result<()> {
    for key in MEDIA_KEYS {
        push_set(key, fields.string(key)?, out);
    }
    if MEDIA_KEYS[..4].iter().filter_map(|source| fields.get(source)).count() != 1 {
        return Err(Error::invalid("expected exactly one of data, url, path and file_id"));
    }
    if fields.get("data").is_some_and(|data| !is_base64(data.inside())) {
        return Err(Error::invalid("expected standard padded base64").in_key("data"));
    }
    Ok(())
}

fn push_result(fields: &Fields<'_>, ours: bool, out: &mut Vec<u8>) -> Result<()> {
    push_set("id", fields.identifier()?.as_deref().map(Json), out);
    push_set("name", fields.string("name")?, out);
    push_set("value", fields.free("value")?, out);
    let content = read_content(fields, ours, true)?;
    if !content.is_empty() {
        push_content(&content, out);
    }
    push_set("is_error", fields.flag("is_error")?, out);
    Ok(())
}

fn push_call(fields: &Fields<'_>, out: &mut Vec<u8>) -> Result<()> {
    push_set("id", fields.identifier()?.as_deref().map(Json), out);
    push_member("name", fields.required_string("name")?.0, out);
    match (fields.string("raw_arguments")?, fields.get("arguments")) {
        (Some(_), Some(_)) => {
            return Err(Error::invalid("expected arguments or raw_arguments, found both"));
        }
        (Some(text), None) => push_argument_text(text, &mut Vec::new(), out),
        (None, Some(text)) if text.kind() == Type::String => {
            push_argument_text(text, &mut Vec::new(), out);
        }
        (None, _) => {
            let arguments = fields.collection("arguments", Type::Object)?;
            push_member("arguments", arguments.map_or(b"{}", |arguments| arguments.0), out);
        }
    }
    Ok(())
}

/// Append `arguments` if the stored string spells an object, and else `raw_arguments`.
/// `text` is working space.
pub fn push_argument_text(string: Json<'_>, text: &mut Vec<u8>, out: &mut Vec<u8>) {
    text.clear();
    if unescape(string.inside(), text) {
        *text = with_surrogates_escaped(text);
    }
    if text.iter().all(|byte| b" \t\r\n".contains(byte)) {
        return push_member("arguments", b"{}", out);
    }
    let member = out.len();
    push_member("arguments", b"", out);
    let start = out.len();
    if respell(text, out).is_err()
        || out[start] != b'{'
        || Json(&out[start..]).nests_deeper_than(MAX_FREE_DEPTH)
    {
        out.truncate(member);
        push_member("raw_arguments", string.0, out);
    }
}

/// UTF-8 cannot hold a lone surrogate, but JSON text can, as an escape.
#[cold]
fn with_surrogates_escaped(mut text: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    loop {
        text = match text {
            // After a backslash it is no valid escape, and must not become one.
            [b'\\', escaped, rest @ ..] => {
                out.extend([b'\\', *escaped]);
                rest
            }
            [0xed, second @ 0xa0..=0xbf, third, rest @ ..] => {
                let unit = 0xd000 | u16::from(second & 0x3f) << 6 | u16::from(third & 0x3f);
                crate::json::simd::scalar::push_unicode_escape(unit, &mut out);
                rest
            }
            [byte, rest @ ..] => {
                out.push(*byte);
                rest
            }
            [] => return out,
        };
    }
}
