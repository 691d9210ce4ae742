//! The first stage of writing: splits messages into turns, which the next stage can change.
//!
//! A stored message is immutable. A turn is its mutable working copy: a role and a list of parts
//! that borrow their text from the message. `from_messages::turns_of` is the entry point, and
//! `formats::plan` takes its result.

pub(super) mod builder;
pub(super) mod from_messages;
pub(super) mod part_pool;
mod plain_runs;
pub mod sources;
pub mod translation;
pub(super) mod turn;
