//! A message's role.

use crate::json::simd::StrFlags;
use crate::json::text::JsonStr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    System,
    User,
    Assistant,
    Tool,
    #[default]
    Other,
}

impl Role {
    pub const ALL: [Self; 5] = [Self::System, Self::User, Self::Assistant, Self::Tool, Self::Other];

    /// Known roles match in any case, and have aliases such as `human`.
    #[inline]
    pub fn of(name: &[u8]) -> Self {
        match name {
            b"user" => Self::User,
            b"assistant" => Self::Assistant,
            _ => Self::of_alias(name),
        }
    }

    fn of_alias(name: &[u8]) -> Self {
        let is = |known: &str| name.eq_ignore_ascii_case(known.as_bytes());
        if is("user") || is("human") {
            Self::User
        } else if is("assistant") || is("model") || is("ai") {
            Self::Assistant
        } else if is("tool") {
            Self::Tool
        } else if is("system") {
            Self::System
        } else {
            Self::Other
        }
    }

    /// The name of a known role. Empty for any other.
    #[inline]
    pub fn json_str(self) -> JsonStr<'static> {
        JsonStr { content: self.name().unwrap_or_default().as_bytes(), flags: StrFlags::default() }
    }

    pub fn name(self) -> Option<&'static str> {
        match self {
            Self::System => Some("system"),
            Self::User => Some("user"),
            Self::Assistant => Some("assistant"),
            Self::Tool => Some("tool"),
            Self::Other => None,
        }
    }
}
