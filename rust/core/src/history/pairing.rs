//! Finds which tool result answers which call.
//!
//! A result is matched by its id if a call has that id, and otherwise by name and position. Links,
//! pairs and turns refer to each other by their indexes in the `Pairing`.

use crate::declarations::STATUS_KEYS;
use std::ops::Range;

use super::built_in::built_in_of;
use super::sending::{Sent, has_role, is_system};
use super::table::Table;
use crate::json::Json;
use crate::json::text::JsonStr;
use crate::memory::Buffer;
use crate::message::index::PartKind;
use crate::message::part::{Arguments, Body};
use crate::message::parts::Parts;
use crate::message::role::Role;
use crate::message::views::View;

/// A run of assistant messages from index `start`, and the tool messages right after it.
pub struct Turn {
    pub start: usize,
    /// Where one more result would be inserted.
    pub end: usize,
    /// One for each call, in order.
    pub pairs: Range<usize>,
}

/// A call or a result: the part at `position` in the message at `index`.
#[derive(Clone, Copy)]
#[allow(clippy::struct_excessive_bools, reason = "each says something of its own")]
pub struct Link<'a> {
    pub index: usize,
    pub position: usize,
    pub id: Option<JsonStr<'a>>,
    /// Its pair. `None` for a result that answers no call.
    pub pair: Option<usize>,
    pub is_call: bool,
    pub is_built_in: bool,
    pub has_invalid_arguments: bool,
    /// Another message stands between this first result and its call's turn.
    pub is_misplaced: bool,
    /// It is a later result of a call that was still running.
    pub follows_up: bool,
    pub name: Option<JsonStr<'a>>,
    is_running: bool,
    is_run_by_server: bool,
}

/// A call and its results. There are several only if the earlier ones say `running`.
pub struct Pair {
    pub call: usize,
    pub turn: usize,
    pub last_result: Option<usize>,
    /// The provider runs it, and the user has not spoken since.
    pub is_pending: bool,
    /// An earlier call has the same id.
    pub repeats_id: bool,
    /// The next call of the turn with the same id.
    next_of_id: Option<usize>,
}

/// The calls and results in the order of their parts, and the turns that make calls.
#[derive(Default)]
pub struct Pairing<'a> {
    pub links: Buffer<Link<'a>>,
    pub pairs: Buffer<Pair>,
    pub turns: Buffer<Turn>,
    /// Whether every result found its call by its id, so that no earlier message could matter.
    pub is_self_contained: bool,
}

impl Pair {
    #[inline(always)]
    pub fn is_unanswered(&self) -> bool {
        self.last_result.is_none() && !self.is_pending
    }
}

impl<'a> Link<'a> {
    #[inline(always)]
    fn of(parts: &Parts<'a>, index: usize, position: usize) -> Option<Self> {
        let part = parts.get(position);
        let mut link = Self {
            index,
            position,
            id: None,
            pair: None,
            is_call: false,
            is_built_in: false,
            has_invalid_arguments: false,
            is_misplaced: false,
            follows_up: false,
            name: None,
            is_running: false,
            is_run_by_server: false,
        };
        match part.body {
            Body::Call(call) => {
                (link.is_call, link.id, link.name) = (true, call.id, Some(call.name));
                link.has_invalid_arguments = matches!(call.arguments, Arguments::Invalid(_));
            }
            Body::Result(result) => (link.id, link.name) = (result.id, result.name),
            Body::Raw { provider, data } => {
                let block = built_in_of(provider, data?)?;
                (link.is_call, link.id, link.name) = (block.is_call, block.id, Some(block.family));
                (link.is_built_in, link.is_run_by_server) = (true, block.is_run_by_server);
            }
            _ => return None,
        }
        let status = |(source, key): &(&str, &str)| part.extension(source)?.get(key);
        link.is_running = !link.is_call
            && STATUS_KEYS.iter().any(|place| status(place) == Some(Json(b"\"running\"")));
        Some(link)
    }

    /// The id, unless there is none or it is empty.
    #[inline(always)]
    pub fn key(&self) -> Option<&'a [u8]> {
        self.id.map(JsonStr::bytes).filter(|id| !id.is_empty())
    }
}

impl<'a> Pairing<'a> {
    /// The links of each message that has any.
    pub fn by_message(&self) -> impl Iterator<Item = &[Link<'a>]> {
        self.links.chunk_by(|left, right| left.index == right.index)
    }

    /// The call that a result answers.
    pub fn call_of(&self, result: &Link<'_>) -> Option<&Link<'a>> {
        Some(&self.links[self.pairs[result.pair?].call])
    }
}

/// Match the calls and results of a history. `sent` is what `as_sent` says of it.
pub fn pair_up<'a>(messages: &[View<'a>], sent: &[Sent]) -> Pairing<'a> {
    let mut matcher = Matcher::new(messages);
    let (mut after_reply, mut after_last_user) = (false, 0);
    for (index, (&message, &sent)) in messages.iter().zip(sent).enumerate() {
        if sent == Sent::No {
            // A display-only message after a reply belongs to that reply's turn, unless it is the
            // user's.
            let is_users = message.role() == Role::User || has_role(message, &["user-sent"]);
            if after_reply && !is_users && matcher.open.is_some_and(|open| open.end == index) {
                matcher.extend_turn(index);
            }
            continue;
        }
        let is_reply = sent == Sent::AsReply || message.role() == Role::Assistant;
        if is_reply {
            if !after_reply {
                matcher.open = Some(OpenTurn { start: index, end: index, number: None });
            }
            matcher.extend_turn(index);
            matcher.read_reply(message, index);
        } else if !matcher.read_other(message, index) && !is_system(message) {
            after_last_user = index + 1;
        }
        after_reply = is_reply;
    }
    matcher.settle(after_last_user)
}

/// The current turn, whose results may follow. It gets a number with its first call.
#[derive(Clone, Copy)]
struct OpenTurn {
    start: usize,
    end: usize,
    number: Option<usize>,
}

/// The calls of one turn that have one id: the first that may still be open, and the last.
struct SameId {
    first: usize,
    last: usize,
    running: Option<usize>,
}

/// A result, with the state of the pairing at the point where it was met.
#[derive(Clone, Copy)]
struct Arrival {
    result: usize,
    /// The turn that it directly follows.
    after: Option<usize>,
    is_server_side: bool,
    /// The latest turn with calls, and how many pairs there were by then.
    latest: Option<usize>,
    pairs: usize,
}

/// The key of a queue of calls: their turn, whether they are built in, whether it has only calls
/// without an id, and their name (`None` for any name).
type Queue<'a> = (usize, bool, bool, Option<&'a [u8]>);

struct Matcher<'a> {
    pairing: Pairing<'a>,
    open: Option<OpenTurn>,
    by_id: Table<&'a [u8], SameId>,
    unsettled: Buffer<Arrival>,
    /// For matching by position: each queue's calls, and how many are done. Few histories need any.
    queues: Table<Queue<'a>, (Buffer<usize>, usize)>,
    queued_pairs: usize,
}

impl<'a> Matcher<'a> {
    fn new(messages: &[View<'_>]) -> Self {
        let results = messages.iter().filter(|message| message.role() == Role::Tool).count();
        Self {
            pairing: Pairing {
                links: Buffer::with_capacity(2 * results),
                pairs: Buffer::with_capacity(results),
                turns: Buffer::with_capacity(results),
                is_self_contained: true,
            },
            open: None,
            by_id: Table::with_capacity(results),
            unsettled: Buffer::new(),
            queues: Table::with_capacity(0),
            queued_pairs: 0,
        }
    }

    #[inline(always)]
    fn extend_turn(&mut self, index: usize) {
        if let Some(open) = &mut self.open {
            open.end = index + 1;
            if let Some(number) = open.number {
                self.pairing.turns[number].end = index + 1;
            }
        }
    }

    /// Call `read` with each of the message's links. Returns how many parts the message has.
    #[inline(always)]
    fn each_link(message: View<'a>, index: usize, mut read: impl FnMut(Link<'a>)) -> usize {
        if message.is_plain() {
            return 1;
        }
        let parts = message.parts();
        for (position, entry) in parts.entries().iter().enumerate() {
            if matches!(entry.kind, PartKind::Call | PartKind::Result | PartKind::Raw)
                && let Some(link) = Link::of(&parts, index, position)
            {
                read(link);
            }
        }
        parts.len()
    }

    #[inline(always)]
    fn read_reply(&mut self, message: View<'a>, index: usize) {
        Self::each_link(message, index, |link| {
            if link.is_call {
                return self.open_call(link);
            }
            let arrival = self.arrive(link, true);
            if !self.try_id(arrival) && (arrival.after.is_some() || link.is_built_in) {
                self.unsettled.push(arrival);
            }
        });
    }

    /// Read a message that is no reply. Returns whether it is a tool message with only results.
    #[inline(always)]
    fn read_other(&mut self, message: View<'a>, index: usize) -> bool {
        let (is_tool, mut results) = (message.role() == Role::Tool, 0);
        // A user who shows both code and its output only quotes them.
        let mut quotes = false;
        if !is_tool {
            Self::each_link(message, index, |link| quotes |= link.is_call && link.is_built_in);
        }
        let parts = Self::each_link(message, index, |link| {
            if link.is_call || quotes {
                return;
            }
            results += 1;
            let arrival = self.arrive(link, !is_tool);
            if !self.try_id(arrival) {
                self.unsettled.push(arrival);
            }
        });
        if !is_tool || results == 0 {
            self.open = None;
        }
        is_tool && results == parts
    }

    /// Match by position, now that every result with an id has claimed its call.
    fn settle(mut self, after_last_user: usize) -> Pairing<'a> {
        for arrival in std::mem::take(&mut self.unsettled) {
            self.match_by_position(arrival);
        }
        for pair in self.pairing.pairs.iter_mut().filter(|pair| pair.last_result.is_none()) {
            let call = &self.pairing.links[pair.call];
            pair.is_pending = call.is_run_by_server && call.index >= after_last_user;
        }
        self.pairing
    }

    #[inline(always)]
    fn open_call(&mut self, call: Link<'a>) {
        let Pairing { links, pairs, turns, .. } = &mut self.pairing;
        let (open, pair) = (self.open.as_mut().expect("a reply opens a turn"), pairs.len());
        let turn = *open.number.get_or_insert_with(|| {
            turns.push(Turn { start: open.start, end: open.end, pairs: pair..pair });
            turns.len() - 1
        });
        turns[turn].pairs.end += 1;
        let mut repeats_id = false;
        if let Some(id) = call.key() {
            let same =
                self.by_id.get_or_insert(id, SameId { first: pair, last: pair, running: None });
            repeats_id = same.last != pair;
            if repeats_id && pairs[same.last].turn == turn {
                pairs[same.last].next_of_id = Some(pair);
            } else {
                same.first = pair;
            }
            (same.last, same.running) = (pair, None);
        }
        let (last_result, next_of_id) = (None, None);
        pairs.push(Pair {
            call: links.len(),
            turn,
            last_result,
            is_pending: false,
            repeats_id,
            next_of_id,
        });
        links.push(Link { pair: Some(pair), ..call });
    }

    #[inline(always)]
    fn arrive(&mut self, result: Link<'a>, is_server_side: bool) -> Arrival {
        self.pairing.links.push(result);
        Arrival {
            result: self.pairing.links.len() - 1,
            after: self.open.and_then(|open| open.number),
            is_server_side,
            latest: self.pairing.turns.len().checked_sub(1),
            pairs: self.pairing.pairs.len(),
        }
    }

    /// Match a result by id, and return whether a call has that id. If that call is already
    /// answered, the result stays an orphan.
    #[inline(always)]
    fn try_id(&mut self, arrival: Arrival) -> bool {
        let (result, pairs) = (&self.pairing.links[arrival.result], &self.pairing.pairs);
        let Some(same) = result.key().and_then(|id| self.by_id.get_mut(&id)) else {
            self.pairing.is_self_contained = false;
            return false;
        };
        while let Pair { last_result: Some(_), next_of_id: Some(next), .. } = pairs[same.first] {
            same.first = next;
        }
        let is_open = pairs[same.first].last_result.is_none();
        if let Some(pair) = if is_open { Some(same.first) } else { same.running.take() } {
            if result.is_running {
                same.running = Some(pair);
            }
            self.attach(pair, arrival);
        }
        true
    }

    fn match_by_position(&mut self, arrival: Arrival) {
        let Some(turn) = arrival.latest else { return };
        self.queue_new_calls();
        let result = self.pairing.links[arrival.result];
        let names = [result.name.map(JsonStr::bytes), None];
        for name in &names[..if result.is_built_in { 1 } else { 2 }] {
            let queue = (turn, result.is_built_in, result.key().is_some(), *name);
            let Some((calls, passed)) = self.queues.get_mut(&queue) else { continue };
            let is_answered = |pair: &&usize| self.pairing.pairs[**pair].last_result.is_some();
            *passed += calls[*passed..].iter().take_while(is_answered).count();
            if let Some(&pair) = calls.get(*passed).filter(|pair| **pair < arrival.pairs) {
                return self.attach(pair, arrival);
            }
        }
    }

    fn queue_new_calls(&mut self) {
        let Pairing { links, pairs, .. } = &self.pairing;
        for (number, pair) in pairs.iter().enumerate().skip(self.queued_pairs) {
            let call = &links[pair.call];
            for lacks_id in [false, true].into_iter().take(1 + usize::from(call.key().is_none())) {
                for name in [call.name.map(JsonStr::bytes), None] {
                    let queue = (pair.turn, call.is_built_in, lacks_id, name);
                    self.queues.get_or_insert(queue, (Buffer::new(), 0)).0.push(number);
                }
            }
        }
        self.queued_pairs = pairs.len();
    }

    #[inline(always)]
    fn attach(&mut self, number: usize, arrival: Arrival) {
        let (pair, result) =
            (&mut self.pairing.pairs[number], &mut self.pairing.links[arrival.result]);
        let follows_turn = arrival.after == Some(pair.turn);
        result.pair = Some(number);
        result.follows_up = pair.last_result.replace(arrival.result).is_some();
        result.is_misplaced = !result.follows_up && !arrival.is_server_side && !follows_turn;
        if !arrival.is_server_side && follows_turn {
            let end = &mut self.pairing.turns[pair.turn].end;
            *end = (result.index + 1).max(*end);
        }
    }
}
