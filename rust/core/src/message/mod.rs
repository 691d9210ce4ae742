//! The stored format: checking, spelling, holding and comparing messages.
//!
//! A message is read in up to three steps, each taken only if the one before gives up:
//! `scan` accepts what is already in the stored spelling, `respell` rewrites any JSON
//! compactly, and `schema` checks the fields one by one and puts them in order.

mod block;
pub mod builder;
mod clock;
pub mod document;
pub mod equality;
mod fields;
pub mod output;
pub(crate) mod parts;
pub mod record;
pub(crate) mod scan;
pub(crate) mod schema;
pub(crate) mod spaced;
pub mod uuid7;
pub mod views;
pub(crate) mod vocabulary;
