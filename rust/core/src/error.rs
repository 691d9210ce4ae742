//! Errors with a reason, a byte offset and a JSON path. Their text never quotes a message.

use crate::memory::{Buffer, out_of_memory};
use std::fmt::Write;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Invalid,
    NotUtf8,
    NotFinite,
    /// More input follows a complete value.
    ExtraInput,
    Limit,
    /// The input may be fine, but is not in the stored format.
    Foreign,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    Index(usize),
    /// A key in canonical form, without the quotes.
    Key(Buffer),
}

/// Boxed, so that a `Result` is no larger than its success.
#[derive(Debug)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    kind: Kind,
    reason: String,
    offset: usize,
    /// Innermost first, because steps are added as the error travels outwards.
    steps: Buffer<Step>,
}

impl Error {
    #[cold]
    pub fn new(kind: Kind, reason: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, reason: reason.into(), offset: 0, steps: Buffer::new() }))
    }

    #[cold]
    pub fn invalid(reason: impl Into<String>) -> Self {
        Self::new(Kind::Invalid, reason)
    }

    #[cold]
    pub fn foreign(what: &str) -> Self {
        Self::new(Kind::Foreign, format!("expected the chatcodec format, found {what}"))
    }

    #[must_use]
    pub fn of_kind(mut self, kind: Kind) -> Self {
        self.0.kind = kind;
        self
    }

    #[must_use]
    pub fn at(mut self, offset: usize) -> Self {
        self.0.offset = offset;
        self
    }

    #[must_use]
    #[cold]
    pub fn in_key(mut self, key: impl AsRef<[u8]>) -> Self {
        self.0.steps.push(Step::Key(key.as_ref().into()));
        self
    }

    #[must_use]
    #[cold]
    pub fn in_item(mut self, index: usize) -> Self {
        self.0.steps.push(Step::Index(index));
        self
    }

    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    pub fn reason(&self) -> &str {
        &self.0.reason
    }

    pub fn offset(&self) -> usize {
        self.0.offset
    }

    /// The steps from the outside in.
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.0.steps.iter().rev()
    }

    /// The JSON path, such as `$[3].content[0].text`.
    pub fn path(&self) -> String {
        let mut path = String::from("$");
        // A key may be of any size. No step takes more than this, however it is escaped.
        let most = |step: &Step| if let Step::Key(key) = step { 6 * key.len() + 4 } else { 22 };
        path.try_reserve(self.steps().map(most).sum()).unwrap_or_else(|_| out_of_memory());
        for step in self.steps() {
            // Writing to a `String` cannot fail.
            let _ = match step {
                Step::Index(index) => write!(path, "[{index}]"),
                Step::Key(key) if is_identifier(key) => write!(path, ".{}", key.escape_ascii()),
                Step::Key(key) => write!(path, "[\"{}\"]", String::from_utf8_lossy(key)),
            };
        }
        path
    }
}

fn is_identifier(key: &[u8]) -> bool {
    key.first().is_some_and(|first| !first.is_ascii_digit())
        && key.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
}
