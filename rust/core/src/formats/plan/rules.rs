//! What a provider accepts. `plan` fits a history to these rules. `rules.py` explains each.

use crate::formats::common::media::Media;
use crate::formats::common::values::Free;
use crate::formats::turns::turn::{Piece, Role, Turn};
use crate::memory::Arena;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Alternating,
    CallsLast,
    Items,
}

/// The longest id or name, in characters, and what it may have besides ASCII letters and digits.
#[derive(Clone, Copy)]
pub struct Spelling {
    pub longest: usize,
    /// `None` allows anything.
    pub marks: Option<&'static [u8]>,
}

impl Spelling {
    pub const ANY: Self = Self { longest: usize::MAX, marks: None };

    pub const fn name(longest: usize) -> Self {
        Self { longest, marks: Some(b"_-") }
    }
}

#[derive(Clone, Copy)]
pub struct IdRules {
    pub required: bool,
    pub spelling: Spelling,
    pub may_recur: bool,
}

/// Where media stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Turn(Role),
    Result,
}

#[allow(clippy::struct_excessive_bools, reason = "each is a rule of its own")]
pub struct Rules {
    pub name: &'static str,
    pub layout: Layout,
    pub id_rules: IdRules,
    pub tool_names: Option<Spelling>,
    pub speaker_names: Option<Spelling>,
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
    pub accepts_thinking: fn(&Piece<'_>) -> bool,
    pub allows_media: fn(Place, &Piece<'_>, &Media<'_>) -> bool,
    pub stands_among_results: fn(&Piece<'_>) -> bool,
    pub refusal_of: for<'a> fn(&Piece<'a>, &Media<'a>, &'a Arena) -> Option<&'static str>,
    /// Beyond what holds for every provider.
    pub refusal_of_raw: fn(Free<'_>) -> Option<&'static str>,
    pub settle_type: for<'a> fn(&mut Media<'a>, &'a Arena),
    /// The keys of the system prompt and of the list.
    pub history_keys: [&'static str; 2],
}

impl Rules {
    pub const USUAL: Self = Self {
        name: "",
        layout: Layout::Alternating,
        id_rules: IdRules { required: true, spelling: Spelling::ANY, may_recur: false },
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
        accepts_thinking: |thinking| thinking.is_own,
        allows_media: |place, _, _| place == Place::Turn(Role::User),
        stands_among_results: |_| false,
        refusal_of: |_, _, _| None,
        refusal_of_raw: |_| None,
        settle_type: |_, _| {},
        history_keys: ["system", "messages"],
    };
}
