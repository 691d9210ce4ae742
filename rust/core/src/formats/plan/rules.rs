//! What a provider accepts. `plan` fits a history to these rules. `rules.py` explains each.

use crate::formats::common::media::Media;
use crate::formats::common::values::MaybeJson;
use crate::formats::turns::turn::{Role, Turn, TurnPart};
use crate::memory::Arena;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Alternating,
    CallsLast,
    Items,
}

/// The longest id or name, in characters, and what it may have besides ASCII letters and digits.
#[derive(Clone, Copy)]
pub struct NameRules {
    pub max_length: usize,
    /// `None` allows anything.
    pub punctuation: Option<&'static [u8]>,
}

impl NameRules {
    pub const ANY: Self = Self { max_length: usize::MAX, punctuation: None };

    pub const fn name(max_length: usize) -> Self {
        Self { max_length, punctuation: Some(b"_-") }
    }
}

#[derive(Clone, Copy)]
pub struct IdRules {
    pub required: bool,
    pub name_rules: NameRules,
    pub may_recur: bool,
}

/// Where media stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MediaPosition {
    Turn(Role),
    Result,
}

#[allow(clippy::struct_excessive_bools, reason = "each is a rule of its own")]
pub struct Rules {
    pub name: &'static str,
    pub layout: Layout,
    pub id_rules: IdRules,
    pub tool_names: Option<NameRules>,
    pub speaker_names: Option<NameRules>,
    pub shares_files_with: Option<&'static str>,
    pub has_raw_blocks: bool,
    pub has_text_arguments: bool,
    pub pairs_by_position: bool,
    pub refuses_empty_replies: bool,
    pub refuses_blank_text: bool,
    pub keeps_thinking_apart: bool,
    pub continues_final_turn: bool,
    pub cache_key: Option<&'static str>,
    /// Given the turn, and whether it has calls.
    pub can_open: fn(&Turn<'_>, bool) -> bool,
    pub accepts_thinking: fn(&TurnPart<'_>) -> bool,
    pub allows_media: fn(MediaPosition, &TurnPart<'_>, &Media<'_>) -> bool,
    pub stands_among_results: fn(&TurnPart<'_>) -> bool,
    pub unsupported_media: for<'a> fn(&TurnPart<'a>, &Media<'a>, &'a Arena) -> Option<&'static str>,
    /// Beyond what holds for every provider.
    pub unsupported_raw: fn(MaybeJson<'_>) -> Option<&'static str>,
    pub adjust_mime_type: for<'a> fn(&mut Media<'a>, &'a Arena),
    /// The keys of the system prompt and of the list.
    pub history_keys: [&'static str; 2],
}

impl Rules {
    pub const DEFAULT: Self = Self {
        name: "",
        layout: Layout::Alternating,
        id_rules: IdRules { required: true, name_rules: NameRules::ANY, may_recur: false },
        tool_names: None,
        speaker_names: None,
        shares_files_with: None,
        has_raw_blocks: true,
        has_text_arguments: false,
        pairs_by_position: false,
        refuses_empty_replies: false,
        refuses_blank_text: false,
        keeps_thinking_apart: false,
        continues_final_turn: false,
        cache_key: None,
        can_open: |_, _| true,
        accepts_thinking: |thinking| thinking.is_native,
        allows_media: |position, _, _| position == MediaPosition::Turn(Role::User),
        stands_among_results: |_| false,
        unsupported_media: |_, _, _| None,
        unsupported_raw: |_| None,
        adjust_mime_type: |_, _| {},
        history_keys: ["system", "messages"],
    };
}
