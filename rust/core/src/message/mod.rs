//! The stored format: reading, building, holding and comparing messages.
//!
//! A message is immutable and holds its own JSON in canonical form. It is read in up to three
//! steps, each taken only if the one before gives up. `scan` accepts a message that is already
//! canonical. `json::normalize` rewrites any JSON compactly, for `scan` to try again. `schema`
//! checks the fields one by one, reports errors, and has `draft` write them in order.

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
pub mod scan;
pub(crate) mod schema;
mod spaced;
pub mod usage;
pub mod uuid7;
pub mod views;
pub mod vocabulary;
