//! Serializes a message from its fields, writing the stored bytes and their index together.
//!
//! A [`Draft`] may have its parts in any order, and blank values for unset fields. The result is in
//! canonical form, is within the limits, and loads again. Python counterpart: `_pure/schema.py`.

use super::index::{Entry, PartKind, REST};
use super::layout::{Layout, MessageFlags, Shape, offset};
use super::part::{Arguments, Body, Content, Part, Source};
use super::role::Role;
use super::usage::Usage;
use super::uuid7::OPENING_LENGTH;
use super::vocabulary::is_base64;
use crate::error::{Error, Kind, Result};
use crate::json::simd::StrFlags;
use crate::json::text::{JsonStr, has_lone_surrogate};
use crate::json::{Json, Type, enclose, push_member};
use crate::limits::{MAX_FREE_DEPTH, TOO_DEEP, TOO_LARGE};
use crate::memory::{Arena, Buffer};

/// A message's fields, borrowed from wherever they are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Draft<'a> {
    /// Without one, the message gets a new id.
    pub id: Option<JsonStr<'a>>,
    pub role: JsonStr<'a>,
    pub parts: &'a [Part<'a>],
    pub compaction: bool,
    pub instructions: bool,
    pub usage: Option<Usage<'a>>,
    pub name: Option<JsonStr<'a>>,
    pub model: Option<JsonStr<'a>>,
    pub stop_reason: Option<JsonStr<'a>>,
    /// An array.
    pub annotations: Option<Json<'a>>,
    /// An object, as is the next.
    pub metadata: Option<Json<'a>>,
    pub extensions: Option<Json<'a>>,
    /// Members from a later version of the format, each preceded by a comma.
    pub unknown_members: &'a [u8],
}

impl<'a> Draft<'a> {
    pub fn new(role: Role, parts: &'a [Part<'a>]) -> Self {
        Self { role: role.json_str(), parts, ..Self::default() }
    }

    /// The role to store. A message with a tool result is a tool message, unless it is the
    /// assistant's.
    pub(super) fn stored_role(&self) -> Role {
        let has_result = || self.parts.iter().any(|part| matches!(part.body, Body::Result(_)));
        match Role::of(self.role.content) {
            role if role != Role::Assistant && has_result() => Role::Tool,
            role => role,
        }
    }

    /// Append the message, and replace `entries` with its index. `open` appends `{"id":"…"`.
    pub(super) fn write(
        &self,
        open: impl FnOnce(&mut Buffer),
        out: &mut Buffer,
        entries: &mut Buffer<Entry>,
    ) -> Result<Layout> {
        entries.clear();
        let serializer = Serializer::new(out, entries);
        match self.id.filter(|id| !id.content.is_empty()) {
            Some(id) => serializer.out.push_all(&[br#"{"id":""#, id.content, b"\""]),
            None => open(serializer.out),
        }
        let (start, written) = (serializer.start, serializer.message(self));
        written.inspect_err(|_| out.truncate(start))
    }
}

impl<'a> Content<'a> {
    pub fn of(parts: &[Part<'a>], arena: &'a Arena) -> Result<Self> {
        let is_allowed =
            |part: &Part| !matches!(part.body, Body::Thinking(_) | Body::Call(_) | Body::Result(_));
        match parts {
            [] => Ok(Self::None),
            [only @ Part { body: Body::Text(text), .. }] if only.is_bare() => Ok(Self::Text(*text)),
            _ if parts.iter().all(is_allowed) => {
                let (list, error) = arena.alloc_with(|out| serialize_parts(parts, out));
                error.map_or(Ok(Self::List(Json(list))), Err)
            }
            _ => Err(Error::invalid("expected text or media in a result")),
        }
    }
}

/// Append the parts as an array, and return what is wrong with them.
pub(crate) fn serialize_parts(parts: &[Part<'_>], out: &mut Buffer) -> Option<Error> {
    let mut entries = Buffer::new();
    let mut serializer = Serializer::new(out, &mut entries);
    serializer.list(parts);
    serializer.error
}

/// Writes one message, or one list of parts.
pub(super) struct Serializer<'a> {
    out: &'a mut Buffer,
    start: usize,
    entries: &'a mut Buffer<Entry>,
    layout: Layout,
    has_text: bool,
    /// The output has been searched for lone surrogates up to here.
    searched: usize,
    error: Option<Error>,
}

impl<'a> Serializer<'a> {
    pub fn new(out: &'a mut Buffer, entries: &'a mut Buffer<Entry>) -> Self {
        let layout = Layout { shape: Shape::Simple, ..Layout::default() };
        Self {
            start: out.len(),
            searched: out.len(),
            out,
            entries,
            layout,
            has_text: false,
            error: None,
        }
    }

    #[inline(always)]
    fn at(&self) -> usize {
        self.out.len() - self.start
    }

    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.out.extend_from_slice(bytes);
    }

    fn find_surrogates(&mut self) {
        let start = std::mem::replace(&mut self.searched, self.out.len());
        self.layout.flags.set(MessageFlags::SURROGATE, has_lone_surrogate(&self.out[start..]));
    }

    fn message(mut self, draft: &Draft<'_>) -> Result<Layout> {
        if draft.role.content.is_empty() {
            return Err(Error::invalid("expected a role, found an empty string").in_key("role"));
        }
        let role = draft.stored_role();
        (self.layout.role, self.layout.body) = (role, offset(self.at() + 1));
        self.string("role", Some(if role == Role::Other { draft.role } else { role.json_str() }));
        let is_plain = self.parts(draft);
        self.layout.tail = offset(self.at());
        if let Some(usage) = draft.usage {
            let usage = checked_usage(usage, role).map_err(|error| error.in_key("usage"))?;
            self.put(br#","usage":"#);
            usage.push(self.out);
            self.layout.flags.set(MessageFlags::FREE_FORM_JSON, !usage.unknown_members.is_empty());
        }
        self.string("name", draft.name);
        self.string("model", draft.model);
        self.string("stop_reason", draft.stop_reason);
        self.collection("annotations", draft.annotations, Type::Array);
        self.collection("metadata", draft.metadata, Type::Object);
        self.rest(draft.extensions, draft.unknown_members);
        if is_plain && self.at() == self.layout.tail as usize {
            self.layout.shape = Shape::Plain;
            self.entries.clear();
        }
        self.put(b"}");
        self.layout.length = offset(self.at());
        self.find_surrogates();
        if self.layout.is_too_large() {
            return Err(Error::new(Kind::Limit, TOO_LARGE));
        }
        self.error.map_or(Ok(self.layout), Err)
    }

    /// Write the members from `content` to `tools`. Returns whether they were just one string.
    fn parts(&mut self, draft: &Draft<'_>) -> bool {
        let (reasoning, rest) = match draft.parts {
            [first @ Part { body: Body::Thinking(text), .. }, rest @ ..] if first.is_bare() => {
                (Some(*text), rest)
            }
            all => (None, all),
        };
        let last_other = rest.iter().rposition(|part| !matches!(part.body, Body::Call(_)));
        let (content, calls) = rest.split_at(last_other.map_or(0, |position| position + 1));
        self.put(br#","content":"#);
        let mut text_end = 0;
        match content {
            [] => self.put(b"null"),
            [only @ Part { body: Body::Text(_), .. }] if only.is_bare() => {
                self.part(only);
                text_end = self.at();
            }
            _ => self.list(content),
        }
        if let Some(text) = reasoning {
            self.put(br#","reasoning_content":"#);
            let entry = self.bare(PartKind::Thinking, text);
            self.entries.insert(0, entry);
        }
        if draft.compaction {
            self.put(br#","compaction":true"#);
        }
        if draft.instructions {
            self.put(br#","instructions":true"#);
        }
        self.layout.flags.set(MessageFlags::COMPACTION, draft.compaction);
        self.layout.flags.set(MessageFlags::INSTRUCTIONS, draft.instructions);
        for (index, call) in calls.iter().enumerate() {
            self.put(if index == 0 { br#","tools":["# } else { b"," });
            let start = self.out.len();
            self.members(call);
            enclose(start, *b"{}", self.out);
        }
        if !calls.is_empty() {
            self.put(b"]");
        }
        self.at() == text_end
    }

    pub fn list(&mut self, parts: &[Part<'_>]) {
        let start = self.out.len();
        for part in parts {
            self.put(b",");
            self.part(part);
        }
        enclose(start, *b"[]", self.out);
    }

    fn part(&mut self, part: &Part<'_>) {
        match part.body {
            Body::Text(_) if part.is_bare() => return self.members(part),
            Body::Text(_) => self.put(br#"{"type":"text","text":"#),
            Body::Thinking(_) => self.put(br#"{"type":"thinking","text":"#),
            Body::Media(media) => {
                self.out.push_all(&[br#"{"type":""#, media.kind.name().as_bytes(), b"\""]);
            }
            Body::Call(_) => self.put(br#"{"type":"tool_call""#),
            Body::Result(_) => self.put(br#"{"type":"tool_result""#),
            Body::Raw { .. } => self.put(br#"{"type":"raw""#),
            Body::Unknown(_) => self.put(br#"{"type":"#),
        }
        self.members(part);
        self.put(b"}");
    }

    /// Write a part's members, and add its entry to the index.
    fn members(&mut self, part: &Part<'_>) {
        let mut entry = Entry::open(PartKind::Raw, self.at());
        match part.body {
            Body::Text(text) => {
                entry = self.bare(PartKind::Text, text);
                self.record_text(text);
            }
            Body::Thinking(text) => entry = self.bare(PartKind::Thinking, text),
            Body::Unknown(kind) => entry = self.bare(PartKind::Unknown, kind),
            Body::Media(media) => {
                let is_checked = media.value.flags.has(StrFlags::BASE64);
                debug_assert!(!is_checked || is_base64(media.value.content));
                if media.source == Source::Data && !is_checked && !is_base64(media.value.content) {
                    self.error = Some(Error::invalid("expected standard padded base64"));
                }
                (entry.kind, entry.variant) = (PartKind::Media(media.kind), media.source as u8);
                self.find_surrogates();
                self.string_slot(&mut entry, 0, media.source.key(), Some(media.value));
                if media.source == Source::Data {
                    self.searched = self.out.len();
                }
                self.string_slot(&mut entry, 1, "mime_type", media.mime_type);
                self.string_slot(&mut entry, 2, "filename", media.filename);
            }
            Body::Call(call) => {
                entry.kind = PartKind::Call;
                self.string_slot(&mut entry, 0, "id", call.id);
                self.string_slot(&mut entry, 1, "name", Some(call.name));
                match call.arguments {
                    Arguments::Object(Json(b"{}")) => self.put(br#","arguments":{}"#),
                    Arguments::Object(object) => self.typed("arguments", object, Type::Object),
                    Arguments::Invalid(text) => {
                        entry.variant = 1;
                        self.string_slot(&mut entry, 2, "raw_arguments", Some(text));
                    }
                }
                entry.close(2, self.at(), StrFlags::default());
            }
            Body::Result(result) => {
                (entry.kind, entry.variant) = (PartKind::Result, u8::from(result.is_error));
                self.string_slot(&mut entry, 0, "id", result.id);
                self.string_slot(&mut entry, 1, "name", result.name);
                self.free_form("value", result.value);
                entry.close(2, self.at(), StrFlags::default());
                self.result_content(&mut entry, result.value, result.content);
                if result.is_error {
                    self.put(br#","is_error":true"#);
                }
            }
            Body::Raw { provider, data } => {
                self.string_slot(&mut entry, 0, "provider", Some(provider));
                self.free_form("data", data);
                entry.close(1, self.at(), StrFlags::default());
            }
        }
        self.rest(part.extensions, part.unknown_members);
        entry.close(REST, self.at(), StrFlags::default());
        entry.has_unknown_members = !part.unknown_members.is_empty();
        self.entries.push(entry);
    }

    fn result_content(&mut self, entry: &mut Entry, value: Option<Json<'_>>, content: Content<'_>) {
        match (content, value) {
            (Content::Text(text), _) => {
                self.string_slot(entry, 3, "content", Some(text));
                self.record_text(text);
            }
            (Content::None, Some(text @ Json([b'"', ..]))) => self.record_text(text.string()),
            (Content::None, _) => self.layout.shape = Shape::Fragmented,
            (Content::List(list), _) => {
                push_member("content", list.0, self.out);
                entry.close(3, self.at(), StrFlags::default());
                self.layout.flags.set(MessageFlags::FREE_FORM_JSON, true);
                self.layout.shape = Shape::Fragmented;
            }
        }
    }

    #[inline(always)]
    fn rest(&mut self, extensions: Option<Json<'_>>, unknown_members: &[u8]) {
        self.collection("extensions", extensions, Type::Object);
        if !unknown_members.is_empty() {
            self.put(unknown_members);
            self.layout.flags.set(MessageFlags::FREE_FORM_JSON, true);
        }
    }

    /// Write a string with no key, as the first slot of a new entry.
    #[inline(always)]
    fn bare(&mut self, kind: PartKind, text: JsonStr<'_>) -> Entry {
        let mut entry = Entry::open(kind, self.at());
        self.out.push_all(&[b"\"", text.content, b"\""]);
        entry.close(0, self.at(), text.flags);
        entry
    }

    /// Record the string that was just written as the message's text.
    #[inline(always)]
    fn record_text(&mut self, text: JsonStr<'_>) {
        if std::mem::replace(&mut self.has_text, true) {
            self.layout.shape = Shape::Fragmented;
        }
        self.layout.text_end = offset(self.at() - 1);
        self.layout.text_start = offset(self.at() - 1 - text.content.len());
        self.layout.text_flags = text.flags;
    }

    #[inline(always)]
    fn string_slot(
        &mut self,
        entry: &mut Entry,
        slot: usize,
        key: &str,
        text: Option<JsonStr<'_>>,
    ) {
        self.string(key, text);
        entry.close(slot, self.at(), text.unwrap_or_default().flags);
    }

    #[inline(always)]
    fn string(&mut self, key: &str, text: Option<JsonStr<'_>>) {
        if let Some(text) = text {
            self.out.push_all(&[b",\"", key.as_bytes(), b"\":\"", text.content, b"\""]);
        }
    }

    #[inline(always)]
    fn collection(&mut self, key: &str, value: Option<Json<'_>>, kind: Type) {
        if let Some(value) = value.filter(|value| !value.is_blank()) {
            self.typed(key, value, kind);
        }
    }

    #[inline(always)]
    fn typed(&mut self, key: &str, value: Json<'_>, kind: Type) {
        if value.kind() != kind {
            let reason = format!("expected {}, found {}", kind.name(), value.kind().name());
            self.error = Some(Error::invalid(reason).in_key(key));
        }
        self.free_form(key, Some(value));
    }

    #[inline(always)]
    fn free_form(&mut self, key: &str, value: Option<Json<'_>>) {
        let Some(value) = value.filter(|value| value.kind() != Type::Null) else { return };
        if value.nests_deeper_than(MAX_FREE_DEPTH) {
            self.error = Some(Error::new(Kind::Limit, TOO_DEEP).in_key(key));
        }
        self.layout.flags.set(MessageFlags::FREE_FORM_JSON, value.kind() != Type::String);
        push_member(key, value.0, self.out);
    }
}

/// Append what stands between the id and the text of a plain message, if the role is a known one.
#[inline(always)]
pub(super) fn push_text_opening(role: Role, out: &mut Buffer) -> Option<()> {
    match role {
        Role::System => out.extend_from_slice(br#","role":"system","content":""#),
        Role::User => out.extend_from_slice(br#","role":"user","content":""#),
        Role::Assistant => out.extend_from_slice(br#","role":"assistant","content":""#),
        Role::Tool => out.extend_from_slice(br#","role":"tool","content":""#),
        Role::Other => return None,
    }
    Some(())
}

impl Layout {
    /// The layout of a plain message with a new id.
    #[inline(always)]
    pub(super) fn of_text(role: Role, text_start: usize, length: usize, flags: StrFlags) -> Self {
        Self {
            length: offset(length),
            body: offset(OPENING_LENGTH + 1),
            text_start: offset(text_start),
            text_end: offset(length - 2),
            tail: offset(length - 1),
            text_flags: flags,
            role,
            shape: Shape::Plain,
            flags: MessageFlags::default(),
        }
    }
}

pub(super) fn checked_usage(usage: Usage<'_>, role: Role) -> Result<Usage<'_>> {
    if role != Role::Assistant {
        return Err(Error::invalid("expected usage on an assistant message only"));
    }
    usage.completed()
}
