//! The stored format of chatcodec: checking, spelling, holding and comparing messages.
//!
//! A message is read in up to three steps, each taken only if the one before gives up:
//! [`scan`] accepts what is already in the stored spelling, [`respell`] rewrites any JSON
//! compactly, and [`schema`] checks the fields one by one and puts them in order.
//! `chatcodec._pure` is the readable twin of this crate.

mod block;
pub mod building;
pub mod chat;
#[cfg(any(test, feature = "checks"))]
pub mod checks;
mod clock;
pub mod document;
pub mod equality;
pub mod error;
mod fields;
pub mod json;
mod keys;
pub mod limits;
pub mod number;
pub mod output;
mod parts;
pub mod record;
pub mod respell;
mod scan;
mod schema;
pub mod simd;
#[cfg(test)]
mod tests;
pub mod text;
pub mod uuid7;
pub mod views;
mod vocabulary;
