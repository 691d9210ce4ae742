//! The stored format: checking, spelling, holding and comparing messages.
//!
//! A message is read in up to three steps, each taken only if the one before gives up:
//! `scan` accepts what is already in the stored spelling, `normalize` rewrites any JSON
//! compactly, and `schema` checks the fields one by one, on a tape, for `builder` to put in order.

mod block;
pub mod builder;
mod clock;
pub mod document;
pub mod draft;
pub mod equality;
pub mod index;
pub mod layout;
pub mod output;
pub mod packer;
pub mod part;
pub mod parts;
pub mod record;
pub mod ref_count;
pub mod role;
pub(crate) mod scan;
pub(crate) mod schema;
mod spaced;
pub mod usage;
pub mod uuid7;
pub mod views;
pub mod vocabulary;
