//! Puts each tool result right after its call, and moves media to where the provider allows it.
//!
//! For example, a format may allow no image in a result. The image moves to a new user turn that
//! follows the results, and the result says that an attachment follows.

use super::rules::{MediaPosition, Rules};
use super::state::Plan;
use crate::declarations::fields::Layout;
use crate::declarations::servers::CallIds;
use crate::declarations::{STATUS_KEYS, declared_for};
use crate::formats::common::values::joined;
use crate::formats::turns::turn::{
    Body, NO_PART, PartId, PartList, Role, ToolResult, Turn, TurnPart,
};
use crate::memory::Buffer;

const SEE_ATTACHMENT: &str = "(see the attachment that follows)";

/// A group of output turns: adjacent turns of one role, then the results of their calls, and then
/// the media that was moved out of either.
#[derive(Clone, Copy)]
struct Exchange {
    role: Option<Role>,
    moved: PartList,
    first_call: PartId,
    has_results: bool,
    has_result_ids: bool,
}

impl Exchange {
    const NEW: Self = Self {
        role: None,
        moved: PartList::EMPTY,
        first_call: NO_PART,
        has_results: false,
        has_result_ids: false,
    };

    /// Whether a turn of `role` starts a new exchange. Moved media ends an exchange early, to stay
    /// in order, unless it must wait for the results of calls.
    fn ends_before(&self, role: Role) -> bool {
        self.has_results
            || self.role.is_some_and(|own| own != role)
            || (!self.moved.is_empty() && self.first_call == NO_PART)
    }
}

/// The sort key of an output turn: its exchange, its stage in that, and the call that it answers.
type Rank = (usize, Stage, PartId);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Turn,
    Result,
    Moved,
}

struct Placer<'p, 'a> {
    plan: &'p mut Plan<'a>,
    turns: Buffer<Turn<'a>>,
    ranks: Buffer<Rank>,
    exchanges: Buffer<Exchange>,
    /// Each call's exchange, in the order of the calls.
    calls: Buffer<(PartId, usize)>,
}

impl<'a> Plan<'a> {
    /// Reorder the turns. Afterwards each tool turn has one part: a result, or a part that
    /// `Rules::keeps_position` allows.
    pub(super) fn placed(&mut self, turns: Buffer<Turn<'a>>) -> Buffer<Turn<'a>> {
        if self.is_in_place(&turns) {
            return turns;
        }
        let (size, mut exchanges) =
            (turns.len() + turns.len() / 8, Buffer::with_capacity(turns.len() + 1));
        exchanges.push(Exchange::NEW);
        let mut placer = Placer {
            plan: self,
            turns: Buffer::with_capacity(size),
            ranks: Buffer::with_capacity(size),
            exchanges,
            calls: Buffer::new(),
        };
        for turn in &*turns {
            if turn.role == Role::Tool { placer.cut_tool_turn(turn) } else { placer.cut_turn(turn) }
        }
        placer.in_order()
    }

    /// Fast path: whether no media must move, and the results already follow their calls in order.
    fn is_in_place(&self, turns: &[Turn<'a>]) -> bool {
        let (mut calls, mut answered, mut role) = (Buffer::new(), 0, Role::Other);
        let moves = |part: &TurnPart<'a>, position| must_move(self.rules, part, position);
        for turn in turns {
            if turn.role == Role::Tool {
                let only = self
                    .parts
                    .get(turn.parts.first)
                    .filter(|_| turn.parts.first == turn.parts.last);
                let Some(Body::Result(result)) = only.map(|part| &part.body) else {
                    return false;
                };
                let is_next = calls.get(answered) == Some(&result.call) && !result.follows_up;
                if !is_next
                    || self
                        .parts
                        .any(result.content, |part| moves(part, position_in(self.rules, result)))
                {
                    return false;
                }
                answered += 1;
                continue;
            }
            if std::mem::take(&mut answered) > 0 || role != turn.role {
                calls.clear();
            }
            role = turn.role;
            for id in self.parts.ids(turn.parts) {
                let part = &self.parts[id];
                if part.is_call() {
                    calls.push(id);
                } else if part.is_result() || moves(part, MediaPosition::Turn(role)) {
                    return false;
                }
            }
        }
        true
    }
}

impl<'a> Placer<'_, 'a> {
    /// Split a tool turn into one turn for each result. Its other parts become a user turn.
    fn cut_tool_turn(&mut self, turn: &Turn<'a>) {
        let (mut rest, mut others) = (turn.parts, PartList::EMPTY);
        while let Some(id) = self.plan.parts.shift(&mut rest) {
            let part = &self.plan.parts[id];
            match part.body {
                // A provider that cannot say that a call is still running takes one result for it,
                // so a later one is sent as text.
                Body::Result(result)
                    if result.follows_up
                        && declared_for(STATUS_KEYS, self.plan.rules.declared.name.as_bytes())
                            .is_none() =>
                {
                    let words = [b"A later result of ", self.plan.parts.name_of(&result), b":"];
                    let heading =
                        TurnPart::new(Body::Text(joined(&words, self.plan.arena)), part.index);
                    for part in std::iter::once(heading).chain(self.plan.result_parts(part, true)) {
                        self.plan.parts.add(&mut others, part);
                    }
                }
                _ if part.is_result() || self.plan.rules.keeps_position(part) => {
                    self.place_result(*turn, id);
                }
                _ => self.plan.parts.append(&mut others, id),
            }
        }
        if !others.is_empty() {
            self.place_turn(Turn { parts: others, role: Role::User, ..*turn });
        }
    }

    fn cut_turn(&mut self, turn: &Turn<'a>) {
        if !self.plan.parts.any(turn.parts, TurnPart::is_result) {
            return self.place_turn(*turn);
        }
        let (mut rest, mut run) = (turn.parts, PartList::EMPTY);
        while let Some(id) = self.plan.parts.shift(&mut rest) {
            let is_result = self.plan.parts[id].is_result();
            if !is_result {
                self.plan.parts.append(&mut run, id);
            }
            if (is_result || rest.is_empty()) && !run.is_empty() {
                self.place_turn(Turn {
                    parts: std::mem::replace(&mut run, PartList::EMPTY),
                    ..*turn
                });
            }
            if is_result {
                self.place_result(Turn::new(Role::Tool, PartList::EMPTY, turn.index), id);
            }
        }
    }

    #[inline(always)]
    fn place_turn(&mut self, mut turn: Turn<'a>) {
        if self.exchanges[self.exchanges.len() - 1].ends_before(turn.role) {
            self.exchanges.push(Exchange::NEW);
        }
        let (at, was_empty) = (self.exchanges.len() - 1, turn.parts.is_empty());
        turn.parts = self.staying(turn.parts, MediaPosition::Turn(turn.role), at);
        let exchange = &mut self.exchanges[at];
        for call in self.plan.parts.ids(turn.parts).filter(|id| self.plan.parts[*id].is_call()) {
            exchange.first_call = exchange.first_call.min(call);
            self.calls.push((call, at));
        }
        if was_empty || !turn.parts.is_empty() {
            exchange.role = Some(turn.role);
            self.turns.push(turn);
            self.ranks.push((at, Stage::Turn, NO_PART));
        }
    }

    fn place_result(&mut self, mut turn: Turn<'a>, id: PartId) {
        let (mut at, mut rank) = (self.exchanges.len() - 1, NO_PART);
        if let Body::Result(mut result) = self.plan.parts[id].body {
            let stays = result.follows_up
                || (self.plan.rules.declared.layout == Layout::Items && result.is_misplaced);
            let home = self.exchange_of(result.call);
            at = home.filter(|_| !stays).unwrap_or(at);
            rank = if home == Some(at) { result.call } else { NO_PART };
            self.exchanges[at].has_result_ids |= !result.id.is_empty();
            let staying = self.staying(result.content, position_in(self.plan.rules, &result), at);
            if staying != result.content {
                result.content = if staying.is_empty() {
                    self.plan.parts.single_text(SEE_ATTACHMENT, turn.index)
                } else {
                    staying
                };
                self.plan.parts[id].body = Body::Result(result);
            }
        }
        self.exchanges[at].has_results = true;
        turn.parts = PartList::EMPTY;
        self.plan.parts.append(&mut turn.parts, id);
        self.turns.push(turn);
        self.ranks.push((at, Stage::Result, rank));
    }

    fn exchange_of(&self, call: PartId) -> Option<usize> {
        let near = self.calls.iter().rev().take(4).find(|(known, _)| *known == call);
        let far = || {
            self.calls
                .binary_search_by_key(&call, |(known, _)| *known)
                .ok()
                .map(|at| &self.calls[at])
        };
        near.or_else(far).map(|(_, exchange)| *exchange)
    }

    #[inline(always)]
    fn staying(
        &mut self,
        mut list: PartList,
        position: MediaPosition,
        exchange: usize,
    ) -> PartList {
        let Plan { parts, rules, .. } = &mut *self.plan;
        let moves = |part: &TurnPart<'a>| must_move(rules, part, position);
        if !parts.any(list, moves) {
            return list;
        }
        let mut staying = PartList::EMPTY;
        while let Some(id) = parts.shift(&mut list) {
            parts.append(
                if moves(&parts[id]) { &mut self.exchanges[exchange].moved } else { &mut staying },
                id,
            );
        }
        staying
    }

    fn in_order(mut self) -> Buffer<Turn<'a>> {
        let Plan { parts, rules, server, .. } = &*self.plan;
        // Results are sorted by call only for a provider that pairs them by position. Even then
        // they keep their order if it is the provider's own, or if they have no ids.
        let keeps_order = |exchange: &Exchange| {
            let is_native = parts.get(exchange.first_call).is_some_and(|call| call.is_native);
            !rules.declared.pairs_by_position
                || (is_native && server.call_ids != CallIds::None)
                || !exchange.has_result_ids
        };
        for (at, stage, call) in self.ranks.iter_mut() {
            if *stage == Stage::Result && keeps_order(&self.exchanges[*at]) {
                *call = NO_PART;
            }
        }
        for (at, exchange) in self.exchanges.iter().enumerate() {
            if let Some(first) = parts.get(exchange.moved.first) {
                self.turns.push(Turn::new(Role::User, exchange.moved, first.index));
                self.ranks.push((at, Stage::Moved, NO_PART));
            }
        }
        if self.ranks.is_sorted() {
            return self.turns;
        }
        let mut order: Buffer<_> = self.ranks.iter().zip(0..).collect();
        order.sort_unstable();
        order.iter().map(|&(_, at): &(_, usize)| self.turns[at]).collect()
    }
}

#[inline(always)]
fn must_move(rules: &Rules, part: &TurnPart<'_>, position: MediaPosition) -> bool {
    let Body::Media(media) = &part.body else { return false };
    position == MediaPosition::TextResult || !(rules.allows_media)(position, part, media)
}

#[inline(always)]
fn position_in(rules: &Rules, result: &ToolResult<'_>) -> MediaPosition {
    if result.is_error && rules.declared.has_text_errors {
        MediaPosition::TextResult
    } else {
        MediaPosition::Result
    }
}
