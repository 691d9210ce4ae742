//! Messages as the writers see them: turns of pieces, each call tied to its result.
//!
//! All pieces lie in one buffer, and a turn's are linked through it. So cutting and joining turns
//! moves nothing, and a message costs no allocation.

use std::ops::{Index, IndexMut};

use super::crossing;
use super::dialogue::Carried;
use super::media::Media;
use super::plan::Plan;
use super::values::{Free, Text, json_without_lone_surrogates, object, without_lone_surrogates};
use crate::history::pairing::pair_up;
use crate::history::sending::{Sent, as_sent};
use crate::json::{Json, Type};
use crate::memory::{Arena, Buffer};
use crate::message::part::{self, Part};
use crate::message::record::{self, Marks, offset};
use crate::message::views::View;
use crate::providers::provider_named;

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

#[derive(Clone, Copy)]
pub enum Body<'a> {
    Text(Text<'a>),
    Thinking(Text<'a>),
    Media(Media<'a>),
    Call(Call<'a>),
    Result(Answer<'a>),
    Raw { provider: Text<'a>, data: Free<'a> },
    Unknown,
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub id: Text<'a>,
    pub name: Text<'a>,
    /// An object, or else text that spells none.
    pub arguments: Result<Json<'a>, Text<'a>>,
}

/// A result. An empty id or name is none.
#[derive(Clone, Copy)]
pub struct Answer<'a> {
    pub id: Text<'a>,
    pub name: Text<'a>,
    pub value: Option<Json<'a>>,
    pub content: List,
    pub call: PieceId,
    pub is_error: bool,
    pub is_misplaced: bool,
    /// It is a later result of a call that was still running.
    pub follows_up: bool,
}

/// A part on its way out.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub body: Body<'a>,
    pub extensions: Free<'a>,
    /// Its extension for the target: the members that go back, and the notes of its spelling.
    pub wire: Free<'a>,
    pub form: Free<'a>,
    pub cache_mark: Free<'a>,
    /// Of its message in the caller's list.
    pub index: u32,
    next: PieceId,
    pub is_own: bool,
    pub in_result: bool,
}

impl<'a> Piece<'a> {
    #[inline(always)]
    pub fn new(body: Body<'a>, index: u32) -> Self {
        let none = Free(None);
        Self {
            body,
            extensions: none,
            wire: none,
            form: none,
            cache_mark: none,
            index,
            next: NONE,
            is_own: false,
            in_result: false,
        }
    }

    #[inline(always)]
    pub fn text(&self) -> Option<Text<'a>> {
        if let Body::Text(text) = self.body { Some(text) } else { None }
    }

    #[inline(always)]
    pub fn plain_text(&self) -> Option<Text<'a>> {
        self.text().filter(|_| self.wire.0.or(self.form.0).or(self.cache_mark.0).is_none())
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

    /// A result's own pieces. Any other has none.
    #[inline(always)]
    pub fn content(&self) -> List {
        if let Body::Result(answer) = &self.body { answer.content } else { List::EMPTY }
    }

    /// The providers that this came from. None of them, for a part built by hand.
    pub fn origins(&self) -> impl Iterator<Item = Text<'a>> + use<'a> {
        self.extensions
            .members()
            .map(|(name, _)| name)
            .filter(|name| provider_named(name).is_some())
    }

    /// Take the target's extension apart.
    #[must_use]
    pub fn extended(mut self, extensions: Free<'a>, format: &str, arena: &'a Arena) -> Self {
        self.extensions = extensions;
        (self.is_own, self.wire, self.form) = own_extension(extensions, format, arena);
        self
    }
}

#[inline]
fn own_extension<'a>(
    extensions: Free<'a>,
    format: &str,
    arena: &'a Arena,
) -> (bool, Free<'a>, Free<'a>) {
    let Some(own) = extensions.get_whole(format).0 else { return Default::default() };
    if own.kind() != Type::Object || memchr::memchr(b'$', own.0).is_none() {
        return (own.kind() != Type::Null, Free::from(own).object(), Free(None));
    }
    let mut form = Free(None);
    let sent = own.members().filter(|(key, value)| {
        if *key == b"$form" {
            form = Free::from(*value).object();
        }
        !matches!(*key, b"$form" | b"$reply")
    });
    (true, Free::from(object(sent, arena)).object(), form)
}

/// A message on its way out.
#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pub pieces: List,
    pub carried: Carried,
    pub name: Option<Text<'a>>,
    pub wire: Free<'a>,
    pub form: Free<'a>,
    pub index: u32,
    pub role: Role,
}

impl Turn<'_> {
    #[inline(always)]
    pub fn new(role: Role, pieces: List, index: u32) -> Self {
        Self {
            pieces,
            carried: Carried::default(),
            name: None,
            wire: Free(None),
            form: Free(None),
            index,
            role,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PieceId(u32);

pub const NONE: PieceId = PieceId(u32::MAX);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct List {
    pub first: PieceId,
    pub last: PieceId,
}

impl List {
    pub const EMPTY: Self = Self { first: NONE, last: NONE };

    pub fn is_empty(self) -> bool {
        self.first == NONE
    }
}

#[derive(Default)]
pub struct Pieces<'a>(Buffer<Piece<'a>>);

impl<'a> Index<PieceId> for Pieces<'a> {
    type Output = Piece<'a>;

    #[inline(always)]
    fn index(&self, id: PieceId) -> &Piece<'a> {
        &self.0[id.0 as usize]
    }
}

impl IndexMut<PieceId> for Pieces<'_> {
    #[inline(always)]
    fn index_mut(&mut self, id: PieceId) -> &mut Self::Output {
        &mut self.0[id.0 as usize]
    }
}

impl<'a> Pieces<'a> {
    #[inline(always)]
    pub fn get(&self, id: PieceId) -> Option<&Piece<'a>> {
        self.0.get(id.0 as usize)
    }

    /// Add a new piece to the end of a list.
    #[inline(always)]
    pub fn add(&mut self, list: &mut List, piece: Piece<'a>) -> PieceId {
        let id = PieceId(offset(self.0.len()));
        self.0.push(piece);
        self.append(list, id);
        id
    }

    pub fn lone_text(&mut self, text: &'static str, index: u32) -> List {
        let mut list = List::EMPTY;
        self.add(&mut list, Piece::new(Body::Text(text.as_bytes()), index));
        list
    }

    /// Move a piece, whose old list is no longer in use, to the end of a list.
    #[inline(always)]
    pub fn append(&mut self, list: &mut List, id: PieceId) {
        self[id].next = NONE;
        self.join(list, List { first: id, last: id });
    }

    #[inline(always)]
    pub fn join(&mut self, list: &mut List, more: List) {
        if list.is_empty() {
            *list = more;
        } else if !more.is_empty() {
            self[list.last].next = more.first;
            list.last = more.last;
        }
    }

    /// Take the first piece off a list.
    #[inline(always)]
    pub fn shift(&self, list: &mut List) -> Option<PieceId> {
        let first = list.first;
        list.first = self.get(first)?.next;
        Some(first)
    }

    #[inline(always)]
    pub fn ids(&self, mut list: List) -> impl Iterator<Item = PieceId> + Clone {
        std::iter::from_fn(move || self.shift(&mut list))
    }

    #[inline(always)]
    pub fn iter(&self, list: List) -> impl Iterator<Item = &Piece<'a>> + Clone {
        self.ids(list).map(|id| &self[id])
    }

    #[inline(always)]
    pub fn any(&self, list: List, test: impl Fn(&Piece<'a>) -> bool) -> bool {
        self.iter(list).any(test)
    }

    #[inline(always)]
    pub fn retained(
        &mut self,
        mut list: List,
        mut keeps: impl FnMut(&mut Piece<'a>) -> bool,
    ) -> List {
        let mut kept = List::EMPTY;
        while let Some(id) = self.shift(&mut list) {
            if keeps(&mut self[id]) {
                self.append(&mut kept, id);
            }
        }
        kept
    }

    /// A list without the run at its end that `goes`, and that run's pieces, last first.
    pub fn without_last(
        &mut self,
        list: List,
        goes: impl Fn(&Piece<'a>) -> bool,
    ) -> (List, Buffer<PieceId>) {
        if !self.get(list.last).is_some_and(&goes) {
            return (list, Buffer::new());
        }
        let ids: Buffer<_> = self.ids(list).collect();
        let end = ids.iter().rposition(|id| !goes(&self[*id])).map_or(0, |last| last + 1);
        let mut kept = List::EMPTY;
        ids[..end].iter().for_each(|id| self.append(&mut kept, *id));
        (kept, ids[end..].iter().rev().copied().collect())
    }

    /// The one piece of a list, if it is plain text.
    #[inline(always)]
    pub fn plain_text(&self, list: List) -> Option<Text<'a>> {
        self.get(list.first).filter(|_| list.first == list.last)?.plain_text()
    }

    /// A result's own name, else that of its call.
    pub fn name_of(&self, answer: &Answer<'a>) -> Text<'a> {
        match self.get(answer.call).map(|call| &call.body) {
            Some(Body::Call(call)) if answer.name.is_empty() => call.name,
            _ => answer.name,
        }
    }
}

/// Makes the pieces of one message.
pub struct Maker<'p, 'a> {
    pub pieces: &'p mut Pieces<'a>,
    pub arena: &'a Arena,
    pub format: &'static str,
    pub index: u32,
    has_surrogates: bool,
}

impl<'a> Maker<'_, 'a> {
    #[inline(always)]
    fn text(&self, text: crate::json::text::Stored<'a>) -> Text<'a> {
        if self.has_surrogates {
            without_lone_surrogates(text.bytes(), self.arena)
        } else {
            text.bytes()
        }
    }

    #[inline(always)]
    fn json(&self, json: Json<'a>) -> Json<'a> {
        if self.has_surrogates { json_without_lone_surrogates(json, self.arena) } else { json }
    }

    #[inline(always)]
    fn free(&self, json: Option<Json<'a>>) -> Free<'a> {
        Free(json.map(|json| self.json(json)))
    }

    #[inline(always)]
    fn body(&mut self, body: part::Body<'a>, extensions: Free<'a>) -> Body<'a> {
        let text = |text: Option<_>| text.map(|text| self.text(text));
        match body {
            part::Body::Text(text) => Body::Text(self.text(text)),
            part::Body::Thinking(text) => Body::Thinking(self.text(text)),
            part::Body::Media(part::Media { kind, source, value, mime_type, filename }) => {
                Body::Media(Media {
                    kind,
                    source,
                    value: self.text(value),
                    mime_type: text(mime_type),
                    filename: text(filename),
                })
            }
            part::Body::Call(call) => Body::Call(Call {
                id: text(call.id).unwrap_or_default(),
                name: self.text(call.name),
                arguments: match call.arguments {
                    part::Arguments::Object(object) => Ok(self.json(object)),
                    part::Arguments::Invalid(raw) => Err(self.text(raw)),
                },
            }),
            part::Body::Result(result) => Body::Result(Answer {
                id: text(result.id).unwrap_or_default(),
                name: text(result.name).unwrap_or_default(),
                value: self.free(result.value).0,
                content: self.content(result.content),
                call: NONE,
                is_error: result.is_error
                    || extensions.get("anthropic").get("status").is("\"failed\""),
                is_misplaced: false,
                follows_up: false,
            }),
            part::Body::Raw { provider, data } => {
                Body::Raw { provider: self.text(provider), data: self.free(data) }
            }
            part::Body::Unknown(_) => Body::Unknown,
        }
    }

    fn content(&mut self, content: part::Content<'a>) -> List {
        let mut list = List::EMPTY;
        if let part::Content::Text(text) = content {
            let piece = Piece::new(Body::Text(self.text(text)), self.index);
            self.pieces.add(&mut list, Piece { in_result: true, ..piece });
        } else if content != part::Content::None {
            content.parts().iter().for_each(|part| self.part(&part, Free(None), &mut list));
            list = crossing::with_listing_as_text(self, list);
            list = self.pieces.retained(list, |piece| {
                piece.in_result = true;
                true
            });
        }
        list
    }

    /// `langchain` is that extension of the part's message, if the part may be signed there.
    #[inline(always)]
    fn part(&mut self, part: &Part<'a>, langchain: Free<'a>, list: &mut List) {
        let mut extensions = self.free(part.extensions);
        let mut body = self.body(part.body, extensions);
        if langchain.0.is_some() {
            (body, extensions) = crossing::signed(body, extensions, langchain, self.arena);
        }
        if matches!(body, Body::Raw { .. } | Body::Media(_)) {
            crossing::add_crossed(self, body, extensions, list);
        } else {
            self.add(body, extensions, list);
        }
    }

    #[inline(always)]
    pub fn add(&mut self, mut body: Body<'a>, extensions: Free<'a>, list: &mut List) {
        if let Body::Media(media) = &mut body {
            *media = media.unpacked(self.arena);
        }
        let id = self.pieces.add(list, Piece::new(body, self.index));
        if extensions.0.is_some() {
            self.pieces[id] = self.pieces[id].extended(extensions, self.format, self.arena);
        }
    }

    /// `tools` gets the place of each call and result, and its piece.
    fn turn(
        &mut self,
        message: View<'a>,
        role: Role,
        tools: &mut Buffer<((usize, usize), PieceId)>,
    ) -> Turn<'a> {
        let mut turn = Turn::new(role, List::EMPTY, self.index);
        let [name, extensions] =
            message.members([b"name", b"extensions"]).map(|json| self.free(json));
        let langchain =
            Free(extensions.get("langchain").object().0.filter(|_| role == Role::Assistant));
        for (position, part) in message.parts().iter().enumerate() {
            self.part(&part, langchain, &mut turn.pieces);
            if matches!(part.body, part::Body::Call(_) | part::Body::Result(_)) {
                tools.push(((self.index as usize, position), turn.pieces.last));
            }
        }
        turn.name = name.string();
        if extensions.0.is_some() {
            (_, turn.wire, turn.form) = own_extension(extensions, self.format, self.arena);
            turn.pieces = crossing::with_content_beside(self, extensions, turn.pieces);
        }
        turn
    }
}

impl<'a> Plan<'a> {
    /// The messages that go to a model, with U+FFFD for each lone surrogate.
    pub(super) fn turns_of(&mut self, messages: &[View<'a>]) -> Buffer<Turn<'a>> {
        let sent = as_sent(messages);
        let (mut turns, mut tools) = (Buffer::with_capacity(messages.len()), Buffer::new());
        self.pieces.0.reserve(messages.len() + messages.len() / 2);
        let mut maker = Maker {
            pieces: &mut self.pieces,
            arena: self.arena,
            format: self.rules.name,
            index: 0,
            has_surrogates: false,
        };
        let mut next = 0;
        while let Some(&message) = messages.get(next) {
            let (index, carried) = (next, self.dialogue.after(next, messages, &sent, self.arena));
            next += 1 + carried.count();
            let role = match (sent[index], message.role()) {
                (Sent::No, _) => continue,
                (Sent::AsReply, _) | (_, record::Role::Assistant) => Role::Assistant,
                (_, record::Role::System) => Role::System,
                (_, record::Role::User) => Role::User,
                (_, record::Role::Tool) => Role::Tool,
                _ if message.role_name().bytes() == b"developer" => Role::Developer,
                _ => Role::Other,
            };
            (maker.index, maker.has_surrogates) = (offset(index), message.has(Marks::SURROGATE));
            if message.is_plain()
                && let Some(text) = message.simple_text()
            {
                let mut pieces = List::EMPTY;
                maker.add(Body::Text(maker.text(text)), Free(None), &mut pieces);
                turns.push(Turn { carried, ..Turn::new(role, pieces, maker.index) });
            } else {
                turns.push(maker.turn(message, role, &mut tools));
            }
        }
        self.has_tools = !tools.is_empty();
        if self.has_tools {
            self.link_results(messages, &sent, &tools);
        }
        turns
    }

    /// Tie each result to the call that it answers.
    fn link_results(
        &mut self,
        messages: &[View<'a>],
        sent: &[Sent],
        mut tools: &[((usize, usize), PieceId)],
    ) {
        let pairing = pair_up(messages, sent);
        let mut calls: Buffer<_> = std::iter::repeat_n(NONE, pairing.pairs.len()).collect();
        for link in pairing.links.iter().filter(|link| !link.is_built_in) {
            while tools.first().is_some_and(|(place, _)| *place < (link.index, link.position)) {
                tools = &tools[1..];
            }
            let (Some(pair), Some(&(_, id))) = (link.pair, tools.first()) else { continue };
            match &mut self.pieces[id].body {
                Body::Result(answer) => {
                    (answer.call, answer.is_misplaced, answer.follows_up) =
                        (calls[pair], link.is_misplaced, link.follows_up);
                }
                _ => calls[pair] = id,
            }
        }
    }
}
