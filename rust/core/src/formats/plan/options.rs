//! One write: its options, and what it had no place for.

use super::servers::Server;
use crate::formats::common::values::{Free, Text};

/// What reading a `path` part's file gave: its base64, or the reason of the loss.
pub type File<'a> = Result<Text<'a>, &'a str>;

pub struct Options<'a> {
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
