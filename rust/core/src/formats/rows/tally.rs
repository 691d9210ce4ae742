//! Counts what happened to the rows of a batch. Python counterpart: `Tally` in
//! `conversion/outputs.py`.

use crate::formats::common::values::{Text, joined};
use crate::formats::plan::report::{Location, Loss};
use crate::history::table::Table;
use crate::json::{enclose, push_member};
use crate::memory::{Arena, Buffer};

/// What happened to one row. It counts only once the row has been written.
pub struct RowTally<'b> {
    arena: &'b Arena,
    pub messages: usize,
    pub is_repaired: bool,
    /// Each loss's reason and path.
    losses: Buffer<(Text<'b>, Text<'b>)>,
    keys_left_out: Buffer<Text<'b>>,
}

impl<'b> RowTally<'b> {
    pub fn new(arena: &'b Arena) -> Self {
        let (losses, keys_left_out) = Default::default();
        Self { arena, messages: 0, is_repaired: false, losses, keys_left_out }
    }

    pub fn clear(&mut self) {
        self.is_repaired = false;
        self.losses.clear();
        self.keys_left_out.clear();
    }

    /// The reason and the path come as fragments of escaped text.
    pub fn lose(&mut self, reason: &[Text<'_>], path: &[Text<'_>]) {
        self.losses.push((joined(reason, self.arena), joined(path, self.arena)));
    }

    pub fn add(&mut self, loss: &Loss<'_>) {
        let reason = loss.reason.map(str::as_bytes);
        match loss.location {
            Location::Path(path) => self.lose(&reason, &[path.as_bytes()]),
            Location::Message(index) => {
                self.lose(&reason, &[b"$[", itoa::Buffer::new().format(index).as_bytes(), b"]"]);
            }
        }
    }

    pub fn leave_out(&mut self, key: Text<'_>) {
        self.keys_left_out.push(self.arena.copy(key));
    }
}

/// Counts of texts, in the order in which they first came.
struct Counter<'b> {
    places: Table<Text<'b>, usize>,
    counts: Buffer<(Text<'b>, usize)>,
}

impl<'b> Counter<'b> {
    fn new() -> Self {
        Self { places: Table::with_capacity(0), counts: Buffer::new() }
    }

    /// Returns whether the text is new.
    fn add(&mut self, text: Text<'b>) -> bool {
        let place = *self.places.get_or_insert(text, self.counts.len());
        if place == self.counts.len() {
            self.counts.push((text, 0));
        }
        self.counts[place].1 += 1;
        self.counts[place].1 == 1
    }

    /// Append an object of the counts, less `listed` each.
    fn push(&self, listed: usize, out: &mut Buffer) {
        let start = out.len();
        for (text, count) in self.counts.iter().filter(|(_, count)| *count > listed) {
            push_member(text, itoa::Buffer::new().format(count - listed).as_bytes(), out);
        }
        enclose(start, *b"{}", out);
    }
}

pub struct Tally<'b> {
    lists_all_losses: bool,
    messages: usize,
    repaired: usize,
    /// The JSON of each loss that is listed, after a comma.
    listed: Buffer,
    reasons: Counter<'b>,
    keys_left_out: Counter<'b>,
}

impl<'b> Tally<'b> {
    /// Unless `lists_all_losses` is set, only the first loss for each reason is listed.
    pub fn new(lists_all_losses: bool) -> Self {
        let (reasons, keys_left_out) = (Counter::new(), Counter::new());
        Self {
            lists_all_losses,
            messages: 0,
            repaired: 0,
            listed: Buffer::new(),
            reasons,
            keys_left_out,
        }
    }

    pub fn add(&mut self, index: usize, row: &RowTally<'b>) {
        self.messages += row.messages;
        self.repaired += usize::from(row.is_repaired);
        for &(reason, path) in &*row.losses {
            if self.lists_all_losses || self.reasons.add(reason) {
                let mut digits = itoa::Buffer::new();
                let index = digits.format(index).as_bytes();
                self.listed.push_all(&[b",[", index, b",\"", reason, b"\",\"", path, b"\"]"]);
            }
        }
        row.keys_left_out.iter().for_each(|key| _ = self.keys_left_out.add(key));
    }

    /// `[messages, repaired, [[row, reason, path], …], {reason: unlisted}, {key: count}]`.
    pub fn into_json(mut self) -> Buffer {
        let mut out = Buffer::from(format!("[{},{},", self.messages, self.repaired).as_bytes());
        enclose(0, *b"[]", &mut self.listed);
        out.push_all(&[&self.listed, b","]);
        self.reasons.push(1, &mut out);
        out.push(b',');
        self.keys_left_out.push(0, &mut out);
        out.push(b']');
        out
    }
}
