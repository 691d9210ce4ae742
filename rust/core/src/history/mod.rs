//! What is done with a whole history. Each module has a twin of its name in `chatcodec.history`,
//! which defines it and gives the reasons for its rules.

pub mod built_in;
pub mod fitting;
pub mod pairing;
pub mod problems;
pub mod repairing;
pub mod sending;
pub(crate) mod table;
pub mod trimming;
