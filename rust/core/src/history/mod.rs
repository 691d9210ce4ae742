//! Operations on a whole history: pairing tool calls with results, checking, repair and trimming.
//!
//! Each module has a Python counterpart of the same name in `chatcodec.history`, which defines its
//! behaviour and gives the reasons for its rules.

pub mod built_in;
pub mod fitting;
pub mod pairing;
pub mod problems;
pub mod repairing;
pub mod sending;
pub(crate) mod table;
pub mod tokens;
pub mod tool_counts;
pub mod trimming;
