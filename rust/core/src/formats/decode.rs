//! Reads a provider's document, detecting its format if asked. This is the entry point for reading.
//!
//! It reports no errors. It declines input that is invalid or from no provider, and Python then
//! reads it or explains the error. Python counterpart: `codec/detection.py`.

use super::detection::{Score, Signature, list_key_of};
use super::read::conversation::Conversation;
use super::read::nodes::{Declined, Node, Read, listed, require};
use super::read::stored_parts::Origin;
use super::{anthropic, bedrock, gemini, ollama, openai_chat, openai_responses};
use crate::error::Kind;
use crate::json::Type;
use crate::json::tape::{Tape, Value};
use crate::json::text::JsonStr;
use crate::memory::Buffer;
use crate::message::document;
use crate::message::packer::Packed;
use crate::message::uuid7::Uuid;

struct Reader {
    origin: Origin,
    score: fn(&Signature<'_>) -> Score,
    read: for<'t> fn(Value<'t>, &mut Conversation<'t>) -> Read<()>,
}

macro_rules! readers {
    ($($provider:ident),*) => {
        [$(Reader {
            origin: $provider::reader::ORIGIN,
            score: |signature| signature.$provider(),
            read: $provider::reader::read_conversation,
        }),*]
    };
}

static READERS: [Reader; 6] =
    readers![openai_chat, openai_responses, anthropic, gemini, ollama, bedrock];
static CHAT: &Reader = &READERS[0];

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
    let named = READERS.iter().find(|reader| reader.origin.0.as_bytes() == format);
    require(named.is_some() || format == b"auto")?;
    let tape = Tape::read(input).or_else(|error| match error.kind() {
        Kind::ExtraInput => Tape::read_lines(input),
        _ => Err(error),
    })?;
    let root = tape.root();
    require(matches!(root.kind(), Type::Array | Type::Object))?;
    require(items.is_none_or(|count| root.items().count() == count))?;
    let reader = match named {
        Some(reader) => require(!may_be_state(root)).map(|()| reader)?,
        None => detect(root, input)?,
    };
    let mut conversation = Conversation::new(reader.origin, root.arena(), input.len());
    conversation.packer.ids = ids;
    (reader.read)(root, &mut conversation)?;
    let Conversation { packer, metadata, is_reply, .. } = conversation;
    Ok(Decoded { messages: packer.finish(), format: reader.origin.0, metadata, is_reply })
}

/// Whether the root may be an application's own state, with a conversation somewhere inside it.
/// Only Python searches such objects.
fn may_be_state(root: Value<'_>) -> bool {
    Node::of(root).is_ok_and(|outer| list_key_of(outer).is_none() && !outer.has_key("role"))
        && root.members().any(|(_, member)| matches!(member.kind(), Type::Array | Type::Object))
        && {
            let signature = Signature::of(root);
            READERS.iter().all(|reader| (reader.score)(&signature) == Score::No)
        }
}

fn detect(root: Value<'_>, input: &[u8]) -> Read<&'static Reader> {
    let list = root.get("messages").filter(|list| list.kind() == Type::Array);
    let is_plain = listed(list.unwrap_or(root)).all(is_plain_chat);
    if is_plain && (list.is_none() || root.members().count() == 1) {
        return Ok(CHAT);
    }
    let signature = Signature::of(root);
    require(!signature.needs_python())?;
    let scores = READERS.each_ref().map(|reader| (reader.score)(&signature));
    let best = scores.into_iter().max().filter(|best| *best > Score::No).ok_or(Declined)?;
    let mut tied = READERS.iter().zip(scores).filter(|(_, score)| *score == best);
    let (Some((reader, _)), None) = (tied.next(), tied.next()) else { return Err(Declined) };

    // The stored format wins if it can read the input. If there are request parameters too, it wins
    // only against a provider that is merely `Possible`.
    let is_stored_key = |(key, value): (&[u8], Value)| {
        key == b"messages"
            || (key == b"metadata" && matches!(value.kind(), Type::Object | Type::Null))
    };
    let has_parameters = signature.list_key.is_some() && !root.members().all(is_stored_key);
    if has_parameters && (best > Score::Possible || (is_plain && root.member("metadata").is_none()))
    {
        return Ok(reader);
    }
    let stored =
        document::decode(if has_parameters { signature.list.json().0 } else { input }, false);
    let refusal = stored.err().ok_or(Declined)?;
    require(best > Score::Possible || refusal.kind() == Kind::Foreign).map(|()| reader)
}

/// Whether the stored format and OpenAI chat surely read this message alike.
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
