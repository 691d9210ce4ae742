//! Splits messages into turns, and links each tool result to its call. Python counterpart:
//! `turns_of` in `formats/shared/turns.py`.

use super::builder::{Adopt, TurnBuilder};
use super::part_pool::PartPool;
use super::plain_runs::PlainRuns;
use super::sources::{Signature, Source};
use super::translation;
use super::turn::{
    Body, Call, NO_PART, PartId, PartList, Role, ToolResult, Turn, TurnPart, native_extension,
};
use crate::declarations::STATUS_KEYS;
use crate::declarations::fields::Declaration;
use crate::formats::common::media::Media;
use crate::formats::common::values::{
    MaybeJson, Text, json_without_lone_surrogates, without_lone_surrogates,
};
use crate::history::pairing::pair_up;
use crate::history::sending::{Sent, as_sent};
use crate::json::Json;
use crate::memory::{Arena, Buffer};
use crate::message::layout::{MessageFlags, offset};
use crate::message::part::{self, Part};
use crate::message::role::Role as MessageRole;
use crate::message::views::View;

impl<'a> TurnBuilder<'_, 'a> {
    #[inline(always)]
    fn text(&self, text: crate::json::text::JsonStr<'a>) -> Text<'a> {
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
    fn maybe_json(&self, json: Option<Json<'a>>) -> MaybeJson<'a> {
        MaybeJson(json.map(|json| self.json(json)))
    }

    #[inline(always)]
    fn body(&mut self, body: part::Body<'a>, extensions: MaybeJson<'a>) -> Body<'a> {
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
            part::Body::Result(result) => Body::Result(ToolResult {
                id: text(result.id).unwrap_or_default(),
                name: text(result.name).unwrap_or_default(),
                value: self.maybe_json(result.value).0,
                content: self.content(result.content),
                call: NO_PART,
                is_error: result.is_error
                    || STATUS_KEYS
                        .iter()
                        .any(|(source, key)| extensions.get(source).get(key).is("\"failed\"")),
                is_misplaced: false,
                follows_up: false,
            }),
            part::Body::Raw { provider, data } => {
                Body::Raw { provider: self.text(provider), data: self.maybe_json(data) }
            }
            part::Body::Unknown(_) => Body::Unknown,
        }
    }

    fn content(&mut self, content: part::Content<'a>) -> PartList {
        let mut list = PartList::EMPTY;
        if let part::Content::Text(text) = content {
            let part = TurnPart::new(Body::Text(self.text(text)), self.index);
            self.parts.add(&mut list, TurnPart { in_result: true, ..part });
        } else if content != part::Content::None {
            content.parts().iter().for_each(|part| self.part(&part, None, &mut list));
            list = translation::with_listing_as_text(self, list);
            list = self.parts.retained(list, |part| {
                part.in_result = true;
                true
            });
        }
        list
    }

    /// Add a part. `signed` is an extension of its message that may hold signatures, and its code.
    #[inline(always)]
    fn part(
        &mut self,
        part: &Part<'a>,
        signed: Option<(MaybeJson<'a>, Signature)>,
        list: &mut PartList,
    ) {
        let mut extensions = self.maybe_json(part.extensions);
        let mut body = self.body(part.body, extensions);
        if let Some((extension, translate)) = signed {
            (body, extensions) = translate(body, extensions, extension, self.arena);
        }
        if matches!(body, Body::Raw { .. } | Body::Media(_)) {
            translation::add_translated(self, body, extensions, list);
        } else {
            self.add(body, extensions, list);
        }
    }

    /// Build a message's turn. Each call and result is added to `tools`, with its message's index
    /// and its position in that.
    fn turn(
        &mut self,
        message: View<'a>,
        role: Role,
        tools: &mut Buffer<((usize, usize), PartId)>,
    ) -> Turn<'a> {
        let mut turn = Turn::new(role, PartList::EMPTY, self.index);
        let [name, extensions] =
            message.members([b"name", b"extensions"]).map(|json| self.maybe_json(json));
        let may_be_signed = role == Role::Assistant && extensions.0.is_some();
        let signed = self.sources.iter().take_while(|_| may_be_signed).find_map(|source| {
            let translate = source.signature?;
            Some((extensions.get(source.name).object().0?.into(), translate))
        });
        let parts = message.parts();
        for position in 0..parts.len() {
            let part = parts.get(position);
            self.part(&part, signed, &mut turn.parts);
            if matches!(part.body, part::Body::Call(_) | part::Body::Result(_)) {
                tools.push(((self.index as usize, position), turn.parts.last));
            }
        }
        turn.name = name.string();
        if extensions.0.is_some() {
            (_, turn.extra, turn.hints) = native_extension(extensions, self.format, self.arena);
            turn.parts = translation::with_extension_content(self, extensions, turn.parts);
        }
        if let Some(adopt) = self.adopt.filter(|_| role == Role::Assistant) {
            adopt(self, message, extensions, &mut turn.parts);
        }
        turn
    }
}

/// A history, split into turns.
pub struct History<'a> {
    pub turns: Buffer<Turn<'a>>,
    pub parts: PartPool<'a>,
    /// Whether any turn has a tool call or result.
    pub has_tools: bool,
}

/// The turns of the messages that are sent to a model. Lone surrogates become U+FFFD.
pub fn turns_of<'a>(
    messages: &[View<'a>],
    target: &'static Declaration,
    sources: &'static [Source],
    adopt: Option<Adopt>,
    arena: &'a Arena,
) -> History<'a> {
    let (mut parts, sent) = (PartPool::default(), as_sent(messages));
    let mut plain_runs = PlainRuns::new(messages, &sent, target.refuses_blank_text, arena);
    // Most of a long chat is skipped, and memory that is reserved in vain still has a cost.
    let others = messages.iter().filter(|message| !message.is_plain()).count();
    let expected = messages.len().min(2 * others + 64);
    let (mut turns, mut tools) = (Buffer::with_capacity(expected), Buffer::new());
    parts.reserve(expected + expected / 2);
    let mut builder = TurnBuilder {
        parts: &mut parts,
        arena,
        format: target.name,
        sources,
        adopt,
        index: 0,
        has_surrogates: false,
    };
    let mut next = 0;
    while let Some(&message) = messages.get(next) {
        let (index, skipped) = (next, plain_runs.skipped_after(next));
        next += 1 + skipped;
        let role = match (sent[index], message.role()) {
            (Sent::No, _) => continue,
            (Sent::AsReply, _) | (_, MessageRole::Assistant) => Role::Assistant,
            (_, MessageRole::System) => Role::System,
            (_, MessageRole::User) => Role::User,
            (_, MessageRole::Tool) => Role::Tool,
            _ if message.role_name().bytes() == b"developer" => Role::Developer,
            _ => Role::Other,
        };
        (builder.index, builder.has_surrogates) =
            (offset(index), message.has(MessageFlags::SURROGATE));
        if message.is_plain()
            && let Some(text) = message.simple_text()
        {
            let mut parts = PartList::EMPTY;
            builder.add(Body::Text(builder.text(text)), MaybeJson(None), &mut parts);
            turns.push(Turn { skipped: offset(skipped), ..Turn::new(role, parts, builder.index) });
        } else {
            turns.push(builder.turn(message, role, &mut tools));
        }
    }
    let has_tools = !tools.is_empty();
    if has_tools {
        link_results(&mut parts, messages, &sent, &tools);
    }
    History { turns, parts, has_tools }
}

/// Tie each result to the call that it answers.
fn link_results<'a>(
    parts: &mut PartPool<'a>,
    messages: &[View<'a>],
    sent: &[Sent],
    mut tools: &[((usize, usize), PartId)],
) {
    let pairing = pair_up(messages, sent);
    let mut calls: Buffer<_> = std::iter::repeat_n(NO_PART, pairing.pairs.len()).collect();
    for link in pairing.links.iter().filter(|link| !link.is_built_in) {
        while tools.first().is_some_and(|(place, _)| *place < (link.index, link.position)) {
            tools = &tools[1..];
        }
        let (Some(pair), Some(&(_, id))) = (link.pair, tools.first()) else { continue };
        match &mut parts[id].body {
            Body::Result(result) => {
                (result.call, result.is_misplaced, result.follows_up) =
                    (calls[pair], link.is_misplaced, link.follows_up);
            }
            _ => calls[pair] = id,
        }
    }
}
