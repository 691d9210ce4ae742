//! Messages and `tools` as Hugging Face's chat templates take them.

mod plan;
mod reader;
mod tools;
mod writer;

use super::plan::rules::Rules;
use super::table::Framework;
use crate::declarations::fields::Declaration;

const NAME: &str = "huggingface";

pub const FRAMEWORK: Framework = Framework {
    rules: &Rules {
        declared: Declaration { name: NAME, list_key: "messages", ..Declaration::DEFAULT },
        ..Rules::DEFAULT
    },
    read: reader::read_conversation,
    unsupported: plan::unsupported,
    lay_out: plan::lay_out,
    write_history: writer::write_history,
    write_row: writer::write_row,
    write_tools: tools::write_tools,
    has_strict_tools: false,
};
