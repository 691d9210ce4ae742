//! The caller's options for one write.

use crate::declarations::servers::Server;
use crate::formats::common::values::{MaybeJson, Text};

/// The outcome of reading a `path` part's file: its base64, or why it could not be read.
pub type File<'a> = Result<Text<'a>, &'a str>;

#[allow(clippy::struct_excessive_bools, reason = "they are independent options")]
pub struct Options<'a> {
    pub server: &'static Server,
    /// False for JSON Lines. Those may continue a file, so their first and last turns stay as they
    /// are.
    pub is_request: bool,
    /// True for the body of a request, which goes to the provider and not to a file.
    pub is_sent: bool,
    /// The request parameters: the keys other than the history, such as `model` and `tools`.
    pub parameters: MaybeJson<'a>,
    pub adds_cache_marks: bool,
    pub reports_losses: bool,
    /// The files of `path` parts that the caller has read, sorted by path.
    pub files: &'a [(Text<'a>, File<'a>)],
}
