//! What a particular server requires beyond its format's rules. `formats/servers.py` has the
//! sources.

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

pub const ANY: Server = Server {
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
const UNCACHED: Server = Server { has_cache_marks: false, ..ANY };
const REASONING: Thinking = Thinking::Field("reasoning");
const REASONING_CONTENT: Thinking = Thinking::Field("reasoning_content");

pub fn server_named(name: &[u8]) -> Option<&'static Server> {
    Some(match name {
        b"openai" => &Server { thinking: Thinking::None, has_result_names: false, ..UNCACHED },
        b"mistral" => &Server {
            call_ids: CallIds::Nine,
            lets_user_follow_results: false,
            marks_prefill: true,
            thinking: Thinking::OwnParts,
            has_developer_role: false,
            has_speaker_names: false,
            ..UNCACHED
        },
        b"groq" => &Server { thinking: REASONING, has_result_names: false, ..UNCACHED },
        b"cerebras" => &Server { thinking: REASONING, ..UNCACHED },
        b"deepseek" => &Server {
            thinking: REASONING_CONTENT,
            thinking_placeholder: Some(""),
            has_developer_role: false,
            ..ANY
        },
        b"moonshot" => &Server {
            thinking: REASONING_CONTENT,
            thinking_placeholder: Some("(no reasoning)"),
            ..ANY
        },
        b"llama.cpp" => &Server { types_answers: true, ..ANY },
        b"vertex" => &Server { call_ids: CallIds::None, ..ANY },
        b"llama" => &Server { lets_user_follow_results: false, ..UNCACHED },
        _ => return None,
    })
}
