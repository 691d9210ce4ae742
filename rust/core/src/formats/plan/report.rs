//! The report of a write: what the target format could not hold, and the files still to be read.

use crate::formats::common::values::Text;
use crate::memory::Buffer;

#[derive(Clone, Copy)]
pub enum Place {
    Message(u32),
    Path(&'static str),
}

pub struct Loss<'a> {
    /// The reason, in pieces.
    pub words: [&'a str; 4],
    pub place: Place,
}

pub struct Report<'a> {
    format: &'static str,
    notes_losses: bool,
    /// In the order in which they were met.
    pub losses: Buffer<Loss<'a>>,
    /// The paths that `files` lacks. With any, the caller reads those and writes again.
    pub unread_paths: Buffer<Text<'a>>,
}

impl<'a> Report<'a> {
    pub fn new(format: &'static str, notes_losses: bool) -> Self {
        Self { format, notes_losses, losses: Buffer::new(), unread_paths: Buffer::new() }
    }

    /// Note that the format has no place for `what`, in the message at `index`.
    pub fn lose(&mut self, what: &'a str, index: u32) {
        self.lose_at(what, "", Place::Message(index));
    }

    pub fn lose_at(&mut self, what: &'a str, instead: &'a str, place: Place) {
        self.note([self.format, " has no place for ", what, instead], place);
    }

    pub fn note(&mut self, words: [&'a str; 4], place: Place) {
        if self.notes_losses {
            self.losses.push(Loss { words, place });
        }
    }
}
