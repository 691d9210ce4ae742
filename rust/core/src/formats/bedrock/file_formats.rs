//! Bedrock's names for media types.

use crate::declarations::BEDROCK;
use crate::declarations::fields::MediaTypes;
use crate::formats::common::media::Media;
use crate::formats::common::values::{MaybeJson, Text, quoted};
use crate::formats::turns::turn::TurnPart;
use crate::memory::Arena;
use crate::message::part::MediaKind;

pub fn mime_types(kind: MediaKind) -> MediaTypes {
    match kind {
        MediaKind::Image => BEDROCK.image_types,
        MediaKind::Audio => BEDROCK.audio_types,
        MediaKind::Video => BEDROCK.video_types,
        MediaKind::Document => BEDROCK.document_types,
    }
}

pub fn name_for(kind: MediaKind, mime_type: Text<'_>) -> Option<&'static str> {
    mime_types(kind).iter().find(|[_, known]| known.as_bytes() == mime_type).map(|[name, _]| *name)
}

/// The `format` to send. Text of any other type goes as plain text.
pub fn format_of<'a>(part: &TurnPart<'a>, media: &Media<'a>, arena: &'a Arena) -> MaybeJson<'a> {
    if part.hints.has_truthy("format") {
        return part.hints.get("format");
    }
    let name = name_for(media.kind, media.essence(arena))
        .or_else(|| media.text_of_document(arena).map(|_| "txt"));
    MaybeJson(name.map(|name| quoted(name.as_bytes(), arena)))
}
