//! The rules that describe what a provider accepts. Each provider's folder has its `RULES`.
//!
//! Python counterpart: `formats/providers/shared/rules.py`.

use crate::declarations::fields::Declaration;
use crate::formats::common::media::Media;
use crate::formats::common::values::MaybeJson;
use crate::formats::turns::builder::Adopt;
use crate::formats::turns::turn::{Role, Turn, TurnPart};
use crate::memory::Arena;

/// Where a media part is: in a turn of some role, or in a tool result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MediaPosition {
    Turn(Role),
    Result,
    /// A result that may hold only text.
    TextResult,
}

pub struct Rules {
    /// The rules that are data. The other fields are those that take code.
    pub declared: Declaration,
    pub adopt_signatures: Option<Adopt>,
    /// Whether alternating turns may begin with this one. The flag says whether it has calls.
    pub can_open: fn(&Turn<'_>, bool) -> bool,
    pub accepts_thinking: fn(&TurnPart<'_>) -> bool,
    pub allows_media: fn(MediaPosition, &TurnPart<'_>, &Media<'_>) -> bool,
    /// Whether a part may stand among results though it was not read there.
    pub stands_among_results: fn(&TurnPart<'_>) -> bool,
    /// Why this media cannot be sent, if it cannot. The text goes into the loss report.
    pub unsupported_media: for<'a> fn(&TurnPart<'a>, &Media<'a>, &'a Arena) -> Option<&'static str>,
    /// Why one of the provider's own raw blocks cannot be sent, if it cannot.
    pub unsupported_raw: fn(MaybeJson<'_>) -> Option<&'static str>,
    /// Changes a MIME type that the provider would refuse to one that it accepts.
    pub adjust_mime_type: for<'a> fn(&mut Media<'a>, &'a Arena),
}

impl Rules {
    /// Whether a part of a tool message that is no result stays among the results.
    pub fn keeps_position(&self, part: &TurnPart<'_>) -> bool {
        (self.declared.keeps_order_of_results && part.hints.has_truthy("among_results"))
            || (self.stands_among_results)(part)
    }

    pub const DEFAULT: Self = Self {
        declared: Declaration::DEFAULT,
        can_open: |_, _| true,
        adopt_signatures: None,
        accepts_thinking: |thinking| thinking.is_native,
        allows_media: |position, _, _| position == MediaPosition::Turn(Role::User),
        stands_among_results: |_| false,
        unsupported_media: |_, _, _| None,
        unsupported_raw: |_| None,
        adjust_mime_type: |_, _| {},
    };
}
