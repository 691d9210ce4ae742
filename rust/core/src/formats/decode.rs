//! Reads a request, a reply or a row, detecting its format if asked. This is the entry point for reading.
//!
//! It reports no errors. It declines input that is invalid or in another format, and Python then
//! reads it or explains the error. Python counterpart: `codec/values.py`.

use super::detection::{
    Confidence, detect, has_a_frameworks_list, is_answered_row, is_paired_row, is_unread,
    is_wrapped_row,
};
use super::read::conversation::Conversation;
use super::read::nodes::{Declined, Node, Read, listed, require};
use super::read::stored_parts::Origin;
use super::signature::{Signature, list_of};
use super::table::{Format, Provider};
use crate::declarations::{DEFAULT_FORMAT, STORED};
use crate::error::{Error, Kind};
use crate::json::Type;
use crate::json::tape::{Tape, Value};
use crate::json::text::JsonStr;
use crate::memory::Buffer;
use crate::message::document;
use crate::message::packer::Packed;
use crate::message::uuid7::Uuid;
use crate::message::vocabulary::{AI_SDK_KEYS, is_among};

pub struct Decoded {
    pub messages: Packed,
    pub format: &'static str,
    /// The request parameters, if there are any, as `{"<format>":{…}}`.
    pub metadata: Option<Buffer>,
    pub is_reply: bool,
}

/// Whether an `id` key comes early in the input, so that the stored format should be tried first.
#[inline]
pub fn may_be_stored(input: &[u8]) -> bool {
    let openings: [&[u8]; 5] = [b"id", b"role", b"content\"", b"messages", b"metadata"];
    let is_another_object = input
        .strip_prefix(b"{\"")
        .is_some_and(|rest| !openings.iter().any(|key| rest.starts_with(key)));
    input.starts_with(br#"[{"id":"#)
        || (!is_another_object
            && memchr::memmem::find(&input[..input.len().min(4096)], br#""id""#).is_some())
}

/// Read a JSON document or JSON Lines in the named format. The format `auto` detects it.
///
/// If `items` is given, the input must be an array of that length. The first messages get `ids`
/// instead of new ids.
pub fn read(input: &[u8], format: &[u8], items: Option<usize>, ids: &[Uuid]) -> Read<Decoded> {
    read_with(input, format, items, Reading { ids, makes_ids: true, refusal: None })
}

/// Read a data set's row, which may also be in the stored format. Python counterpart: `read` in
/// `codec/read.py`.
pub fn read_row(input: &[u8], format: &[u8], makes_ids: bool) -> Read<Decoded> {
    let is_stored = format == STORED.as_bytes();
    let stored = || {
        let document::Document { messages, metadata } = document::decode(input, is_stored)?;
        Ok::<_, Error>(Decoded { messages, format: STORED, metadata, is_reply: false })
    };
    let other = |refusal| read_with(input, format, None, Reading { ids: &[], makes_ids, refusal });
    match format {
        b"auto" if may_be_stored(input) => stored().or_else(|error| other(Some(error.kind()))),
        b"auto" => other(None).or_else(|Declined| Ok(stored()?)),
        _ if is_stored => Ok(stored()?),
        _ => other(None),
    }
}

#[derive(Clone, Copy)]
struct Reading<'i> {
    ids: &'i [Uuid],
    makes_ids: bool,
    /// Why the input is not in the stored format, if that was tried.
    refusal: Option<Kind>,
}

fn read_with(
    input: &[u8],
    format: &[u8],
    items: Option<usize>,
    reading: Reading<'_>,
) -> Read<Decoded> {
    let named = if format == b"auto" { None } else { Some(Format::named(format).ok_or(Declined)?) };
    let tape = Tape::read(input).or_else(|error| match error.kind() {
        Kind::ExtraInput => Tape::read_lines(input),
        _ => Err(error),
    })?;
    let root = tape.root();
    require(matches!(root.kind(), Type::Array | Type::Object))?;
    require(items.is_none_or(|count| root.items().count() == count))?;
    require(root.kind() != Type::Object || !(is_answered_row(root) || is_wrapped_row(root)))?;
    let (found, has_fallback) = match named {
        Some(named) => require(!may_be_row_or_state(root)).map(|()| (named, false))?,
        None => detected_format(root, input, reading.refusal)?,
    };
    let (format, read) = (found.name(), found.reader());
    let mut conversation = Conversation::new(Origin(format), root.arena(), input.len());
    (conversation.packer.ids, conversation.packer.makes_ids) = (reading.ids, reading.makes_ids);
    read(root, &mut conversation)?;
    let (metadata, is_reply) = (conversation.metadata(), conversation.is_reply);
    let messages = conversation.packer.finish();
    require(!(has_fallback && messages.is_empty()))?;
    Ok(Decoded { messages, format, metadata, is_reply })
}

pub struct Request<'t> {
    pub messages: Packed,
    /// The members other than the history.
    pub parameters: Buffer<(&'t [u8], Value<'t>)>,
}

/// Read a document of `size` bytes that must be a request to this provider.
pub fn read_request<'t>(root: Value<'t>, provider: &Provider, size: usize) -> Read<Request<'t>> {
    let declared = &provider.rules.declared;
    require(root.member(declared.list_key).is_some())?;
    let mut conversation = Conversation::new(Origin(declared.name), root.arena(), size);
    (provider.read)(root, &mut conversation)?;
    require(!conversation.is_reply)?;
    let parameters = conversation.parameters().collect();
    Ok(Request { messages: conversation.packer.finish(), parameters })
}

/// Whether only Python can tell where in this object the conversation is: it may be a row with a
/// prompt and an answer, or an application's own state.
fn may_be_row_or_state(root: Value<'_>) -> bool {
    let is_container = |value: Value| matches!(value.kind(), Type::Array | Type::Object);
    root.kind() == Type::Object
        && list_of(root).is_none()
        && (is_paired_row(root)
            || (root.member("role").is_none()
                && root.members().any(|(_, member)| is_container(member))
                && detect(&Signature::of(root)).confidence == Confidence::No))
}

/// The format, and whether another reads the document if that finds no message in it.
fn detected_format(root: Value<'_>, input: &[u8], refusal: Option<Kind>) -> Read<(Format, bool)> {
    let list = root.get("messages").filter(|list| list.kind() == Type::Array);
    let is_plain = listed(list.unwrap_or(root)).all(is_plain_chat);
    if is_plain && (list.is_none() || root.members().count() == 1) {
        return Ok((Format::named(DEFAULT_FORMAT.as_bytes()).ok_or(Declined)?, false));
    }
    let signature = Signature::of(root);
    require(signature.list_key.is_some() || !is_paired_row(root))?;
    require(!has_a_frameworks_list(&signature) && !is_unread(&signature))?;
    let found = detect(&signature);
    let format = found.format.and_then(|name| Format::named(name.as_bytes())).ok_or(Declined)?;
    let (chosen, is_marked) =
        ((format, found.has_fallback), found.confidence > Confidence::Possible);

    // The stored format wins if it can read the input. If there are request parameters too, it wins
    // only against a provider that is merely `Possible`.
    let is_stored_key = |(key, value): (&[u8], Value)| {
        key == b"messages"
            || (key == b"metadata" && matches!(value.kind(), Type::Object | Type::Null))
    };
    let has_parameters = signature.list_key.is_some() && !root.members().all(is_stored_key);
    if has_parameters && (is_marked || (is_plain && root.member("metadata").is_none())) {
        return Ok(chosen);
    }
    let as_stored = || {
        let stored = if has_parameters { signature.list.json().0 } else { input };
        document::decode(stored, false).err().map(|error| error.kind())
    };
    let refusal = refusal.filter(|_| !has_parameters).or_else(as_stored).ok_or(Declined)?;
    let is_foreign = refusal == Kind::Foreign && !may_have_kept_sdk_keys(signature.list);
    require(is_marked || is_foreign).map(|()| chosen)
}

/// Whether these may be stored messages that an earlier version let keep the AI SDK's keys.
fn may_have_kept_sdk_keys(list: Value<'_>) -> bool {
    listed(list).all(|message| message.kind() != Type::Object || message.member("id").is_some())
        && listed(list).flat_map(Value::members).any(|(key, _)| is_among(key, AI_SDK_KEYS))
}

/// Whether the stored format and the default one surely read this message alike.
#[inline(always)]
fn is_plain_chat(message: Value<'_>) -> bool {
    let (mut has_role, mut has_content, mut is_empty, mut has_thinking) =
        (false, false, false, false);
    let is_plain = message.members().all(|(key, value)| {
        match (key, value.as_string().map(JsonStr::bytes)) {
            (b"role", Some(b"user" | b"assistant" | b"system" | b"developer")) => has_role = true,
            (b"content", Some(text)) => (has_content, is_empty) = (true, text.is_empty()),
            (b"content", None) if !value.is_empty() && value.kind() == Type::Array => {
                (has_content, is_empty) = (value.items().all(is_plain_text), false);
            }
            (b"reasoning_content", Some([_, ..])) => has_thinking = true,
            (b"name", Some([_, ..])) => {}
            _ => return false,
        }
        true
    });
    is_plain && has_role && has_content && !(is_empty && has_thinking)
}

fn is_plain_text(part: Value<'_>) -> bool {
    Node::of(part).is_ok_and(|part| {
        let has_text = part.text("text").is_some_and(|text| !text.is_empty());
        has_text && part.is("type", "text") && part.members().count() == 2
    })
}
