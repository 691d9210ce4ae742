//! The three ways in which providers want turns laid out, and how a history may open and end.

use super::rules::Layout;
use super::servers::Thinking;
use super::state::{Plan, retain};
use crate::formats::common::values::{is_blank, joined, quoted, without_trailing_space};
use crate::formats::turns::part_pool::Pieces;
use crate::formats::turns::turn::{Body, List, Piece, Role, Turn};
use crate::json::Json;
use crate::memory::{Arena, Buffer};

/// What the user says where a provider refuses a history that the user does not open.
const OPENING: &str = "(start of conversation)";
/// What the assistant says where a server refuses the user's words directly after results.
const BRIDGE: &str = "(results received)";

impl<'a> Plan<'a> {
    /// Set the turns that are hoisted into the system prompt, and the others.
    pub(super) fn lay_out(&mut self, turns: Buffer<Turn<'a>>) {
        self.turns = match self.rules.layout {
            Layout::Alternating => self.taking_turns(turns),
            Layout::CallsLast => self.as_chat(turns),
            Layout::Items => self.without_closing_thinking(turns),
        };
    }

    /// A system message that came from mid-history stays there, and the others are hoisted.
    fn taking_turns(&mut self, mut turns: Buffer<Turn<'a>>) -> Buffer<Turn<'a>> {
        let (had_any, mut empty_prefill) = (!turns.is_empty(), None);
        retain(&mut turns, |turn| {
            turn.pieces = if self.rules.refuses_blank_text {
                self.pieces.without_blank_text(turn.pieces, self.arena)
            } else {
                self.pieces.without_empty_text(turn.pieces)
            };
            if turn.role.is_system() && !turn.form.says("inline") {
                self.system.push(*turn);
                return false;
            }
            empty_prefill = (turn.form.says("prefill") && self.rules.continues_final_turn)
                .then_some(turn.index);
            !turn.pieces.is_empty()
        });
        let mut spoken = self.bridged(turns);
        self.alternate(&mut spoken);
        if self.rules.continues_final_turn && self.is_whole {
            self.end_well(&mut spoken);
        }
        let can_open = |turn: &Turn<'a>| {
            (self.rules.can_open)(turn, self.pieces.any(turn.pieces, Piece::is_call))
        };
        if had_any && self.is_whole && !spoken.first().is_some_and(can_open) {
            spoken.insert(0, Turn::new(Role::User, self.pieces.lone_text(OPENING, 0), 0));
        }
        if let Some(index) = empty_prefill.filter(|_| !self.ends_in_prefill(&spoken)) {
            spoken.push(Turn::new(Role::Assistant, List::EMPTY, index));
        }
        spoken
    }

    fn ends_in_prefill(&self, turns: &[Turn<'a>]) -> bool {
        self.is_whole && turns.last().is_some_and(|turn| turn.role == Role::Assistant)
    }

    fn end_well(&mut self, spoken: &mut Buffer<Turn<'a>>) {
        while let Some(turn) = spoken.last_mut().filter(|turn| turn.role == Role::Assistant) {
            let (kept, gone) = self.pieces.without_last(turn.pieces, Piece::is_thinking);
            for id in gone {
                self.report.lose("thinking at the end of a history", self.pieces[id].index);
            }
            turn.pieces = kept;
            if !kept.is_empty() {
                if let Body::Text(text) = &mut self.pieces[kept.last].body {
                    *text = without_trailing_space(text, self.arena);
                }
                return;
            }
            spoken.pop();
        }
    }

    /// Make results the user's, and merge neighbours of one role.
    fn alternate(&mut self, turns: &mut Buffer<Turn<'a>>) {
        let (mut has_thinking, mut has_calls) = (false, false);
        self.merge_turns(turns, |plan, last, turn| {
            turn.role = match turn.role {
                Role::Tool => Role::User,
                Role::Developer => Role::System,
                role => role,
            };
            let may_think = plan.rules.keeps_thinking_apart && turn.role == Role::Assistant;
            let thinks = may_think && plan.pieces.any(turn.pieces, Piece::is_thinking);
            let calls = may_think && plan.pieces.any(turn.pieces, Piece::is_call);
            let joins = last == Some(turn.role) && !(thinks && has_thinking && !has_calls);
            (has_thinking, has_calls) =
                (thinks || (joins && has_thinking), calls || (joins && has_calls));
            joins
        });
    }

    /// `joins` is given the role of the turn before.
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
                let (Turn { pieces, wire, .. }, last) = (turns[at], &mut turns[count - 1]);
                self.pieces.join(&mut last.pieces, pieces);
                last.wire = last.wire.merged(wire, self.arena);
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
        if self.rules.refuses_empty_replies {
            let says = |piece: &Piece| {
                !matches!(piece.body, Body::Text([]) | Body::Thinking([])) || piece.wire.0.is_some()
            };
            retain(&mut turns, |turn| {
                turn.role != Role::Assistant
                    || turn.wire.0.is_some()
                    || self.pieces.any(turn.pieces, says)
            });
        }
        // Results must directly follow their calls, so what else the assistant said joins those.
        let mut is_calling = false;
        if self.has_tools {
            self.merge_turns(&mut turns, |plan, _, turn| {
                let joins = is_calling && turn.role == Role::Assistant;
                is_calling = joins || plan.pieces.any(turn.pieces, Piece::is_call);
                joins
            });
        }
        let mut turns = self.bridged(turns);
        let (pieces, arena) = (&self.pieces, self.arena);
        if let (Thinking::Field(key), Some(stand_in)) =
            (self.server.thinking, self.server.thinking_stand_in)
        {
            let lacks_it = |turn: &&mut Turn| {
                pieces.any(turn.pieces, Piece::is_call)
                    && !pieces.any(turn.pieces, Piece::is_thinking)
            };
            for turn in turns.iter_mut().filter(lacks_it) {
                turn.wire = turn.wire.with(key, quoted(stand_in.as_bytes(), arena), arena);
            }
        }
        if self.server.marks_prefill
            && self.ends_in_prefill(&turns)
            && let Some(last) =
                turns.last_mut().filter(|last| !pieces.any(last.pieces, Piece::is_call))
        {
            last.wire = last.wire.with("prefix", Json(b"true"), arena);
        }
        turns
    }

    fn bridged(&mut self, turns: Buffer<Turn<'a>>) -> Buffer<Turn<'a>> {
        if self.server.lets_user_follow_results {
            return turns;
        }
        let mut bridged: Buffer<Turn<'a>> = Buffer::with_capacity(turns.len());
        for turn in turns {
            if bridged.last().is_some_and(|last| last.role == Role::Tool)
                && !matches!(turn.role, Role::Tool | Role::Assistant)
            {
                bridged.push(Turn::new(
                    Role::Assistant,
                    self.pieces.lone_text(BRIDGE, turn.index),
                    turn.index,
                ));
            }
            bridged.push(turn);
        }
        bridged
    }

    /// A reasoning item with an id is refused without an item of the assistant's after it.
    fn without_closing_thinking(&mut self, mut turns: Buffer<Turn<'a>>) -> Buffer<Turn<'a>> {
        let (mut is_followed, mut is_spoken_after) = (false, false);
        for turn in turns.iter_mut().rev() {
            if turn.role != Role::Assistant {
                (is_followed, is_spoken_after) = (false, true);
                continue;
            }
            let may_stand = |piece: &Piece| {
                is_spoken_after && !piece.wire.has("id") && piece.wire.has("encrypted_content")
            };
            let pieces = self.pieces.without_empty_text(turn.pieces);
            let (kept, gone) = self.pieces.without_last(pieces, |piece| {
                !is_followed && piece.is_thinking() && !may_stand(piece)
            });
            for id in gone {
                self.report.lose("reasoning that nothing follows", self.pieces[id].index);
            }
            turn.pieces = kept;
            is_followed |= !kept.is_empty();
        }
        turns
    }
}

impl<'a> Pieces<'a> {
    #[inline(always)]
    fn without_empty_text(&mut self, list: List) -> List {
        let goes = |piece: &Piece| matches!(piece.body, Body::Text([])) && !piece.is_own;
        if self.any(list, goes) { self.retained(list, |piece| !goes(piece)) } else { list }
    }

    #[inline(always)]
    fn without_blank_text(&mut self, list: List, arena: &'a Arena) -> List {
        if !self.any(list, |piece| is_blank_text(piece, arena)) {
            return list;
        }
        let mut joined = without_blank_text(self.iter(list).copied().collect(), arena).into_iter();
        self.retained(list, |piece| {
            let stays = !is_blank_text(piece, arena);
            if let Some(changed) = stays.then(|| joined.next()).flatten() {
                piece.body = changed.body;
            }
            stays
        })
    }
}

#[inline(always)]
fn is_blank_text(piece: &Piece<'_>, arena: &Arena) -> bool {
    piece.text().is_some_and(|text| is_blank(text, arena)) && !piece.form.says("is_separator")
}

/// For providers that refuse blank text. Space between two texts joins the first.
pub fn without_blank_text<'a>(pieces: Buffer<Piece<'a>>, arena: &'a Arena) -> Buffer<Piece<'a>> {
    if !pieces.iter().any(|piece| is_blank_text(piece, arena)) {
        return pieces;
    }
    let mut kept = Buffer::with_capacity(pieces.len());
    let mut at = 0;
    while let Some(piece) = pieces.get(at) {
        let blanks =
            pieces[at + 1..].iter().take_while(|piece| is_blank_text(piece, arena)).count();
        let spaces = &pieces[at + 1..(at + 1 + blanks).min(pieces.len() - 1).max(at + 1)];
        at += 1 + blanks;
        if is_blank_text(piece, arena) {
            continue;
        }
        let mut piece = *piece;
        if let (Body::Text(text), false) = (&mut piece.body, spaces.is_empty()) {
            let texts: Buffer<_> =
                std::iter::once(*text).chain(spaces.iter().filter_map(Piece::text)).collect();
            *text = joined(&texts, arena);
        }
        kept.push(piece);
    }
    kept
}
