//! Arranges the turns in the provider's `Layout`, and makes the first and last turn acceptable.

use super::state::{Plan, retain};
use crate::declarations::fields::Layout;
use crate::declarations::servers::Thinking;
use crate::formats::common::values::{is_blank, joined, quoted, without_trailing_space};
use crate::formats::turns::part_pool::PartPool;
use crate::formats::turns::turn::{Body, PartList, Role, Turn, TurnPart};
use crate::json::Json;
use crate::memory::{Arena, Buffer};
use crate::message::part::MediaKind;

/// A user turn that is inserted if the provider refuses the history's first turn.
const OPENING: &str = "(start of conversation)";
/// An assistant turn that is inserted if the server refuses a user turn right after results.
const BRIDGE: &str = "(results received)";

impl<'a> Plan<'a> {
    /// Fill `self.turns`, and `self.system` if the provider takes the system prompt separately.
    pub(super) fn lay_out(&mut self, turns: Buffer<Turn<'a>>) {
        self.turns = match self.rules.declared.layout {
            Layout::Alternating => self.as_alternating(turns),
            Layout::CallsLast => self.as_chat(turns),
            Layout::Items => self.without_closing_thinking(turns),
        };
    }

    /// Make user and assistant turns alternate. System turns move to the system prompt, unless they
    /// were read from the middle of this provider's own history.
    fn as_alternating(&mut self, mut turns: Buffer<Turn<'a>>) -> Buffer<Turn<'a>> {
        let (had_any, mut empty_prefill) = (!turns.is_empty(), None);
        retain(&mut turns, |turn| {
            turn.parts = if self.rules.declared.refuses_blank_text {
                self.parts.without_blank_text(turn.parts, self.arena)
            } else {
                self.parts.without_empty_text(turn.parts)
            };
            if turn.role.is_system() && !turn.hints.has_truthy("inline") {
                self.system.push(*turn);
                return false;
            }
            empty_prefill = (turn.hints.has_truthy("prefill")
                && self.rules.declared.continues_final_turn)
                .then_some(turn.index);
            !turn.parts.is_empty()
        });
        let mut dialogue = self.bridged(turns);
        self.alternate(&mut dialogue);
        if self.rules.declared.continues_final_turn && self.is_request {
            self.trim_prefill(&mut dialogue);
        }
        let can_open = |turn: &Turn<'a>| {
            (self.rules.can_open)(turn, self.parts.any(turn.parts, TurnPart::is_call))
        };
        if had_any && self.is_request && !dialogue.first().is_some_and(can_open) {
            dialogue.insert(0, Turn::new(Role::User, self.parts.single_text(OPENING, 0), 0));
        }
        if let Some(index) = empty_prefill.filter(|_| !self.ends_in_prefill(&dialogue)) {
            dialogue.push(Turn::new(Role::Assistant, PartList::EMPTY, index));
        }
        dialogue
    }

    fn ends_in_prefill(&self, turns: &[Turn<'a>]) -> bool {
        self.is_request && turns.last().is_some_and(|turn| turn.role == Role::Assistant)
    }

    /// The model continues a final assistant turn, so remove its trailing thinking and white space.
    fn trim_prefill(&mut self, dialogue: &mut Buffer<Turn<'a>>) {
        while let Some(turn) = dialogue.last_mut().filter(|turn| turn.role == Role::Assistant) {
            let (kept, gone) = self.parts.without_last(turn.parts, TurnPart::is_thinking);
            for id in gone {
                self.report.lose("thinking at the end of a history", self.parts[id].index);
            }
            turn.parts = kept;
            if !kept.is_empty() {
                if let Body::Text(text) = &mut self.parts[kept.last].body {
                    *text = without_trailing_space(text, self.arena);
                }
                return;
            }
            dialogue.pop();
        }
    }

    /// Turn tool turns into user turns, and merge adjacent turns of the same role.
    fn alternate(&mut self, turns: &mut Buffer<Turn<'a>>) {
        let (mut has_thinking, mut has_calls) = (false, false);
        self.merge_turns(turns, |plan, last, turn| {
            turn.role = match turn.role {
                Role::Tool => Role::User,
                Role::Developer => Role::System,
                role => role,
            };
            let may_think =
                plan.rules.declared.keeps_thinking_apart && turn.role == Role::Assistant;
            let thinks = may_think && plan.parts.any(turn.parts, TurnPart::is_thinking);
            let calls = may_think && plan.parts.any(turn.parts, TurnPart::is_call);
            let joins = last == Some(turn.role) && !(thinks && has_thinking && !has_calls);
            (has_thinking, has_calls) =
                (thinks || (joins && has_thinking), calls || (joins && has_calls));
            joins
        });
    }

    /// Merge a turn into the previous one wherever `joins` says so. It gets the previous role.
    #[inline(always)]
    fn merge_turns(
        &mut self,
        turns: &mut Buffer<Turn<'a>>,
        mut joins: impl FnMut(&Self, Option<Role>, &mut Turn<'a>) -> bool,
    ) {
        let mut count: usize = 0;
        for at in 0..turns.len() {
            let last = count.checked_sub(1).map(|last| turns[last].role);
            if joins(self, last, &mut turns[at]) {
                let (Turn { parts, extra, .. }, last) = (turns[at], &mut turns[count - 1]);
                self.parts.join(&mut last.parts, parts);
                last.extra = last.extra.merged(extra, self.arena);
            } else {
                if count < at {
                    turns[count] = turns[at];
                }
                count += 1;
            }
        }
        turns.truncate(count);
    }

    fn as_chat(&mut self, mut turns: Buffer<Turn<'a>>) -> Buffer<Turn<'a>> {
        if self.rules.declared.refuses_empty_replies {
            let has_content = |part: &TurnPart| {
                !matches!(part.body, Body::Text([]) | Body::Thinking([])) || part.extra.0.is_some()
            };
            retain(&mut turns, |turn| {
                turn.role != Role::Assistant
                    || turn.extra.0.is_some()
                    || self.parts.any(turn.parts, has_content)
            });
        }
        // Results must directly follow their calls, so later assistant turns merge into the calls'.
        let mut is_calling = false;
        if self.has_tools {
            self.merge_turns(&mut turns, |plan, _, turn| {
                let joins = is_calling && turn.role == Role::Assistant;
                is_calling = joins || plan.parts.any(turn.parts, TurnPart::is_call);
                joins
            });
        }
        let mut turns = self.bridged(turns);
        let (parts, arena) = (&self.parts, self.arena);
        if let (Thinking::Field(key), Some(placeholder)) =
            (self.server.thinking, self.server.thinking_placeholder)
        {
            let lacks_it = |turn: &&mut Turn| {
                parts.any(turn.parts, TurnPart::is_call)
                    && !parts.any(turn.parts, TurnPart::is_thinking)
            };
            for turn in turns.iter_mut().filter(lacks_it) {
                turn.extra = turn.extra.with(key, quoted(placeholder.as_bytes(), arena), arena);
            }
        }
        if self.server.marks_prefill
            && self.ends_in_prefill(&turns)
            && let Some(last) =
                turns.last_mut().filter(|last| !parts.any(last.parts, TurnPart::is_call))
        {
            last.extra = last.extra.with("prefix", Json(b"true"), arena);
        }
        turns
    }

    /// Insert `BRIDGE` between results and what may not share their turn.
    fn bridged(&mut self, turns: Buffer<Turn<'a>>) -> Buffer<Turn<'a>> {
        let lets_user_follow = self.server.lets_user_follow_results;
        if lets_user_follow && !self.rules.declared.keeps_documents_apart {
            return turns;
        }
        // One that was read from beside results does not count, since its model took it there.
        let is_document = |part: &TurnPart| {
            matches!(part.body, Body::Media(media) if media.kind == MediaKind::Document)
                && !part.hints.has_truthy("after_results")
        };
        let (mut places, mut follows_results) = (Buffer::new(), false);
        for (at, turn) in turns.iter().enumerate() {
            if matches!(turn.role, Role::Tool | Role::Assistant) {
                follows_results = turn.role == Role::Tool;
            } else if follows_results
                && (!lets_user_follow || self.parts.any(turn.parts, is_document))
            {
                places.push(at);
                follows_results = false;
            }
        }
        if places.is_empty() {
            return turns;
        }
        let (mut bridged, mut start) = (Buffer::with_capacity(turns.len() + places.len()), 0);
        for at in places {
            let index = turns[at].index;
            bridged.extend(turns[start..at].iter().copied());
            bridged.push(Turn::new(Role::Assistant, self.parts.single_text(BRIDGE, index), index));
            start = at;
        }
        bridged.extend(turns[start..].iter().copied());
        bridged
    }

    /// Drop reasoning that no assistant item follows, because the provider would refuse it.
    fn without_closing_thinking(&mut self, mut turns: Buffer<Turn<'a>>) -> Buffer<Turn<'a>> {
        let (mut is_followed, mut has_later_turn) = (false, false);
        for turn in turns.iter_mut().rev() {
            if turn.role != Role::Assistant {
                (is_followed, has_later_turn) = (false, true);
                continue;
            }
            let may_stand = |part: &TurnPart| {
                has_later_turn && !part.extra.has("id") && part.extra.has("encrypted_content")
            };
            let parts = self.parts.without_empty_text(turn.parts);
            let (kept, gone) = self
                .parts
                .without_last(parts, |part| !is_followed && part.is_thinking() && !may_stand(part));
            for id in gone {
                self.report.lose("reasoning that nothing follows", self.parts[id].index);
            }
            turn.parts = kept;
            is_followed |= !kept.is_empty();
        }
        turns
    }
}

impl<'a> PartPool<'a> {
    #[inline(always)]
    fn without_empty_text(&mut self, list: PartList) -> PartList {
        let goes = |part: &TurnPart| matches!(part.body, Body::Text([])) && !part.is_native;
        if self.any(list, goes) { self.retained(list, |part| !goes(part)) } else { list }
    }

    #[inline(always)]
    fn without_blank_text(&mut self, list: PartList, arena: &'a Arena) -> PartList {
        if !self.any(list, |part| is_blank_text(part, arena)) {
            return list;
        }
        let mut joined = without_blank_text(self.iter(list).copied().collect(), arena).into_iter();
        self.retained(list, |part| {
            let stays = !is_blank_text(part, arena);
            if let Some(changed) = stays.then(|| joined.next()).flatten() {
                part.body = changed.body;
            }
            stays
        })
    }
}

#[inline(always)]
fn is_blank_text(part: &TurnPart<'_>, arena: &Arena) -> bool {
    part.text().is_some_and(|text| is_blank(text, arena)) && !part.hints.has_truthy("is_separator")
}

/// Remove blank texts. White space between two parts is appended to the first, if that is text.
pub fn without_blank_text<'a>(
    parts: Buffer<TurnPart<'a>>,
    arena: &'a Arena,
) -> Buffer<TurnPart<'a>> {
    if !parts.iter().any(|part| is_blank_text(part, arena)) {
        return parts;
    }
    let mut kept = Buffer::with_capacity(parts.len());
    let mut at = 0;
    while let Some(part) = parts.get(at) {
        let blanks = parts[at + 1..].iter().take_while(|part| is_blank_text(part, arena)).count();
        let spaces = &parts[at + 1..(at + 1 + blanks).min(parts.len() - 1).max(at + 1)];
        at += 1 + blanks;
        if is_blank_text(part, arena) {
            continue;
        }
        let mut part = *part;
        if let (Body::Text(text), false) = (&mut part.body, spaces.is_empty()) {
            let texts: Buffer<_> =
                std::iter::once(*text).chain(spaces.iter().filter_map(TurnPart::text)).collect();
            *text = joined(&texts, arena);
        }
        kept.push(part);
    }
    kept
}
