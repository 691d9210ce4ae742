//! Anthropic's Messages API.

mod declined;
mod gateways;
pub(super) mod reader;
pub(super) mod translation;
pub(super) mod writer;

use super::common::media::{Media, PDF};
use super::plan::rules::{MediaPosition, Rules};
use super::turns::turn::{Role, TurnPart};
use crate::declarations;
use crate::memory::Arena;
use crate::message::part::{MediaKind, Source};

pub const RULES: Rules = Rules {
    declared: declarations::ANTHROPIC,
    adopt_signatures: Some(gateways::adopt_signatures),
    accepts_thinking: |thinking| {
        thinking.extra.has_truthy("signature") || thinking.extra.has_truthy("data")
    },
    allows_media: |position, _, _| {
        matches!(position, MediaPosition::Turn(Role::User) | MediaPosition::Result)
    },
    unsupported_media,
    ..Rules::DEFAULT
};

fn unsupported_media<'a>(
    _: &TurnPart<'a>,
    media: &Media<'a>,
    arena: &'a Arena,
) -> Option<&'static str> {
    match media.kind {
        MediaKind::Audio | MediaKind::Video => Some(media.kind.name()),
        _ if media.has_non_http_url() => Some("a URL that is not on the web"),
        MediaKind::Image => media.unsupported_image(arena),
        MediaKind::Document => {
            let fits = media.source != Source::Data
                || media.essence(arena) == PDF
                || media.text_of_document(arena).is_some();
            (!fits).then_some("a document that is neither a PDF nor text")
        }
    }
}
