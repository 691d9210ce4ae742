//! The rules that describe what a provider accepts. Each provider's folder has its `RULES`.
//!
//! Python counterpart: `formats/providers/shared/rules.py`.

use crate::formats::common::media::Media;
use crate::formats::common::values::MaybeJson;
use crate::formats::turns::turn::{Role, Turn, TurnPart};
use crate::memory::Arena;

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
}

impl NameRules {
    pub const ANY: Self = Self { max_length: usize::MAX, punctuation: None };

    pub const fn name(max_length: usize) -> Self {
        Self { max_length, punctuation: Some(b"_-") }
    }
}

#[derive(Clone, Copy)]
pub struct IdRules {
    /// Whether every call and result must have an id.
    pub required: bool,
    pub name_rules: NameRules,
    /// Whether a later turn may use an id again.
    pub may_recur: bool,
}

/// Where a media part is: in a turn of some role, or in a tool result.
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
    /// `None` allows any name.
    pub tool_names: Option<NameRules>,
    /// `None` if a message cannot name its speaker.
    pub speaker_names: Option<NameRules>,
    /// Another format whose file ids are valid here.
    pub shares_files_with: Option<&'static str>,
    pub has_raw_blocks: bool,
    /// Whether a call's arguments are a string, which need not be valid JSON.
    pub has_text_arguments: bool,
    /// Whether results may be matched by position, and so must be in their calls' order.
    pub pairs_by_position: bool,
    pub refuses_empty_replies: bool,
    pub refuses_blank_text: bool,
    /// Whether two adjacent replies that both have thinking stay two turns.
    pub keeps_thinking_apart: bool,
    /// Whether the model continues a final assistant turn. That turn must then end in neither white
    /// space nor thinking.
    pub continues_final_turn: bool,
    /// The key of a cache mark, if the format has them.
    pub cache_key: Option<&'static str>,
    /// Whether alternating turns may begin with this one. The flag says whether it has calls.
    pub can_open: fn(&Turn<'_>, bool) -> bool,
    pub accepts_thinking: fn(&TurnPart<'_>) -> bool,
    pub allows_media: fn(MediaPosition, &TurnPart<'_>, &Media<'_>) -> bool,
    /// Whether a part of a tool message that is no result keeps its position among the results.
    pub stands_among_results: fn(&TurnPart<'_>) -> bool,
    /// Why this media cannot be sent, if it cannot. The text goes into the loss report.
    pub unsupported_media: for<'a> fn(&TurnPart<'a>, &Media<'a>, &'a Arena) -> Option<&'static str>,
    /// Why one of the provider's own raw blocks cannot be sent, if it cannot.
    pub unsupported_raw: fn(MaybeJson<'_>) -> Option<&'static str>,
    /// Changes a MIME type that the provider would refuse to one that it accepts.
    pub adjust_mime_type: for<'a> fn(&mut Media<'a>, &'a Arena),
    /// The request's keys for the system prompt and for the list of messages.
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
