//! The core of chatcodec, with no Python in it. Each module uses only those before it: [`json`]
//! knows nothing of messages, [`message`] is the stored format, and [`history`] pairs calls.
//!
//! `chatcodec._pure` is the readable twin of this crate.

#[cfg(any(test, feature = "checks"))]
#[allow(clippy::disallowed_types)]
pub mod checks;
pub mod error;
pub mod formats;
pub mod history;
pub mod json;
pub mod limits;
pub mod memory;
pub mod message;
#[cfg(test)]
#[allow(clippy::disallowed_types)]
mod tests;
