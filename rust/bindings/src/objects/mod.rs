//! The Python objects that Rust allocates itself: messages, and lists of them.
#![allow(unsafe_code)]

pub mod lists;
pub mod message;
pub mod registry;
