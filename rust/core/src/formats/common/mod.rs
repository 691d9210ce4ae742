//! Helpers that both the readers and the writers use: lenient access to JSON, and media.

pub(super) mod media;
pub mod values;
pub mod weights;
