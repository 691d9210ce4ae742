//! Puts each result after its call, and moves media to where it is allowed.

use super::rules::{Layout, Place, Rules};
use super::servers::CallIds;
use super::state::Plan;
use crate::formats::common::values::joined;
use crate::formats::turns::turn::{Body, List, NONE, Piece, PieceId, Role, Turn};
use crate::memory::Buffer;

const SEE_ATTACHMENT: &str = "(see the attachment that follows)";

/// Adjacent turns of one role, then the results of their calls, then media moved from both.
#[derive(Clone, Copy)]
struct Exchange {
    role: Option<Role>,
    moved: List,
    first_call: PieceId,
    has_results: bool,
    has_result_ids: bool,
}

impl Exchange {
    const NEW: Self = Self {
        role: None,
        moved: List::EMPTY,
        first_call: NONE,
        has_results: false,
        has_result_ids: false,
    };

    /// Moved media keeps its place in time, unless it must wait for the results of calls.
    fn ends_before(&self, role: Role) -> bool {
        self.has_results
            || self.role.is_some_and(|own| own != role)
            || (!self.moved.is_empty() && self.first_call == NONE)
    }
}

/// Sorting by this puts the turns in order: the exchange, the place in it, and the call's rank.
type Rank = (usize, Stage, PieceId);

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
    calls: Buffer<(PieceId, usize)>,
}

impl<'a> Plan<'a> {
    /// Afterwards a `tool` turn has one result, or a piece that stands among them.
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

    /// Whether no media must move, and each result is a turn that answers the next call waiting.
    fn is_in_place(&self, turns: &[Turn<'a>]) -> bool {
        let (mut calls, mut answered, mut role) = (Buffer::new(), 0, Role::Other);
        let moves = |piece: &Piece<'a>, place| must_move(self.rules, piece, place);
        for turn in turns {
            if turn.role == Role::Tool {
                let only = self
                    .pieces
                    .get(turn.pieces.first)
                    .filter(|_| turn.pieces.first == turn.pieces.last);
                let Some(Body::Result(answer)) = only.map(|piece| &piece.body) else {
                    return false;
                };
                let is_next = calls.get(answered) == Some(&answer.call) && !answer.follows_up;
                if !is_next || self.pieces.any(answer.content, |piece| moves(piece, Place::Result))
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
            for id in self.pieces.ids(turn.pieces) {
                let piece = &self.pieces[id];
                if piece.is_call() {
                    calls.push(id);
                } else if piece.is_result() || moves(piece, Place::Turn(role)) {
                    return false;
                }
            }
        }
        true
    }
}

impl<'a> Placer<'_, 'a> {
    /// Each result as a turn of its own. What else a tool message holds is the user's.
    fn cut_tool_turn(&mut self, turn: &Turn<'a>) {
        let (mut rest, mut others) = (turn.pieces, List::EMPTY);
        while let Some(id) = self.plan.pieces.shift(&mut rest) {
            let piece = &self.plan.pieces[id];
            match piece.body {
                // The others take one result for each call.
                Body::Result(answer)
                    if answer.follows_up && self.plan.rules.name != "anthropic" =>
                {
                    let words = [b"A later result of ", self.plan.pieces.name_of(&answer), b":"];
                    let heading =
                        Piece::new(Body::Text(joined(&words, self.plan.arena)), piece.index);
                    for piece in
                        std::iter::once(heading).chain(self.plan.result_pieces(piece, true))
                    {
                        self.plan.pieces.add(&mut others, piece);
                    }
                }
                _ if piece.is_result() || (self.plan.rules.stands_among_results)(piece) => {
                    self.place_result(*turn, id);
                }
                _ => self.plan.pieces.append(&mut others, id),
            }
        }
        if !others.is_empty() {
            self.place_turn(Turn { pieces: others, role: Role::User, ..*turn });
        }
    }

    fn cut_turn(&mut self, turn: &Turn<'a>) {
        if !self.plan.pieces.any(turn.pieces, Piece::is_result) {
            return self.place_turn(*turn);
        }
        let (mut rest, mut run) = (turn.pieces, List::EMPTY);
        while let Some(id) = self.plan.pieces.shift(&mut rest) {
            let is_result = self.plan.pieces[id].is_result();
            if !is_result {
                self.plan.pieces.append(&mut run, id);
            }
            if (is_result || rest.is_empty()) && !run.is_empty() {
                self.place_turn(Turn { pieces: std::mem::replace(&mut run, List::EMPTY), ..*turn });
            }
            if is_result {
                self.place_result(Turn::new(Role::Tool, List::EMPTY, turn.index), id);
            }
        }
    }

    #[inline(always)]
    fn place_turn(&mut self, mut turn: Turn<'a>) {
        if self.exchanges[self.exchanges.len() - 1].ends_before(turn.role) {
            self.exchanges.push(Exchange::NEW);
        }
        let (at, was_empty) = (self.exchanges.len() - 1, turn.pieces.is_empty());
        turn.pieces = self.staying(turn.pieces, Place::Turn(turn.role), at);
        let exchange = &mut self.exchanges[at];
        for call in self.plan.pieces.ids(turn.pieces).filter(|id| self.plan.pieces[*id].is_call()) {
            exchange.first_call = exchange.first_call.min(call);
            self.calls.push((call, at));
        }
        if was_empty || !turn.pieces.is_empty() {
            exchange.role = Some(turn.role);
            self.turns.push(turn);
            self.ranks.push((at, Stage::Turn, NONE));
        }
    }

    fn place_result(&mut self, mut turn: Turn<'a>, id: PieceId) {
        let (mut at, mut rank) = (self.exchanges.len() - 1, NONE);
        if let Body::Result(mut answer) = self.plan.pieces[id].body {
            let stays = answer.follows_up
                || (self.plan.rules.layout == Layout::Items && answer.is_misplaced);
            let home = self.exchange_of(answer.call);
            at = home.filter(|_| !stays).unwrap_or(at);
            rank = if home == Some(at) { answer.call } else { NONE };
            self.exchanges[at].has_result_ids |= !answer.id.is_empty();
            let staying = self.staying(answer.content, Place::Result, at);
            if staying != answer.content {
                answer.content = if staying.is_empty() {
                    self.plan.pieces.lone_text(SEE_ATTACHMENT, turn.index)
                } else {
                    staying
                };
                self.plan.pieces[id].body = Body::Result(answer);
            }
        }
        self.exchanges[at].has_results = true;
        turn.pieces = List::EMPTY;
        self.plan.pieces.append(&mut turn.pieces, id);
        self.turns.push(turn);
        self.ranks.push((at, Stage::Result, rank));
    }

    fn exchange_of(&self, call: PieceId) -> Option<usize> {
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
    fn staying(&mut self, mut list: List, place: Place, exchange: usize) -> List {
        let Plan { pieces, rules, .. } = &mut *self.plan;
        let moves = |piece: &Piece<'a>| must_move(rules, piece, place);
        if !pieces.any(list, moves) {
            return list;
        }
        let mut staying = List::EMPTY;
        while let Some(id) = pieces.shift(&mut list) {
            pieces.append(
                if moves(&pieces[id]) { &mut self.exchanges[exchange].moved } else { &mut staying },
                id,
            );
        }
        staying
    }

    fn in_order(mut self) -> Buffer<Turn<'a>> {
        let Plan { pieces, rules, server, .. } = &*self.plan;
        // The order stays if it is the provider's own, or is itself what pairs the results.
        let keeps_order = |exchange: &Exchange| {
            let is_own = pieces.get(exchange.first_call).is_some_and(|call| call.is_own);
            !rules.pairs_by_position
                || (is_own && server.call_ids != CallIds::None)
                || !exchange.has_result_ids
        };
        for (at, stage, call) in self.ranks.iter_mut() {
            if *stage == Stage::Result && keeps_order(&self.exchanges[*at]) {
                *call = NONE;
            }
        }
        for (at, exchange) in self.exchanges.iter().enumerate() {
            if let Some(first) = pieces.get(exchange.moved.first) {
                self.turns.push(Turn::new(Role::User, exchange.moved, first.index));
                self.ranks.push((at, Stage::Moved, NONE));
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
fn must_move(rules: &Rules, piece: &Piece<'_>, place: Place) -> bool {
    matches!(&piece.body, Body::Media(media) if !(rules.allows_media)(place, piece, media))
}
