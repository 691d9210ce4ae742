//! The types of a turn and its parts: the mutable copy of a message that the plan works on.

use crate::declarations::PROVIDER_NAMES;
use crate::formats::common::media::Media;
use crate::formats::common::values::{MaybeJson, Text, object};
use crate::json::{Json, Type};
use crate::memory::Arena;
use crate::message::vocabulary::is_among;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    System,
    Developer,
    User,
    Assistant,
    Tool,
    Other,
}

impl Role {
    pub fn name(self) -> &'static str {
        ["system", "developer", "user", "assistant", "tool", "user"][self as usize]
    }

    pub fn is_system(self) -> bool {
        matches!(self, Self::System | Self::Developer)
    }
}

/// The index of a part in the `PartPool`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PartId(pub(super) u32);

pub const NO_PART: PartId = PartId(u32::MAX);

/// A linked list of parts in the `PartPool`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PartList {
    pub first: PartId,
    pub last: PartId,
}

impl PartList {
    pub const EMPTY: Self = Self { first: NO_PART, last: NO_PART };

    pub fn is_empty(self) -> bool {
        self.first == NO_PART
    }
}

#[derive(Clone, Copy)]
pub enum Body<'a> {
    Text(Text<'a>),
    Thinking(Text<'a>),
    Media(Media<'a>),
    Call(Call<'a>),
    Result(ToolResult<'a>),
    Raw { provider: Text<'a>, data: MaybeJson<'a> },
    Unknown,
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub id: Text<'a>,
    pub name: Text<'a>,
    /// A JSON object, or else the text that did not parse as one.
    pub arguments: Result<Json<'a>, Text<'a>>,
}

/// A tool result. An empty id or name means that it has none.
#[derive(Clone, Copy)]
pub struct ToolResult<'a> {
    pub id: Text<'a>,
    pub name: Text<'a>,
    pub value: Option<Json<'a>>,
    pub content: PartList,
    /// The call that it answers, or `NO_PART`.
    pub call: PartId,
    pub is_error: bool,
    pub is_misplaced: bool,
    /// It is a later result of a call that was still running.
    pub follows_up: bool,
}

/// A part of a turn.
#[derive(Clone, Copy)]
pub struct TurnPart<'a> {
    pub body: Body<'a>,
    pub extensions: MaybeJson<'a>,
    /// The members of the target format's extension, which the writer adds to the part's JSON.
    pub extra: MaybeJson<'a>,
    /// How the target format wrote the part when it was read: the `$form` member of its extension.
    pub hints: MaybeJson<'a>,
    pub cache_mark: MaybeJson<'a>,
    /// The index of its message in the caller's list.
    pub index: u32,
    pub(super) next: PartId,
    /// Whether it has an extension for the target format, and so came from it.
    pub is_native: bool,
    pub in_result: bool,
}

impl<'a> TurnPart<'a> {
    #[inline(always)]
    pub fn new(body: Body<'a>, index: u32) -> Self {
        let none = MaybeJson(None);
        Self {
            body,
            extensions: none,
            extra: none,
            hints: none,
            cache_mark: none,
            index,
            next: NO_PART,
            is_native: false,
            in_result: false,
        }
    }

    #[inline(always)]
    pub fn text(&self) -> Option<Text<'a>> {
        if let Body::Text(text) = self.body { Some(text) } else { None }
    }

    #[inline(always)]
    pub fn plain_text(&self) -> Option<Text<'a>> {
        self.text().filter(|_| self.extra.0.or(self.hints.0).or(self.cache_mark.0).is_none())
    }

    pub fn is_thinking(&self) -> bool {
        matches!(self.body, Body::Thinking(_))
    }

    pub fn is_call(&self) -> bool {
        matches!(self.body, Body::Call(_))
    }

    pub fn is_result(&self) -> bool {
        matches!(self.body, Body::Result(_))
    }

    /// The parts inside a result. Any other part has none.
    #[inline(always)]
    pub fn content(&self) -> PartList {
        if let Body::Result(result) = &self.body { result.content } else { PartList::EMPTY }
    }

    /// The providers whose extensions it has. A part that was built by hand has none.
    pub fn origins(&self) -> impl Iterator<Item = Text<'a>> + use<'a> {
        self.extensions
            .members()
            .map(|(name, _)| name)
            .filter(|name| is_among(name, PROVIDER_NAMES))
    }

    /// Set the extensions, and from them `is_native`, `extra` and `hints`.
    #[must_use]
    pub fn extended(mut self, extensions: MaybeJson<'a>, format: &str, arena: &'a Arena) -> Self {
        self.extensions = extensions;
        (self.is_native, self.extra, self.hints) = native_extension(extensions, format, arena);
        self
    }
}

/// Split the extension for `format` into whether there is one, its `extra` and its `hints`.
#[inline]
pub(super) fn native_extension<'a>(
    extensions: MaybeJson<'a>,
    format: &str,
    arena: &'a Arena,
) -> (bool, MaybeJson<'a>, MaybeJson<'a>) {
    let Some(own) = extensions.get_whole(format).0 else { return Default::default() };
    if own.kind() != Type::Object || memchr::memchr(b'$', own.0).is_none() {
        return (own.kind() != Type::Null, MaybeJson::from(own).object(), MaybeJson(None));
    }
    let mut hints = MaybeJson(None);
    let sent = own.members().filter(|(key, value)| {
        if *key == b"$form" {
            hints = MaybeJson::from(*value).object();
        }
        !matches!(*key, b"$form" | b"$reply")
    });
    (true, MaybeJson::from(object(sent, arena)).object(), hints)
}

/// A message that is being prepared for a provider. `extra` and `hints` are as in `TurnPart`.
#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pub parts: PartList,
    /// How many plain messages after it the plan skips. See `plain_runs`.
    pub skipped: u32,
    pub name: Option<Text<'a>>,
    pub extra: MaybeJson<'a>,
    pub hints: MaybeJson<'a>,
    pub index: u32,
    pub role: Role,
}

impl Turn<'_> {
    #[inline(always)]
    pub fn new(role: Role, parts: PartList, index: u32) -> Self {
        Self {
            parts,
            skipped: 0,
            name: None,
            extra: MaybeJson(None),
            hints: MaybeJson(None),
            index,
            role,
        }
    }
}
