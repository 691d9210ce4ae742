//! Google's `generateContent`, on the Gemini API and on Vertex AI.

pub(super) mod reader;
pub(super) mod writer;

use super::common::media::{Media, PDF, kind_of};
use super::plan::rules::{IdRules, Place, Rules, Spelling};
use super::turns::turn::{Piece, Role};
use crate::memory::Arena;
use crate::message::part::{MediaKind, Source};

pub const RULES: Rules = Rules {
    name: "gemini",
    id_rules: IdRules { required: false, ..Rules::USUAL.id_rules },
    tool_names: Some(Spelling { longest: 128, marks: Some(b"_.:-") }),
    pairs_by_position: true,
    can_open: |turn, has_calls| turn.role == Role::User || (turn.form.says("opens") && !has_calls),
    allows_media,
    stands_among_results: |piece| piece.form.says("among_results"),
    refusal_of,
    settle_type,
    history_keys: ["systemInstruction", "contents"],
    ..Rules::USUAL
};

fn allows_media(place: Place, piece: &Piece<'_>, media: &Media<'_>) -> bool {
    piece.is_own
        || match place {
            Place::Result => {
                matches!(media.kind, MediaKind::Image | MediaKind::Document)
                    && media.source == Source::Data
            }
            Place::Turn(role) => matches!(role, Role::User | Role::Assistant),
        }
}

fn refusal_of<'a>(piece: &Piece<'a>, media: &Media<'a>, arena: &'a Arena) -> Option<&'static str> {
    match media.source {
        Source::FileId => Some("media given by file id"),
        _ if piece.is_own => None,
        Source::Url => (media.is_off_the_web() && media.owner() != Some("gemini"))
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
fn settle_type<'a>(media: &mut Media<'a>, arena: &'a Arena) {
    if !media.essence(arena).starts_with(b"text/") && media.text_of_document(arena).is_some() {
        media.mime_type = Some(b"text/plain");
    }
}
