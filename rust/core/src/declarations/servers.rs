//! What a particular server requires beyond its format's rules. The format's declaration has
//! each rule's source.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallIds {
    Any,
    /// Exactly nine letters or digits.
    Nine,
    /// Calls and results pair by position.
    None,
}

/// Where thinking goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Thinking {
    AsGiven,
    Field(&'static str),
    OwnParts,
    None,
}

#[allow(clippy::struct_excessive_bools, reason = "each is a rule of its own")]
pub struct Server {
    pub call_ids: CallIds,
    pub thinking: Thinking,
    /// The text of that field in a turn that makes calls and has no thinking.
    pub thinking_placeholder: Option<&'static str>,
    pub has_developer_role: bool,
    pub has_speaker_names: bool,
    pub has_result_names: bool,
    pub has_cache_marks: bool,
    pub lets_user_follow_results: bool,
    pub marks_prefill: bool,
    pub types_answers: bool,
}

impl Server {
    pub const ANY: Self = Self {
        call_ids: CallIds::Any,
        thinking: Thinking::AsGiven,
        thinking_placeholder: None,
        has_developer_role: true,
        has_speaker_names: true,
        has_result_names: true,
        has_cache_marks: true,
        lets_user_follow_results: true,
        marks_prefill: false,
        types_answers: false,
    };
}
