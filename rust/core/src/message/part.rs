//! The types of a message's parts, which borrow from stored JSON. Reading a message gives them, and
//! a `Draft` takes them.

use crate::json::normalize::normalize;
use crate::json::text::{JsonStr, unescape};
use crate::json::{Json, Type};
use crate::limits::MAX_FREE_DEPTH;
use crate::memory::{Arena, Buffer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part<'a> {
    pub body: Body<'a>,
    /// An object.
    pub extensions: Option<Json<'a>>,
    /// Members from a later version of the format, each preceded by a comma.
    pub unknown_members: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Body<'a> {
    Text(JsonStr<'a>),
    Thinking(JsonStr<'a>),
    Media(Media<'a>),
    Call(Call<'a>),
    Result(ToolResult<'a>),
    Raw {
        provider: JsonStr<'a>,
        data: Option<Json<'a>>,
    },
    /// A type of a later version. All of its members are in `unknown_members`.
    Unknown(JsonStr<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Media<'a> {
    pub kind: MediaKind,
    pub source: Source,
    /// The base64, URL, path or file id.
    pub value: JsonStr<'a>,
    pub mime_type: Option<JsonStr<'a>>,
    pub filename: Option<JsonStr<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MediaKind {
    Image,
    Audio,
    Video,
    Document,
}

impl MediaKind {
    pub const ALL: [Self; 4] = [Self::Image, Self::Audio, Self::Video, Self::Document];

    pub fn name(self) -> &'static str {
        ["image", "audio", "video", "document"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Data,
    Url,
    Path,
    FileId,
}

impl Source {
    pub const ALL: [Self; 4] = [Self::Data, Self::Url, Self::Path, Self::FileId];

    pub fn key(self) -> &'static str {
        ["data", "url", "path", "file_id"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call<'a> {
    pub id: Option<JsonStr<'a>>,
    pub name: JsonStr<'a>,
    pub arguments: Arguments<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arguments<'a> {
    Object(Json<'a>),
    /// Text that does not parse as a JSON object. `from_text` chooses the variant.
    Invalid(JsonStr<'a>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ToolResult<'a> {
    pub id: Option<JsonStr<'a>>,
    pub name: Option<JsonStr<'a>>,
    pub value: Option<Json<'a>>,
    pub content: Content<'a>,
    pub is_error: bool,
}

/// The content of a tool result. `Content::of` makes it from a list of parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Content<'a> {
    #[default]
    None,
    Text(JsonStr<'a>),
    /// An array of anything but one plain text.
    List(Json<'a>),
}

impl<'a> From<Body<'a>> for Part<'a> {
    #[inline(always)]
    fn from(body: Body<'a>) -> Self {
        Self { body, extensions: None, unknown_members: b"" }
    }
}

impl<'a> Part<'a> {
    /// Whether it has no extensions, and nothing of a later version.
    #[inline(always)]
    pub fn is_bare(&self) -> bool {
        self.extensions.is_none_or(Json::is_blank) && self.unknown_members.is_empty()
    }

    /// What it holds for one format, or under one registered name.
    #[inline]
    pub fn extension(&self, name: &str) -> Option<Json<'a>> {
        self.extensions?.get(name)
    }
}

impl<'a> Arguments<'a> {
    pub const NONE: Self = Self::Object(Json(b"{}"));

    /// Parse the arguments that a model gave as text. Blank text is an empty object.
    pub fn from_text(text: JsonStr<'a>, arena: &'a Arena) -> Self {
        let mut plain = Buffer::with_capacity(text.bytes().len() + 64);
        let (canonical, is_object) = arena.alloc_with(|out| push_object_in(text, &mut plain, out));
        if is_object { Self::Object(Json(canonical)) } else { Self::Invalid(text) }
    }
}

/// Append the JSON object in `text`, or return false if it has none. `plain` is scratch space.
pub(crate) fn push_object_in(text: JsonStr<'_>, plain: &mut Buffer, out: &mut Buffer) -> bool {
    plain.clear();
    if unescape(text.content, plain) {
        *plain = with_surrogates_escaped(plain);
    }
    if plain.iter().all(|byte| b" \t\r\n".contains(byte)) {
        out.extend_from_slice(b"{}");
        return true;
    }
    let start = out.len();
    let is_object = normalize(plain, out).is_ok()
        && Json(&out[start..]).kind() == Type::Object
        && !Json(&out[start..]).nests_deeper_than(MAX_FREE_DEPTH);
    if !is_object {
        out.truncate(start);
    }
    is_object
}

/// UTF-8 cannot hold a lone surrogate, but JSON text can, as an escape.
#[cold]
fn with_surrogates_escaped(mut text: &[u8]) -> Buffer {
    let mut out = Buffer::new();
    loop {
        text = match text {
            // After a backslash it is no valid escape, and must not become one.
            [b'\\', escaped, rest @ ..] => {
                out.extend([b'\\', *escaped]);
                rest
            }
            [0xed, second @ 0xa0..=0xbf, third, rest @ ..] => {
                let unit = 0xd000 | u16::from(second & 0x3f) << 6 | u16::from(third & 0x3f);
                crate::json::simd::scalar::push_unicode_escape(unit, &mut out);
                rest
            }
            [byte, rest @ ..] => {
                out.push(*byte);
                rest
            }
            [] => return out,
        };
    }
}
