//! One write: its options, and what it had no place for.

use super::servers::Server;
use crate::formats::common::values::{MaybeJson, Text};

/// What reading a `path` part's file gave: its base64, or the reason of the loss.
pub type File<'a> = Result<Text<'a>, &'a str>;

pub struct Options<'a> {
    pub server: &'static Server,
    /// False for lines, which may continue a file, and so get no opening turn.
    pub is_request: bool,
    /// The keys beside the messages.
    pub parameters: MaybeJson<'a>,
    pub adds_cache_marks: bool,
    pub reports_losses: bool,
    /// By path, in order.
    pub files: &'a [(Text<'a>, File<'a>)],
}
