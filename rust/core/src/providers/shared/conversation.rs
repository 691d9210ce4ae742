//! What a reader has found so far. Each message is built and packed as soon as it is whole.

use super::nodes::{Node, Read, push_value, require};
use super::replies::Counted;
use super::stored_parts::{Origin, Parts};
use crate::json::enclose;
use crate::json::tape::Value;
use crate::json::text::Stored;
use crate::limits::MAX_FREE_DEPTH;
use crate::memory::{Arena, Buffer};
use crate::message::builder::Draft;
use crate::message::packer::Packer;
use crate::message::part::{Body, Part};
use crate::message::record::Role;
use crate::message::vocabulary::is_among;

pub struct Conversation<'t> {
    pub packer: Packer<'static>,
    /// The parts of the message that is being read.
    pub parts: Parts<'t>,
    /// The keys beside the messages, if there are any, under the format's name.
    pub metadata: Option<Buffer>,
    pub is_reply: bool,
    origin: Origin,
    arena: &'t Arena,
    counted: Counted<'t>,
}

/// Readers set no other fields than these.
#[inline(always)]
fn has_only_a_role(message: &Draft<'_>) -> bool {
    let words = [message.id, message.name, message.model, message.stop_reason];
    words.iter().all(Option::is_none)
        && message.usage.is_none()
        && message.annotations.or(message.extensions).is_none()
}

impl<'t> Conversation<'t> {
    /// `size` is the document's.
    pub fn new(origin: Origin, arena: &'t Arena, size: usize) -> Self {
        let (mut packer, (parts, metadata, counted)) = (Packer::new(b""), Default::default());
        packer.reserve_for(size);
        Self { packer, parts, metadata, is_reply: false, origin, arena, counted }
    }

    /// Add a message, which gets the parts that were read since the last one.
    #[inline(always)]
    pub fn add(&mut self, mut message: Draft<'t>) -> Read<()> {
        self.counted.count_once(&mut message, &self.parts, self.origin, self.arena);
        match (&*self.parts, Role::of(message.role.bytes())) {
            ([Part { body: Body::Text(text), extensions: None, .. }], role)
                if role != Role::Other && has_only_a_role(&message) =>
            {
                self.packer.add_text(role, *text)?;
            }
            (parts, _) => self.packer.add(&Draft { parts, ..message })?,
        }
        self.parts.clear();
        Ok(())
    }

    /// Add an item that is only a user's or an assistant's text, and say whether it is one.
    /// Most are, and the formats that have `content` read them alike.
    #[inline(always)]
    pub fn add_if_plain(&mut self, item: Value<'t>) -> Read<bool> {
        let mut members = item.members();
        let ((Some((b"role", role)), Some((b"content", text)), None)
        | (Some((b"content", text)), Some((b"role", role)), None)) =
            (members.next(), members.next(), members.next())
        else {
            return Ok(false);
        };
        let (role, text) = match (role.as_string().map(Stored::bytes), text.as_string()) {
            (Some(b"user"), Some(text)) if !text.bytes().is_empty() => (Role::User, text),
            (Some(b"assistant"), Some(text)) if !text.bytes().is_empty() => (Role::Assistant, text),
            _ => return Ok(false),
        };
        if role == Role::User {
            self.counted = Counted::default();
        }
        self.packer.add_text(role, text)?;
        Ok(true)
    }

    /// Add the message of a document that is a model's reply.
    pub fn add_reply(&mut self, message: &Draft<'t>) -> Read<()> {
        self.is_reply = true;
        self.add(*message)
    }

    /// Keep all of an envelope's members but those that hold the history.
    pub fn keep_beside(&mut self, envelope: Option<Node<'t>>, history_keys: &[&str]) -> Read<()> {
        let members = envelope.into_iter().flat_map(Node::members);
        let mut beside = members.filter(|(key, _)| !is_among(key, history_keys)).peekable();
        if beside.peek().is_none() {
            return Ok(());
        }
        let out = self.metadata.insert(Buffer::with_capacity(1000));
        out.push_all(&[b"{\"", self.origin.0.as_bytes(), b"\":"]);
        let start = out.len();
        for (key, value) in beside {
            require(!value.nests_deeper_than(MAX_FREE_DEPTH - 2))?;
            push_value(key, value, out);
        }
        enclose(start, *b"{}", out);
        out.push(b'}');
        Ok(())
    }
}
