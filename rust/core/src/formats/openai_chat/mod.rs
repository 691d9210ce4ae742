//! Chat Completions, and the dialects of the servers that imitate it.

pub mod members;
pub(super) mod reader;
pub(super) mod translation;
pub(super) mod writer;

use super::common::media::{Media, PDF};
use super::common::values::Text;
use super::plan::rules::{MediaPosition, Rules};
use super::turns::turn::{Role, TurnPart};
use crate::declarations;
use crate::memory::Arena;
use crate::message::part::{MediaKind, Source};

pub const RULES: Rules = Rules {
    declared: declarations::OPENAI_CHAT,
    accepts_thinking: |thinking| thinking.is_native || thinking.origins().next().is_none(),
    allows_media: |position, part, _| {
        position == MediaPosition::Turn(Role::User)
            || (position == MediaPosition::Turn(Role::Assistant) && part.hints.has("field"))
    },
    unsupported_media,
    ..Rules::DEFAULT
};

fn audio_format(mime_type: Text<'_>) -> Option<&'static str> {
    let mut types = RULES.declared.audio_types.iter();
    types.find(|[_, known]| known.as_bytes() == mime_type).map(|[name, _]| *name)
}

fn unsupported_media<'a>(
    part: &TurnPart<'a>,
    media: &Media<'a>,
    arena: &'a Arena,
) -> Option<&'static str> {
    match (media.kind, media.source) {
        _ if part.hints.0.is_some() => None,
        (MediaKind::Image, Source::FileId) => Some("an image given by file id"),
        (MediaKind::Image, _) => media.unsupported_image(arena),
        (MediaKind::Audio, Source::Data) if audio_format(media.essence(arena)).is_some() => None,
        (MediaKind::Audio, _) => Some("audio that is not WAV or MP3 data"),
        (MediaKind::Video, _) => Some("video"),
        (MediaKind::Document, Source::Url) => Some("a document given by URL"),
        (MediaKind::Document, source) => (source != Source::FileId && media.essence(arena) != PDF)
            .then_some("a document that is not a PDF"),
    }
}
