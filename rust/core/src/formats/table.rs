//! The formats that have code in Rust. `formats/table.toml` lists all the formats.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::common::values::MaybeJson;
use super::plan::frameworks::Unsupported;
use super::plan::rules::Rules;
use super::plan::state::Plan;
use super::read::conversation::Conversation;
use super::read::nodes::Read;
use super::rows::tools::Tool;
use super::turns::sources::Source;
use super::write::json_writer::{JsonWriter, WriteHistory};
use super::{
    anthropic, bedrock, gemini, huggingface, langchain, ollama, openai_chat, openai_responses,
    sharegpt,
};
use crate::json::Json;
use crate::json::tape::Value;
use crate::memory::Buffer;

pub(super) type ReadConversation = for<'t> fn(Value<'t>, &mut Conversation<'t>) -> Read<()>;

pub struct Provider {
    /// The rules that a plan for this provider follows.
    pub rules: &'static Rules,
    pub(super) read: ReadConversation,
    pub(super) write_history: WriteHistory,
    name_finder: LazyLock<Finder<'static>>,
}

/// A format for training. Unlike a provider's, its writer may decline a history.
pub struct Framework {
    pub rules: &'static Rules,
    pub(super) read: ReadConversation,
    pub(super) unsupported: Unsupported,
    /// The steps of planning that are its own.
    pub(super) lay_out: fn(&mut Plan<'_>) -> Read<()>,
    pub(super) write_history: WriteHistory,
    /// Writes the history with its parameters. It is also given the list's metadata.
    pub(super) write_row: fn(&mut JsonWriter<'_, '_>, MaybeJson<'_>, MaybeJson<'_>) -> Read<()>,
    /// Appends the value of `tools` to an empty buffer.
    pub(super) write_tools: fn(&[Tool<'_>], &mut Buffer) -> Read<()>,
    pub(super) has_strict_tools: bool,
}

/// A format that Rust both reads and writes.
#[derive(Clone, Copy)]
pub enum Format {
    Provider(&'static Provider),
    Framework(&'static Framework),
}

impl Format {
    pub fn named(name: &[u8]) -> Option<Self> {
        let is_named = |it: &&Framework| it.rules.declared.name.as_bytes() == name;
        let framework = || FRAMEWORKS.iter().find(is_named).map(Self::Framework);
        provider_named(name).map(Self::Provider).or_else(framework)
    }

    pub fn rules(self) -> &'static Rules {
        match self {
            Self::Provider(it) => it.rules,
            Self::Framework(it) => it.rules,
        }
    }

    pub fn name(self) -> &'static str {
        self.rules().declared.name
    }

    pub(super) fn reader(self) -> ReadConversation {
        match self {
            Self::Provider(it) => it.read,
            Self::Framework(it) => it.read,
        }
    }
}

impl Provider {
    /// This provider's member of a list's metadata.
    pub fn parameters_in<'a>(&self, metadata: Json<'a>) -> MaybeJson<'a> {
        // Another format's tools may be long, and a search is much quicker than a walk past them.
        let name = self.rules.declared.name;
        let may_have_it = self.name_finder.find(metadata.0).is_some();
        MaybeJson(may_have_it.then_some(metadata)).get_whole(name)
    }
}

macro_rules! providers {
    ($($provider:ident),*) => {
        [$(Provider {
            rules: &$provider::RULES,
            read: $provider::reader::read_conversation,
            write_history: $provider::writer::write_history,
            name_finder: LazyLock::new(|| Finder::new($provider::RULES.declared.name)),
        }),*]
    };
}

pub static PROVIDERS: [Provider; 6] =
    providers![openai_chat, openai_responses, anthropic, gemini, ollama, bedrock];

pub static FRAMEWORKS: [Framework; 2] = [sharegpt::FRAMEWORK, huggingface::FRAMEWORK];

/// The formats whose extensions take code to translate for the others.
pub(super) static SOURCES: [Source; 3] =
    [openai_chat::translation::SOURCE, anthropic::translation::SOURCE, langchain::SOURCE];

pub fn provider_named(name: &[u8]) -> Option<&'static Provider> {
    PROVIDERS.iter().find(|provider| provider.rules.declared.name.as_bytes() == name)
}
