//! The report of a write: what the target format could not hold, and the files still to be read.

use crate::formats::common::values::Text;
use crate::memory::Buffer;

#[derive(Clone, Copy)]
pub enum Location {
    Message(u32),
    Path(&'static str),
}

pub struct Loss<'a> {
    /// The reason, as fragments to be concatenated.
    pub reason: [&'a str; 4],
    pub location: Location,
}

pub struct Report<'a> {
    format: &'static str,
    reports_losses: bool,
    /// In the order in which they were met.
    pub losses: Buffer<Loss<'a>>,
    /// The paths that `Options::files` lacks. If there are any, the caller reads them and writes
    /// again.
    pub unread_paths: Buffer<Text<'a>>,
}

impl<'a> Report<'a> {
    pub fn new(format: &'static str, reports_losses: bool) -> Self {
        Self { format, reports_losses, losses: Buffer::new(), unread_paths: Buffer::new() }
    }

    /// Report that the format cannot hold `what`, which is in the message at `index`.
    pub fn lose(&mut self, what: &'a str, index: u32) {
        self.lose_at(what, "", Location::Message(index));
    }

    pub fn lose_at(&mut self, what: &'a str, instead: &'a str, location: Location) {
        self.add([self.format, " has no place for ", what, instead], location);
    }

    pub fn add(&mut self, reason: [&'a str; 4], location: Location) {
        if self.reports_losses {
            self.losses.push(Loss { reason, location });
        }
    }
}
