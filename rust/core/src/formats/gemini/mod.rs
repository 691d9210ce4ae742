//! Google's `generateContent`, on the Gemini API and on Vertex AI.

mod gateways;
pub(super) mod reader;
pub(super) mod writer;

use super::common::media::{Media, PDF, kind_of};
use super::plan::rules::{MediaPosition, Rules};
use super::turns::turn::{Role, TurnPart};
use crate::declarations;
use crate::memory::Arena;
use crate::message::part::{MediaKind, Source};

pub const RULES: Rules = Rules {
    declared: declarations::GEMINI,
    adopt_signatures: Some(gateways::adopt_signatures),
    can_open: |turn, has_calls| {
        turn.role == Role::User || (turn.hints.has_truthy("opens") && !has_calls)
    },
    allows_media,
    unsupported_media,
    adjust_mime_type,
    ..Rules::DEFAULT
};

fn allows_media(position: MediaPosition, part: &TurnPart<'_>, media: &Media<'_>) -> bool {
    part.is_native
        || match position {
            MediaPosition::Result => {
                matches!(media.kind, MediaKind::Image | MediaKind::Document)
                    && media.source == Source::Data
            }
            MediaPosition::TextResult => false,
            MediaPosition::Turn(role) => matches!(role, Role::User | Role::Assistant),
        }
}

fn unsupported_media<'a>(
    part: &TurnPart<'a>,
    media: &Media<'a>,
    arena: &'a Arena,
) -> Option<&'static str> {
    match media.source {
        Source::FileId => Some("media given by file id"),
        _ if part.is_native => None,
        Source::Url => (media.has_non_http_url() && media.owner() != Some("gemini"))
            .then_some("a URL that is not on the web"),
        _ if media.any_type().is_none() => Some("media of unknown type"),
        _ => {
            let essence = media.essence(arena);
            let is_other = media.kind == MediaKind::Document
                && essence != PDF
                && kind_of(essence) == MediaKind::Document;
            (is_other && !essence.starts_with(b"text/"))
                .then_some("a document that is neither a PDF nor text")
        }
    }
}

/// Vertex AI refuses JSON, XML and the like under their own types.
fn adjust_mime_type<'a>(media: &mut Media<'a>, arena: &'a Arena) {
    if !media.essence(arena).starts_with(b"text/") && media.text_of_document(arena).is_some() {
        media.mime_type = Some(b"text/plain");
    }
}
