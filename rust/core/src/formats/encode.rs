//! Writes a history as a provider's request. This is the entry point for writing.

use super::plan::options::Options;
use super::plan::parameters::Parameters;
use super::plan::report::Report;
use super::plan::rules::Rules;
use super::plan::steps::make_plan;
use super::write::json_writer::{JsonWriter, WriteHistory};
use super::write::output_buffer::OutputBuffer;
use super::{anthropic, bedrock, gemini, ollama, openai_chat, openai_responses};
use crate::memory::Arena;
use crate::message::views::View;

/// A format that can be written: the rules that the plan follows, and the writer of that plan.
pub struct Provider {
    pub rules: &'static Rules,
    write_history: WriteHistory,
}

macro_rules! providers {
    ($($provider:ident),*) => {
        [$(Provider {
            rules: &$provider::RULES,
            write_history: $provider::writer::write_history,
        }),*]
    };
}

pub static PROVIDERS: [Provider; 6] =
    providers![openai_chat, openai_responses, anthropic, gemini, ollama, bedrock];

pub fn provider_named(name: &[u8]) -> Option<&'static Provider> {
    PROVIDERS.iter().find(|provider| provider.rules.name.as_bytes() == name)
}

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
        let mut plan = make_plan(messages, self.rules, options, &parameters, arena);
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

#[cfg(test)]
mod tests {
    use crate::formats::common::provider_names::PROVIDER_NAMES;

    #[test]
    fn every_provider_is_among_the_names() {
        assert_eq!(super::PROVIDERS.each_ref().map(|provider| provider.rules.name), PROVIDER_NAMES);
    }
}
