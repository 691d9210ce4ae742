//! One write: its options, and what it had no place for.

use super::rules::Rules;
use super::servers::Server;
use super::values::{Free, Text};
use crate::memory::Buffer;

/// What reading a `path` part's file gave: its base64, or the reason of the loss.
pub type File<'a> = Result<Text<'a>, &'a str>;

pub struct Options<'a> {
    pub rules: &'static Rules,
    pub server: &'static Server,
    /// False for lines, which may continue a file, and so get no opening turn.
    pub is_whole: bool,
    /// The keys beside the messages.
    pub beside: Free<'a>,
    pub adds_cache_marks: bool,
    pub notes_losses: bool,
    /// By path, in order.
    pub files: &'a [(Text<'a>, File<'a>)],
}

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
    pub fn new(options: &Options<'_>) -> Self {
        let Options { rules, notes_losses, .. } = *options;
        Self {
            format: rules.name,
            notes_losses,
            losses: Buffer::new(),
            unread_paths: Buffer::new(),
        }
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
