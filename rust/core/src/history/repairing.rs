//! Makes the calls and results of a history pair up. Messages that are fine stay as they are.

use super::pairing::{Link, Pairing, pair_up};
use super::sending::as_sent;
use super::table::Table;
use crate::error::Result;
use crate::json::Json;
use crate::json::text::JsonStr;
use crate::memory::{Arena, Buffer};
use crate::message::draft::Draft;
use crate::message::part::{Body, Content, Part, ToolResult};
use crate::message::role::Role;
use crate::message::views::View;

const NO_RESULT: &str = "No result was recorded for this tool call.";

/// A message of the repaired history.
pub enum Repaired<T> {
    /// The one at this index, as it is.
    Kept(usize),
    /// A changed copy of the one at this index, or of some of it.
    Changed(usize, T),
    Added(T),
}

/// The order of messages that go in at the same index: results, then messages that made way for
/// results, then the message that was there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Result,
    Displaced,
    Staying,
}

/// Add error results, remove orphans and unanswered built-in calls, move late results and rename
/// repeated ids. `build` makes each new message. `None` if there is nothing to do.
pub fn repair<T>(
    messages: &[View<'_>],
    mut build: impl FnMut(&Draft<'_>) -> Result<T>,
) -> Result<Option<Buffer<Repaired<T>>>> {
    let (pairing, arena) = (pair_up(messages, &as_sent(messages)), Arena::default());
    let repairer =
        Repairer { new_ids: new_ids(&pairing, &arena), pairing: &pairing, arena: &arena };
    // Each message's sort key is the index that it goes before, its rank, and a sequence number.
    let mut placed: Buffer<((usize, Rank, usize), Repaired<T>)> = Buffer::new();
    let mut place = |before, rank, message| placed.push(((before, rank, placed.len()), message));
    let mut changed = Buffer::new();
    for links in pairing.by_message().filter(|links| links.iter().any(|l| repairer.is_changed(l))) {
        let (index, message) = (links[0].index, messages[links[0].index]);
        let (kept, moving) = repairer.sorted(message, links);
        let mut id = Some(message.id());
        changed.push(index);
        if !kept.is_empty() || message.usage().is_some() {
            let mut draft = Draft { id: id.take(), ..message.draft(&kept) };
            // If all results leave a tool message, what remains becomes a user message.
            let leaves = |link: &Link| link.pair.is_none() || link.is_misplaced;
            let (mut before, mut rank) = (index, Rank::Staying);
            if message.role() == Role::Tool && links.iter().all(leaves) {
                draft.role = Role::User.json_str();
                let earlier = &pairing.turns[..pairing.turns.partition_point(|t| t.start <= index)];
                if let Some(turn) = earlier.last().filter(|turn| index < turn.end) {
                    (before, rank) = (turn.end, Rank::Displaced);
                }
            }
            place(before, rank, Repaired::Changed(index, build(&draft)?));
        }
        let template = message.draft(&[]);
        for (turn, parts) in moving {
            let moved = build(&Draft { id: id.take(), parts: &parts, ..template })?;
            place(pairing.turns[turn].end, Rank::Result, Repaired::Changed(index, moved));
        }
    }
    for pair in pairing.pairs.iter().filter(|pair| pair.is_unanswered()) {
        let link = &pairing.links[pair.call];
        if !link.is_built_in {
            let error = Body::Result(ToolResult {
                id: repairer.new_id(link).or(link.id),
                name: link.name,
                content: Content::Text(JsonStr::literal(NO_RESULT)),
                is_error: true,
                value: None,
            });
            let added = build(&Draft::new(Role::Tool, &[error.into()]))?;
            place(pairing.turns[pair.turn].end, Rank::Result, Repaired::Added(added));
        }
    }
    Ok((!placed.is_empty() || !changed.is_empty())
        .then(|| merged(messages.len(), &changed, placed)))
}

fn merged<T>(
    count: usize,
    changed: &[usize],
    mut placed: Buffer<((usize, Rank, usize), Repaired<T>)>,
) -> Buffer<Repaired<T>> {
    placed.sort_unstable_by_key(|(order, _)| *order);
    let mut all = Buffer::with_capacity(count + placed.len());
    let (mut placed, mut changed) = (placed.into_iter().peekable(), changed.iter().peekable());
    for index in 0..=count {
        while let Some((_, message)) = placed.next_if(|(order, _)| order.0 == index) {
            all.push(message);
        }
        if index < count && changed.next_if_eq(&&index).is_none() {
            all.push(Repaired::Kept(index));
        }
    }
    all
}

fn is_removed(link: &Link<'_>, pairing: &Pairing<'_>) -> bool {
    link.pair.is_none_or(|pair| link.is_built_in && pairing.pairs[pair].is_unanswered())
}

/// For each pair, a new id if its call repeats an earlier one's. Empty if no id is repeated.
fn new_ids<'a>(pairing: &Pairing<'a>, arena: &'a Arena) -> Buffer<Option<JsonStr<'a>>> {
    if !pairing.pairs.iter().any(|pair| pair.repeats_id) {
        return Buffer::new();
    }
    // Every id in use, and the number that the last call with it got.
    let mut numbers = Table::with_capacity(pairing.pairs.len());
    for id in pairing.links.iter().filter(|link| link.pair.is_some()).filter_map(Link::key) {
        numbers.get_or_insert(id, 0_usize);
    }
    let calls = pairing.pairs.iter().map(|pair| &pairing.links[pair.call]);
    let renamed = calls.map(|call| {
        let old = call.key().filter(|_| !is_removed(call, pairing))?;
        loop {
            let number = numbers.get_or_insert(old, 0);
            *number += 1;
            let (mut digits, number) = (itoa::Buffer::new(), Some(*number).filter(|n| *n > 1)?);
            let (content, ()) = arena
                .alloc_with(|out| out.push_all(&[old, b"_", digits.format(number).as_bytes()]));
            if numbers.get_mut(&content).is_none() {
                return Some(JsonStr { content, ..call.id? });
            }
        }
    });
    renamed.collect()
}

struct Repairer<'a> {
    pairing: &'a Pairing<'a>,
    new_ids: Buffer<Option<JsonStr<'a>>>,
    arena: &'a Arena,
}

type Parts<'a> = Buffer<Part<'a>>;

impl<'a> Repairer<'a> {
    #[inline(always)]
    fn new_id(&self, link: &Link<'_>) -> Option<JsonStr<'a>> {
        *self.new_ids.get(link.pair?)?
    }

    #[inline(always)]
    fn is_changed(&self, link: &Link<'_>) -> bool {
        is_removed(link, self.pairing) || link.is_misplaced || self.new_id(link).is_some()
    }

    /// Split a message's parts into those that stay, and the results that move, grouped by turn.
    fn sorted(
        &self,
        message: View<'a>,
        links: &[Link<'a>],
    ) -> (Parts<'a>, Buffer<(usize, Parts<'a>)>) {
        let (mut kept, mut moving) = (Buffer::new(), Buffer::<(usize, Parts)>::new());
        let (mut links, mut places) = (links.iter().peekable(), Table::with_capacity(0));
        for (position, part) in message.parts().iter().enumerate() {
            match links.next_if(|link| link.position == position) {
                None => kept.push(part),
                Some(link) if is_removed(link, self.pairing) => {}
                Some(link @ Link { is_misplaced: true, pair: Some(pair), .. }) => {
                    let turn = self.pairing.pairs[*pair].turn;
                    let place = *places.get_or_insert(turn, moving.len());
                    if place == moving.len() {
                        moving.push((turn, Buffer::new()));
                    }
                    moving[place].1.push(self.renamed(part, link));
                }
                Some(link) => kept.push(self.renamed(part, link)),
            }
        }
        (kept, moving)
    }

    fn renamed(&self, mut part: Part<'a>, link: &Link<'a>) -> Part<'a> {
        let Some((old, new)) = link.key().zip(self.new_id(link)) else { return part };
        match &mut part.body {
            Body::Call(call) => call.id = Some(new),
            Body::Result(result) => result.id = Some(new),
            Body::Raw { data: Some(Json(data)), .. } => {
                let (before, rest) = data.split_at(old.as_ptr().addr() - data.as_ptr().addr());
                *data = self
                    .arena
                    .alloc_with(|out| out.push_all(&[before, new.content, &rest[old.len()..]]))
                    .0;
            }
            _ => {}
        }
        part
    }
}
