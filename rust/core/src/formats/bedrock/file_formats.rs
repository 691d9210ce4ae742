//! Bedrock's names for media types.

use crate::formats::common::media::Media;
use crate::formats::common::values::{MaybeJson, Text, quoted};
use crate::formats::turns::turn::TurnPart;
use crate::memory::Arena;
use crate::message::part::MediaKind;

/// Of two names for one type, the first is written.
pub fn mime_types(kind: MediaKind) -> &'static [(&'static str, &'static str)] {
    match kind {
        MediaKind::Image => &[
            ("png", "image/png"),
            ("jpeg", "image/jpeg"),
            ("gif", "image/gif"),
            ("webp", "image/webp"),
        ],
        MediaKind::Document => &[
            ("pdf", "application/pdf"),
            ("csv", "text/csv"),
            ("doc", "application/msword"),
            ("docx", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"),
            ("xls", "application/vnd.ms-excel"),
            ("xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
            ("html", "text/html"),
            ("txt", "text/plain"),
            ("md", "text/markdown"),
        ],
        MediaKind::Video => &[
            ("mkv", "video/x-matroska"),
            ("mov", "video/quicktime"),
            ("mp4", "video/mp4"),
            ("webm", "video/webm"),
            ("flv", "video/x-flv"),
            ("mpeg", "video/mpeg"),
            ("mpg", "video/mpeg"),
            ("wmv", "video/x-ms-wmv"),
            ("three_gp", "video/3gpp"),
        ],
        MediaKind::Audio => &[
            ("mp3", "audio/mpeg"),
            ("mpeg", "audio/mpeg"),
            ("mpga", "audio/mpeg"),
            ("mp4", "audio/mp4"),
            ("m4a", "audio/mp4"),
            ("mka", "audio/x-matroska"),
            ("mkv", "audio/x-matroska"),
            ("wav", "audio/wav"),
            ("opus", "audio/opus"),
            ("aac", "audio/aac"),
            ("x-aac", "audio/x-aac"),
            ("flac", "audio/flac"),
            ("ogg", "audio/ogg"),
            ("pcm", "audio/pcm"),
            ("webm", "audio/webm"),
        ],
    }
}

pub fn name_for(kind: MediaKind, mime_type: Text<'_>) -> Option<&'static str> {
    let wanted: Text = match mime_type {
        b"audio/mp3" => b"audio/mpeg",
        b"audio/x-wav" | b"audio/wave" => b"audio/wav",
        other => other,
    };
    mime_types(kind).iter().find(|(_, known)| known.as_bytes() == wanted).map(|(name, _)| *name)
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
