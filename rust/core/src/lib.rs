//! The core of chatcodec, with no Python in it.
//!
//! Each layer uses only those before it: [`json`] knows nothing of messages, [`declarations`] has
//! the facts about each format, [`message`] is the stored format, [`history`] works on lists of
//! messages, and [`formats`] reads and writes the providers' formats. [`streams`] uses only
//! [`json`], and takes the events of a stream that add text.
//!
//! The Python backend defines the same behaviour readably. Each module names its counterpart there.

#[cfg(any(test, feature = "checks"))]
#[allow(clippy::disallowed_types)]
pub mod checks;
pub mod declarations;
pub mod error;
pub mod formats;
pub mod history;
pub mod json;
pub mod limits;
pub mod memory;
pub mod message;
pub mod streams;
#[cfg(test)]
#[allow(clippy::disallowed_types)]
mod tests;
