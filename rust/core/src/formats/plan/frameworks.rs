//! The steps of planning that the formats for training share. They take the common histories, and
//! decline the rest. Python counterparts: `framework.py` and `turns.py` in
//! `formats/frameworks/shared/`.

use super::names::RenamedTools;
use super::options::Options;
use super::report::Report;
use super::rules::Rules;
use super::state::Plan;
use crate::declarations::STORED;
use crate::declarations::rows::RowRules;
use crate::formats::common::values::MaybeJson;
use crate::formats::common::weights::{WEIGHT, weight_of};
use crate::formats::read::nodes::{Declined, Read, require};
use crate::formats::turns::from_messages::{History, turns_of};
use crate::formats::turns::sources::Source;
use crate::formats::turns::turn::{Body, PartId, PartList, Role, Turn, TurnPart};
use crate::json::Type;
use crate::memory::{Arena, Buffer};
use crate::message::layout::MessageFlags;
use crate::message::part;
use crate::message::role::Role as MessageRole;
use crate::message::views::View;
use crate::message::vocabulary::is_among;

const SIGNATURE_KEYS: &[&str] =
    &["signature", "thoughtSignature", "encrypted_content", "redactedContent", "reasoning_details"];
/// Frameworks keep providers' signatures further down, under these.
const NESTING_KEYS: &[&str] = &["extras", "providerMetadata", "callProviderMetadata"];

/// Says of thinking or media what the format has no place for, if anything.
pub type Unsupported = for<'a> fn(&TurnPart<'a>) -> Read<Option<&'static str>>;

/// A plan whose turns have their weights, and only the parts that the format can hold. Results are
/// alone in their turns.
pub fn prepare<'a>(
    messages: &'a [View<'a>],
    (rules, unsupported): (&'static Rules, Unsupported),
    sources: &'static [Source],
    options: &Options<'a>,
    arena: &'a Arena,
) -> Read<Plan<'a>> {
    let is_common = |message: &View| {
        (message.role() != MessageRole::Other || message.role_name().bytes() == b"developer")
            && !message.has(MessageFlags::SURROGATE)
            && !message.has(MessageFlags::INSTRUCTIONS)
    };
    require(messages.iter().all(is_common))?;
    let History { turns, parts, has_tools } =
        turns_of(messages, &rules.declared, sources, None, arena);
    let mut plan = Plan {
        parts,
        system: Buffer::new(),
        turns: Buffer::with_capacity(turns.len()),
        messages,
        renamed_tools: RenamedTools::default(),
        has_long_mark: false,
        shortens_last_mark: false,
        report: Report::new(rules.declared.name, options.reports_losses),
        arena,
        rules,
        server: options.server,
        is_request: options.is_request,
        files: options.files,
        has_tools,
    };
    for mut turn in turns {
        let message = messages[turn.index as usize];
        if turn.role == Role::Developer {
            require(!plan.is_native(message))?;
            turn.role = Role::System;
        }
        if !message.is_plain() {
            if let Some(weight) = weight_of(message).filter(|_| !turn.extra.has(WEIGHT)) {
                turn.extra = turn.extra.with(WEIGHT, weight, arena);
            }
            let had_parts = !turn.parts.is_empty();
            turn.parts = plan.held_parts(turn.parts, turn.role, unsupported)?;
            if had_parts && turn.parts.is_empty() {
                continue;
            }
        }
        plan.turns.push(turn);
    }
    Ok(plan)
}

impl<'a> Plan<'a> {
    /// Whether the message has an extension for the target format, and so was read from it.
    pub fn is_native(&self, message: View<'a>) -> bool {
        let own = MaybeJson(message.member(b"extensions")).get(self.rules.declared.name);
        own.0.is_some_and(|own| own.kind() != Type::Null)
    }

    /// Split a tool turn's parts into its results, and a user's turn for any others. That turn has
    /// the message's own fields if there is no result.
    pub fn split_results(&mut self, turn: &Turn<'a>) -> (PartList, Option<Turn<'a>>) {
        let (mut rest, mut results, mut others) = (turn.parts, PartList::EMPTY, PartList::EMPTY);
        while let Some(id) = self.parts.shift(&mut rest) {
            let list = if self.parts[id].is_result() { &mut results } else { &mut others };
            self.parts.append(list, id);
        }
        if results.is_empty() {
            return (results, Some(Turn { role: Role::User, parts: others, ..*turn }));
        }
        (results, (!others.is_empty()).then(|| Turn::new(Role::User, others, turn.index)))
    }

    /// A list of one part, whose old list is no longer in use.
    pub fn alone(&mut self, id: PartId) -> PartList {
        let mut list = PartList::EMPTY;
        self.parts.append(&mut list, id);
        list
    }

    fn held_parts(
        &mut self,
        mut list: PartList,
        role: Role,
        unsupported: Unsupported,
    ) -> Read<PartList> {
        let mut kept = PartList::EMPTY;
        while let Some(id) = self.parts.shift(&mut list) {
            if self.is_held(id, role, unsupported)? {
                self.parts.append(&mut kept, id);
            }
        }
        Ok(kept)
    }

    fn is_held(&mut self, id: PartId, role: Role, unsupported: Unsupported) -> Read<bool> {
        let part = &self.parts[id];
        require(!part.is_native)?;
        let lost = match part.body {
            Body::Text(_) => None,
            Body::Call(_) => require(role == Role::Assistant).map(|()| None)?,
            Body::Result(result) => {
                // A value beside content may only repeat it, which takes a comparison of JSON.
                let has_both = result.value.is_some() && !result.content.is_empty();
                require(role == Role::Tool && !has_both).map(|()| None)?
            }
            Body::Thinking(_) => {
                require(role == Role::Assistant).and_then(|()| unsupported(part))?
            }
            Body::Media(media) => {
                let is_private = media.source == part::Source::FileId || media.owner().is_some();
                require(!is_private && media.kind != part::MediaKind::Document)?;
                unsupported(part)?
            }
            Body::Raw { provider, .. } if provider == self.rules.declared.name.as_bytes() => {
                return Err(Declined);
            }
            Body::Raw { .. } => Some("another format's raw block"),
            Body::Unknown => Some("a part of an unknown type"),
        };
        // Empty thinking says nothing, so leaving it out is no loss.
        let is_empty_thinking = matches!(part.body, Body::Thinking([]));
        if let Some(lost) = lost {
            if !is_empty_thinking || part.extensions.0.is_some() {
                self.report.lose(lost, part.index);
            }
            return Ok(false);
        }
        if part.extensions.0.is_some() && !matches!(part.body, Body::Media(_)) && is_signed(part)? {
            self.report.lose("another format's signature", part.index);
            if is_empty_thinking {
                return Ok(false);
            }
        }
        if let Body::Result(mut result) = part.body {
            result.content = self.held_parts(result.content, role, unsupported)?;
            self.parts[id].body = Body::Result(result);
        }
        Ok(true)
    }
}

fn is_signed(part: &TurnPart<'_>) -> Read<bool> {
    let is_format = |name| name == STORED.as_bytes() || RowRules::of(name).is_some();
    let extensions = part.extensions.members().filter(|(name, _)| is_format(*name));
    let mut is_signed = false;
    for (key, _) in extensions.flat_map(|(_, members)| MaybeJson::from(members).members()) {
        require(!is_among(key, NESTING_KEYS))?;
        is_signed |= is_among(key, SIGNATURE_KEYS)
            || (part.is_thinking() && matches!(key, b"data" | b"payload"));
    }
    Ok(is_signed)
}
