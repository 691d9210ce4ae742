//! Takes messages apart into turns, and ties each result to its call. Twin: `turns_of` in
//! `formats/shared/turns.py`.

use super::builder::Maker;
use super::part_pool::Pieces;
use super::plain_runs::Dialogue;
use super::translation;
use super::turn::{Answer, Body, Call, List, NONE, Piece, PieceId, Role, Turn, own_extension};
use crate::formats::common::media::Media;
use crate::formats::common::values::{
    Free, Text, json_without_lone_surrogates, without_lone_surrogates,
};
use crate::history::pairing::pair_up;
use crate::history::sending::{Sent, as_sent};
use crate::json::Json;
use crate::memory::{Arena, Buffer};
use crate::message::layout::{Marks, offset};
use crate::message::part::{self, Part};
use crate::message::role::Role as MessageRole;
use crate::message::views::View;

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
            list = translation::with_listing_as_text(self, list);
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
            (body, extensions) = translation::signed(body, extensions, langchain, self.arena);
        }
        if matches!(body, Body::Raw { .. } | Body::Media(_)) {
            translation::add_crossed(self, body, extensions, list);
        } else {
            self.add(body, extensions, list);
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
            turn.pieces = translation::with_content_beside(self, extensions, turn.pieces);
        }
        turn
    }
}

/// A history, split into turns.
pub struct History<'a> {
    pub turns: Buffer<Turn<'a>>,
    pub pieces: Pieces<'a>,
    pub dialogue: Dialogue<'a>,
    /// Whether any turn has a tool call or result.
    pub has_tools: bool,
}

/// The messages that go to a model, with U+FFFD for each lone surrogate.
pub fn turns_of<'a>(messages: &[View<'a>], format: &'static str, arena: &'a Arena) -> History<'a> {
    let (mut pieces, mut dialogue) = (Pieces::default(), Dialogue::default());
    let sent = as_sent(messages);
    let (mut turns, mut tools) = (Buffer::with_capacity(messages.len()), Buffer::new());
    pieces.reserve(messages.len() + messages.len() / 2);
    let mut maker = Maker { pieces: &mut pieces, arena, format, index: 0, has_surrogates: false };
    let mut next = 0;
    while let Some(&message) = messages.get(next) {
        let (index, carried) = (next, dialogue.after(next, messages, &sent, arena));
        next += 1 + carried.count();
        let role = match (sent[index], message.role()) {
            (Sent::No, _) => continue,
            (Sent::AsReply, _) | (_, MessageRole::Assistant) => Role::Assistant,
            (_, MessageRole::System) => Role::System,
            (_, MessageRole::User) => Role::User,
            (_, MessageRole::Tool) => Role::Tool,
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
    let has_tools = !tools.is_empty();
    if has_tools {
        link_results(&mut pieces, messages, &sent, &tools);
    }
    History { turns, pieces, dialogue, has_tools }
}

/// Tie each result to the call that it answers.
fn link_results<'a>(
    pieces: &mut Pieces<'a>,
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
        match &mut pieces[id].body {
            Body::Result(answer) => {
                (answer.call, answer.is_misplaced, answer.follows_up) =
                    (calls[pair], link.is_misplaced, link.follows_up);
            }
            _ => calls[pair] = id,
        }
    }
}
