//! The six providers' formats. Each module has a twin of the same name in `formats/providers/`,
//! which defines it: both give the same bytes, and the same losses in the same order.

mod anthropic;
mod bedrock;
mod detection;
mod gemini;
mod ollama;
mod openai_chat;
mod openai_responses;
pub mod reading;
pub mod shared;

use crate::memory::Arena;
use crate::message::views::View;
use shared::output::{Options, Report};
use shared::pen::Pen;
use shared::plan::make_plan;
use shared::rules::Rules;
use shared::sheet::Sheet;
use shared::surroundings::Surroundings;

pub const PROVIDERS: [&Rules; 6] = [
    &openai_chat::RULES,
    &openai_responses::RULES,
    &anthropic::RULES,
    &gemini::RULES,
    &ollama::RULES,
    &bedrock::RULES,
];

pub fn provider_named(name: &[u8]) -> Option<&'static Rules> {
    PROVIDERS.into_iter().find(|rules| rules.name.as_bytes() == name)
}

/// Write a request, or its lines, on an empty sheet.
pub fn write<'a>(
    messages: &[View<'a>],
    options: &Options<'a>,
    arena: &'a Arena,
    sheet: &mut Sheet<'a>,
) -> Report<'a> {
    let around = Surroundings::of(options, arena);
    let mut plan = make_plan(messages, options, &around, arena);
    let beside = around.following(&mut plan);
    let mut pen = Pen { sheet, plan: &plan };
    if options.is_whole {
        pen.document(beside);
    } else {
        pen.lines();
    }
    plan.report
}
