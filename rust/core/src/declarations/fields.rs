//! The types of the declared facts. `declarations/fields.py` explains each, and has the defaults.

use super::conditions::Typed;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// The system prompt is separate, and user and assistant turns alternate.
    Alternating,
    /// One list of messages, in which results directly follow the message with their calls.
    CallsLast,
    /// One list of items, in which each call and result is an item of its own.
    Items,
}

/// What a name or id may look like. Its length is in characters.
#[derive(Clone, Copy)]
pub struct NameRules {
    pub max_length: usize,
    /// The characters allowed besides ASCII letters and digits. `None` allows any character.
    pub punctuation: Option<&'static [u8]>,
    pub starts_with_letter: bool,
}

#[derive(Clone, Copy)]
pub struct Cache {
    pub key: &'static str,
    /// The JSON of a new mark. Without it, marks are kept but never added or translated.
    pub new_mark: Option<&'static str>,
    /// Whether a mark is a block of its own, after the one that it marks.
    pub is_block: bool,
}

/// How a function's definition is written, and which schemas the provider takes as they are.
pub struct ToolForm {
    /// The value of `type`. Empty if there is no such key.
    pub kind: &'static str,
    /// Not empty if all functions are listed in one definition, under this key.
    pub group_key: &'static str,
    pub function_path: &'static [&'static str],
    pub schema_path: &'static [&'static str],
    pub states_strict: bool,
    pub refused_at_top: &'static [&'static str],
    pub argument_names: Option<NameRules>,
    pub needs_members: bool,
}

impl ToolForm {
    pub const DEFAULT: Self = Self {
        kind: "",
        group_key: "",
        function_path: &[],
        schema_path: &["parameters"],
        states_strict: false,
        refused_at_top: &[],
        argument_names: None,
        needs_members: false,
    };
}

/// Pairs of a format's own name for a type of media, and the MIME type.
pub type MediaTypes = &'static [&'static [&'static str; 2]];

#[allow(clippy::struct_excessive_bools, reason = "each is a rule of its own")]
pub struct Declaration {
    pub name: &'static str,
    pub list_key: &'static str,
    /// Empty if the system prompt is one of the messages.
    pub system_key: &'static str,
    pub tools_path: &'static [&'static str],
    pub tools: ToolForm,
    /// The path of a list of the tools' names that the model may choose from.
    pub allowed_names: &'static [&'static str],
    /// How the ids start that the provider gives its items.
    pub item_ids: &'static [&'static str],
    pub layout: Layout,
    pub ids: NameRules,
    pub requires_ids: bool,
    pub ids_may_recur: bool,
    /// `None` allows any name.
    pub tool_names: Option<NameRules>,
    /// `None` if a message cannot name its speaker.
    pub speaker_names: Option<NameRules>,
    pub cache: Option<Cache>,
    pub shares_files_with: &'static [&'static str],
    pub image_types: MediaTypes,
    pub audio_types: MediaTypes,
    pub video_types: MediaTypes,
    pub document_types: MediaTypes,
    pub has_raw_blocks: bool,
    pub has_text_arguments: bool,
    pub pairs_by_position: bool,
    pub keeps_order_of_results: bool,
    pub refuses_empty_replies: bool,
    pub refuses_blank_text: bool,
    pub keeps_thinking_apart: bool,
    pub continues_final_turn: bool,
    pub has_text_errors: bool,
    pub keeps_documents_apart: bool,
    pub refuses_empty_keys: bool,
    pub needs_tool_definitions: bool,
}

impl Declaration {
    /// The request's keys for the system prompt and for the list of messages.
    pub fn history_keys(&self) -> [&'static str; 2] {
        [self.system_key, self.list_key]
    }

    pub const DEFAULT: Self = Self {
        name: "",
        list_key: "",
        system_key: "",
        tools_path: &["tools"],
        tools: ToolForm::DEFAULT,
        allowed_names: &[],
        item_ids: &[],
        layout: Layout::Items,
        ids: NameRules { max_length: usize::MAX, punctuation: None, starts_with_letter: false },
        requires_ids: true,
        ids_may_recur: true,
        tool_names: None,
        speaker_names: None,
        cache: None,
        shares_files_with: &[],
        image_types: &[],
        audio_types: &[],
        video_types: &[],
        document_types: &[],
        has_raw_blocks: true,
        has_text_arguments: false,
        pairs_by_position: false,
        keeps_order_of_results: false,
        refuses_empty_replies: false,
        refuses_blank_text: false,
        keeps_thinking_apart: false,
        continues_final_turn: false,
        has_text_errors: false,
        keeps_documents_apart: false,
        refuses_empty_keys: false,
        needs_tool_definitions: false,
    };
}

/// A raw block that is a call or a result of one of the provider's own tools.
pub struct BuiltInShape {
    /// It is told by this test, or else by being an object under one of the keys of `within`.
    pub when: fn(Typed<'_>) -> bool,
    pub within: &'static [&'static str],
    pub is_call: bool,
    pub id_key: &'static str,
    pub family: Option<&'static str>,
    pub is_run_by_server: bool,
}
