//! The formats that have code in Rust. `formats/table.toml` lists all the formats.

use super::plan::rules::Rules;
use super::read::conversation::Conversation;
use super::read::nodes::Read;
use super::turns::sources::Source;
use super::write::json_writer::WriteHistory;
use super::{anthropic, bedrock, gemini, langchain, ollama, openai_chat, openai_responses};
use crate::json::tape::Value;

pub struct Provider {
    /// The rules that a plan for this provider follows.
    pub rules: &'static Rules,
    pub(super) read: for<'t> fn(Value<'t>, &mut Conversation<'t>) -> Read<()>,
    pub(super) write_history: WriteHistory,
}

macro_rules! providers {
    ($($provider:ident),*) => {
        [$(Provider {
            rules: &$provider::RULES,
            read: $provider::reader::read_conversation,
            write_history: $provider::writer::write_history,
        }),*]
    };
}

pub static PROVIDERS: [Provider; 6] =
    providers![openai_chat, openai_responses, anthropic, gemini, ollama, bedrock];

/// The formats whose extensions take code to translate for the others.
pub(super) static SOURCES: [Source; 3] =
    [openai_chat::translation::SOURCE, anthropic::translation::SOURCE, langchain::SOURCE];

pub fn provider_named(name: &[u8]) -> Option<&'static Provider> {
    PROVIDERS.iter().find(|provider| provider.rules.declared.name.as_bytes() == name)
}
