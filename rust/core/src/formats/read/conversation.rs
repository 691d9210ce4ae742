//! Collects the messages that a reader finds. Each is built and packed as soon as it is complete.

use super::nodes::{Node, Read, push_value, require};
use super::replies::UsageTracker;
use super::stored_parts::{HINTS_KEY, Origin, Parts};
use crate::formats::common::values::Text;
use crate::json::tape::Value;
use crate::json::text::JsonStr;
use crate::json::{Json, enclose, push_member};
use crate::limits::MAX_FREE_DEPTH;
use crate::memory::{Arena, Buffer};
use crate::message::draft::Draft;
use crate::message::packer::Packer;
use crate::message::part::{Body, Part};
use crate::message::role::Role;
use crate::message::vocabulary::is_among;

pub struct Conversation<'t> {
    pub packer: Packer<'t>,
    /// The parts of the message that is being read.
    pub parts: Parts<'t>,
    pub is_reply: bool,
    /// How the document was written, which is kept with its parameters.
    pub hints: Option<Json<'static>>,
    /// The object that holds the history, and the keys under which it does.
    request: Option<(Node<'t>, &'static [&'static str])>,
    origin: Origin,
    arena: &'t Arena,
    usage_tracker: UsageTracker<'t>,
}

/// The role and the other member of an object that has just `role` and `key`.
#[inline(always)]
pub fn role_and<'t>(key: &str, item: Value<'t>) -> Option<(Text<'t>, Value<'t>)> {
    let mut members = item.members();
    let ([(b"role", role), (other, value)] | [(other, value), (b"role", role)]) =
        [members.next()?, members.next()?]
    else {
        return None;
    };
    (other == key.as_bytes() && members.next().is_none())
        .then_some((role.as_string()?.bytes(), value))
}

/// Fast path: the role and text of an item that is only a user's or assistant's text, as most are.
#[inline(always)]
pub fn as_plain(item: Value<'_>) -> Option<(Role, JsonStr<'_>)> {
    let (role, content) = role_and("content", item)?;
    let text = content.as_string().filter(|text| !text.bytes().is_empty())?;
    match role {
        b"user" => Some((Role::User, text)),
        b"assistant" => Some((Role::Assistant, text)),
        _ => None,
    }
}

/// Whether the draft has no optional field set. Readers set no others than these.
#[inline(always)]
fn has_only_a_role(message: &Draft<'_>) -> bool {
    let words = [message.id, message.name, message.model, message.stop_reason];
    words.iter().all(Option::is_none)
        && message.usage.is_none()
        && message.annotations.or(message.extensions).is_none()
}

impl<'t> Conversation<'t> {
    /// `size` is the length of the input, which is used to reserve memory.
    pub fn new(origin: Origin, arena: &'t Arena, size: usize) -> Self {
        let (mut packer, (parts, request, usage_tracker)) = (Packer::new(b""), Default::default());
        packer.reserve_for(size);
        Self { packer, parts, is_reply: false, hints: None, request, origin, arena, usage_tracker }
    }

    /// Add a message, which gets the parts that were read since the last one.
    #[inline(always)]
    pub fn add(&mut self, mut message: Draft<'t>) -> Read<()> {
        self.usage_tracker.count_once(&mut message, &self.parts, self.origin, self.arena);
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

    /// Add a new message that has nothing but one text, and a known role.
    #[inline(always)]
    pub fn add_text(&mut self, (role, text): (Role, JsonStr<'t>)) -> Read<()> {
        if role == Role::User {
            self.usage_tracker = UsageTracker::default();
        }
        Ok(self.packer.add_text(role, text)?)
    }

    /// Add the message of a document that is a model's reply.
    pub fn add_reply(&mut self, message: &Draft<'t>) -> Read<()> {
        self.is_reply = true;
        self.add(*message)
    }

    /// Note the request parameters: every member of the request except `history_keys`.
    pub fn keep_parameters(
        &mut self,
        envelope: Option<Node<'t>>,
        history_keys: &'static [&'static str],
    ) -> Read<()> {
        self.request = envelope.map(|envelope| (envelope, history_keys));
        let is_deep = envelope.is_some_and(|it| it.nests_deeper_than(MAX_FREE_DEPTH - 2))
            && self.parameters().any(|(_, value)| value.nests_deeper_than(MAX_FREE_DEPTH - 2));
        require(!is_deep)
    }

    pub fn parameters(&self) -> impl Iterator<Item = (&'t [u8], Value<'t>)> + use<'t> {
        let (envelope, history_keys) = self.request.unzip();
        let (mut members, history_keys) =
            (envelope.map(Node::members), history_keys.unwrap_or_default());
        std::iter::from_fn(move || members.as_mut()?.find(|(key, _)| !is_among(key, history_keys)))
    }

    /// The request parameters, if there are any, as `{"<format>":{…}}`.
    pub fn metadata(&self) -> Option<Buffer> {
        let (envelope, history_keys) = self.request?;
        let mut out = Buffer::with_capacity(1000);
        out.push_all(&[b"{\"", self.origin.0.as_bytes(), b"\":"]);
        let start = out.len();
        for (key, value) in envelope.members() {
            if !is_among(key, history_keys) {
                push_value(key, value, &mut out);
            }
        }
        self.hints.inspect(|hints| push_member(HINTS_KEY, hints.0, &mut out));
        (out.len() > start).then_some(())?;
        enclose(start, *b"{}", &mut out);
        out.push(b'}');
        Some(out)
    }
}
