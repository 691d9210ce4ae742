//! Writes a history as a provider's request. This is the entry point for writing.

use super::plan::options::Options;
use super::plan::parameters::Parameters;
use super::plan::report::Report;
use super::plan::steps::make_plan;
use super::table::{Provider, SOURCES};
use super::write::json_writer::JsonWriter;
use super::write::output_buffer::OutputBuffer;
use crate::memory::Arena;
use crate::message::views::View;

impl Provider {
    /// Write a request, or its messages as JSON Lines, to an empty buffer.
    pub fn write<'a>(
        &self,
        messages: &[View<'a>],
        options: &Options<'a>,
        arena: &'a Arena,
        output: &mut OutputBuffer<'a>,
    ) -> Report<'a> {
        let parameters = Parameters::of(self.rules, options, arena);
        let mut plan = make_plan(messages, self.rules, &SOURCES, options, &parameters, arena);
        let updated = parameters.updated_for(&mut plan);
        let mut writer = JsonWriter { output, plan: &plan };
        if options.is_request {
            writer.document(updated, self.write_history);
        } else {
            writer.lines(self.write_history);
        }
        plan.report
    }
}
