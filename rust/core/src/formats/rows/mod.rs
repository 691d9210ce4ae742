//! Converts a batch of a data set's rows, from bytes to bytes or to Arrow's columns.
//!
//! `split` finds the rows, and `batch::convert` is the entry point for converting them. It reports
//! no errors: a row that is invalid or rare is left out, and Python converts that row alone.
//! Python counterpart: `conversion/`.

pub mod arrays;
pub mod batch;
mod other_columns;
pub mod outputs;
pub mod split;
pub mod tables;
mod tally;
pub(super) mod tools;
