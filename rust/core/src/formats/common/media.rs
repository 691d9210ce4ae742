//! Media parts: base64, data URLs, and working out a MIME type from bytes or a file name.

use crate::declarations::{BY_SUFFIX, PRIVATE_URLS};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::values::{Text, escaped, is_space, unescaped};
use crate::memory::{Arena, Buffer};
use crate::message::part::{MediaKind, Source};
use crate::message::vocabulary::is_base64;

pub const PDF: Text = b"application/pdf";
const WEB_IMAGES: [Text; 4] = [b"image/jpeg", b"image/png", b"image/gif", b"image/webp"];
const TEXT_TYPES: [Text; 4] =
    [b"application/json", b"application/xml", b"application/yaml", b"application/x-yaml"];
const SIGNATURES: [(usize, &[u8], &str); 17] = [
    (0, b"\x89PNG\r\n\x1a\n", "image/png"),
    (0, b"\xff\xd8\xff", "image/jpeg"),
    (0, b"GIF87a", "image/gif"),
    (0, b"GIF89a", "image/gif"),
    (8, b"WEBP", "image/webp"),
    (4, b"ftypheic", "image/heic"),
    (4, b"ftypavif", "image/avif"),
    (0, b"%PDF-", "application/pdf"),
    (8, b"WAVE", "audio/wav"),
    (0, b"ID3", "audio/mpeg"),
    (0, b"\xff\xfb", "audio/mpeg"),
    (0, b"fLaC", "audio/flac"),
    (0, b"OggS", "audio/ogg"),
    (4, b"ftypM4A", "audio/mp4"),
    (4, b"ftypqt", "video/quicktime"),
    (4, b"ftyp", "video/mp4"),
    (0, b"\x1aE\xdf\xa3", "video/webm"),
];

#[derive(Clone, Copy)]
pub struct Media<'a> {
    pub kind: MediaKind,
    pub source: Source,
    /// The base64, URL, path or file id.
    pub value: Text<'a>,
    pub mime_type: Option<Text<'a>>,
    pub filename: Option<Text<'a>>,
}

impl<'a> Media<'a> {
    pub fn new(kind: MediaKind, source: Source, value: Text<'a>) -> Self {
        Self { kind, source, value, mime_type: None, filename: None }
    }

    pub fn given(&self, source: Source) -> Option<Text<'a>> {
        (self.source == source).then_some(self.value)
    }

    pub fn name(&self) -> Option<Text<'a>> {
        self.filename.filter(|name| !name.is_empty())
    }

    /// If the source is a data URL, the same media with that data as its source.
    #[must_use]
    pub fn unpacked(self, arena: &'a Arena) -> Self {
        let unpack = || {
            let rest = self.given(Source::Url)?.strip_prefix(b"data:")?;
            let (header, data) = rest.split_at(memchr::memchr(b',', rest)?);
            let mime_type = header.strip_suffix(b";base64").filter(|given| !given.is_empty())?;
            let value = standard_base64(&data[1..], arena)?;
            Some(Self {
                source: Source::Data,
                value,
                mime_type: self.mime_type.or(Some(mime_type)),
                ..self
            })
        };
        unpack().unwrap_or(self)
    }

    fn head(&self) -> Buffer {
        let data = self.given(Source::Data).unwrap_or_default();
        from_base64(&data[..data.len().min(32)])
    }

    /// The declared MIME type, or else a guess from the first bytes or the file name.
    pub fn any_type(&self) -> Option<Text<'a>> {
        let by_name = || {
            let link = self
                .given(Source::Url)
                .and_then(|url| url.split(|byte| b"?#".contains(byte)).next());
            let name = self.name().or(self.given(Source::Path)).or(link)?;
            let suffix = &name[name.iter().rposition(|byte| *byte == b'.')? + 1..];
            let found =
                BY_SUFFIX.iter().find(|(known, _)| known.as_bytes().eq_ignore_ascii_case(suffix));
            found.map(|(_, mime_type)| mime_type.as_bytes())
        };
        self.mime_type
            .filter(|given| !given.is_empty())
            .or_else(|| sniff(&self.head()))
            .or_else(by_name)
    }

    /// The MIME type in lower case and without parameters. Empty if it is unknown.
    pub fn essence(&self, arena: &'a Arena) -> Text<'a> {
        let mut essence = self.any_type().unwrap_or_default();
        if !essence
            .iter()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'/' | b'-' | b'.' | b'+'))
        {
            let given = unescaped(essence, arena).split(';').next().unwrap_or_default();
            essence = escaped(given.trim_matches(is_space).to_lowercase().as_bytes(), arena);
        }
        if essence == b"image/jpg" { b"image/jpeg" } else { essence }
    }

    /// The MIME type that the first bytes of an image or PDF show, or else the declared one.
    pub fn true_type(&self, arena: &'a Arena) -> Option<Text<'a>> {
        let (head, is_image) = (self.head(), self.kind == MediaKind::Image);
        // These two-byte signatures are too short to identify any file, but suffice for images.
        let other_image = || match head.get(..2) {
            Some(b"BM") if is_image => Some(&b"image/bmp"[..]),
            Some(b"II" | b"MM") if is_image => Some(&b"image/tiff"[..]),
            _ => None,
        };
        let sniffed = sniff(&head).or_else(other_image);
        let given = self.mime_type.filter(|given| !given.is_empty());
        let declared = || given.map(|given| if is_image { self.essence(arena) } else { given });
        sniffed
            .filter(|sniffed| *sniffed == PDF || sniffed.starts_with(b"image/"))
            .or_else(declared)
    }

    /// The text of a document, if it is inline data of a text type and valid UTF-8.
    pub fn text_of_document(&self, arena: &'a Arena) -> Option<Text<'a>> {
        let data = self.given(Source::Data).filter(|_| self.kind == MediaKind::Document)?;
        let essence = self.essence(arena);
        (essence.is_empty() || essence.starts_with(b"text/") || TEXT_TYPES.contains(&essence))
            .then_some(())?;
        let plain = from_base64(data);
        simdutf8::basic::from_utf8(&plain).ok().map(|_| escaped(&plain, arena))
    }

    /// Why a provider that takes only JPEG, PNG, GIF and WebP would refuse this image, if it would.
    /// A URL is checked only if its type is declared.
    pub fn unsupported_image(&self, arena: &'a Arena) -> Option<&'static str> {
        let is_known = self.source == Source::Data || self.mime_type.is_some();
        (is_known && !WEB_IMAGES.contains(&self.essence(arena)))
            .then_some("an image that is not JPEG, PNG, GIF or WebP")
    }

    pub fn has_non_http_url(&self) -> bool {
        let starts_with = |url: Text, scheme: &[u8]| {
            url.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
        };
        self.given(Source::Url)
            .is_some_and(|url| !starts_with(url, b"http://") && !starts_with(url, b"https://"))
    }

    /// The one provider that can open this URL, if it is private to one, as `s3://` is.
    pub fn owner(&self) -> Option<&'static str> {
        let url = self.given(Source::Url)?;
        PRIVATE_URLS
            .iter()
            .find(|(_, starts)| starts.iter().any(|start| url.starts_with(start.as_bytes())))
            .map(|(owner, _)| *owner)
    }
}

fn sniff(head: &[u8]) -> Option<Text<'static>> {
    let is_there =
        |at: usize, signature| head.get(at..).is_some_and(|rest| rest.starts_with(signature));
    SIGNATURES
        .iter()
        .find(|(at, signature, _)| is_there(*at, signature))
        .map(|(.., name)| name.as_bytes())
}

pub fn suffix_of(mime_type: Text<'_>) -> Option<&'static str> {
    BY_SUFFIX.iter().find(|(_, known)| known.as_bytes() == mime_type).map(|(suffix, _)| *suffix)
}

/// The kind of part for a media type.
pub fn kind_of(mime_type: Text<'_>) -> MediaKind {
    let family = mime_type.split(|byte| *byte == b'/').next().unwrap_or_default();
    let found =
        MediaKind::ALL.into_iter().find(|kind| family.eq_ignore_ascii_case(kind.name().as_bytes()));
    found.unwrap_or(MediaKind::Document)
}

/// The bytes of stored base64.
pub fn from_base64(data: Text<'_>) -> Buffer {
    let mut plain: Buffer = std::iter::repeat_n(0, data.len() / 4 * 3).collect();
    let size = STANDARD.decode_slice(data, &mut plain).unwrap_or_default();
    plain.truncate(size);
    plain
}

/// Convert base64 in either alphabet, padded or not, to the standard padded form.
pub fn standard_base64<'a>(text: Text<'a>, arena: &'a Arena) -> Option<Text<'a>> {
    const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    if is_base64(text) {
        return Some(text);
    }
    let standardize = |out: &mut Buffer| {
        let standard = |byte| match byte {
            b'-' => b'+',
            b'_' => b'/',
            other => other,
        };
        let mut rest = text;
        while let Some(at) = memchr::memchr2(b' ', b'\\', rest) {
            let gap = match rest[at..] {
                [b' ', ..] => 1,
                [_, b'r' | b'n', ..] => 2,
                _ => break,
            };
            out.push_mapped(&rest[..at], standard);
            rest = &rest[at + gap..];
        }
        out.push_mapped(rest, standard);
        out.truncate(out.iter().rposition(|byte| *byte != b'=').map_or(0, |last| last + 1));
        let padding = (4 - out.len() % 4) % 4;
        // The canonical form has zeros in the unused bits of the last digit.
        if let Some(last) = out.last_mut()
            && let Some(value) = DIGITS.iter().position(|digit| digit == last)
        {
            *last = DIGITS[value >> (2 * padding) << (2 * padding)];
        }
        out.extend(std::iter::repeat_n(b'=', padding));
    };
    Some(arena.alloc_with(standardize).0).filter(|data| is_base64(data))
}
