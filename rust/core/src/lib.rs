//! The core of chatcodec, with no Python in it. Each module uses only those before it: [`json`]
//! knows nothing of messages, and [`message`] is the stored format.
//!
//! `chatcodec._pure` is the readable twin of this crate.

pub mod chat;
#[cfg(any(test, feature = "checks"))]
pub mod checks;
pub mod error;
pub mod json;
pub mod limits;
pub mod message;
#[cfg(test)]
mod tests;
