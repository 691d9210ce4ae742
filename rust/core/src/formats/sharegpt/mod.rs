//! ShareGPT data sets, with LLaMA-Factory's function calls and observations.
//!
//! Calls have no ids here: an observation answers by its position.

mod plan;
mod reader;
mod writer;

use super::plan::rules::Rules;
use super::table::Framework;
use crate::declarations::fields::Declaration;

const NAME: &str = "sharegpt";
const LIST: &str = "conversations";

pub const FRAMEWORK: Framework = Framework {
    rules: &Rules {
        declared: Declaration { name: NAME, list_key: LIST, ..Declaration::DEFAULT },
        ..Rules::DEFAULT
    },
    read: reader::read_conversation,
    unsupported: |part| Ok(Some(if part.is_thinking() { "thinking" } else { "media" })),
    lay_out: plan::lay_out,
    write_history: writer::write_history,
    write_row: writer::write_row,
    write_tools: writer::write_tools,
    has_strict_tools: true,
};
