//! The limits of the stored format.
//!
//! "Free-form" JSON is any value whose shape the format leaves open, such as metadata or arguments.

pub const MAX_FREE_DEPTH: usize = 256;
/// Free-form JSON sits a few levels down in a message, and a few more in another format's document.
pub const MAX_DEPTH: usize = MAX_FREE_DEPTH + 16;
pub const MAX_DIGITS: usize = 4300;
pub const MAX_MESSAGE_BYTES: usize = 256 * 1024 * 1024;
pub const MAX_COUNT: u64 = i64::MAX as u64;

pub const TOO_DEEP: &str = "JSON nests deeper than 256 levels";
pub const TOO_MANY_DIGITS: &str = "an integer has more than 4300 digits";
pub const TOO_LARGE: &str = "a message is larger than 256 MiB";
