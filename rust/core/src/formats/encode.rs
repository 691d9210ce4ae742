//! Writes a history as a request or a row. This is the entry point for writing.

use super::common::values::MaybeJson;
use super::plan::frameworks::prepare;
use super::plan::options::Options;
use super::plan::parameters::Parameters;
use super::plan::report::Report;
use super::plan::steps::make_plan;
use super::read::nodes::Read;
use super::table::{Format, Provider, SOURCES};
use super::write::json_writer::JsonWriter;
use super::write::output_buffer::OutputBuffer;
use crate::memory::Arena;
use crate::message::views::View;

impl Format {
    /// As `Provider::write`. `metadata` is the list's. If it declines, the output is unfinished.
    #[inline]
    pub fn write<'a>(
        self,
        messages: &'a [View<'a>],
        options: &Options<'a>,
        metadata: MaybeJson<'_>,
        arena: &'a Arena,
        output: &mut OutputBuffer<'a>,
    ) -> Read<Report<'a>> {
        let format = match self {
            Self::Provider(provider) => return Ok(provider.write(messages, options, arena, output)),
            Self::Framework(format) => format,
        };
        let mut plan =
            prepare(messages, (format.rules, format.unsupported), &SOURCES, options, arena)?;
        (format.lay_out)(&mut plan)?;
        let mut writer = JsonWriter { output, plan: &plan };
        if options.is_request {
            (format.write_row)(&mut writer, options.parameters, metadata)?;
        } else {
            writer.lines(format.write_history);
        }
        Ok(plan.report)
    }
}

impl Provider {
    /// Write a request, or else its messages as JSON Lines, which needs an empty buffer.
    pub fn write<'a>(
        &self,
        messages: &'a [View<'a>],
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
