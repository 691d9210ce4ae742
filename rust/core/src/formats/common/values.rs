//! Helpers for canonical JSON and escaped text, which behave like Python's `dict` and `str`.
//!
//! Text stays escaped on its way from input to output. A function that changes a value puts the new
//! bytes in an `Arena`, so that every value remains a borrowed slice.

use crate::error::{Error, Result};
use crate::json::normalize::normalize;
use crate::json::simd::kernels;
use crate::json::text::{has_lone_surrogate, unescape};
use crate::json::{Json, Type, enclose, push_member};
use crate::memory::{Arena, Buffer};

/// The content of a JSON string in canonical form: still escaped, and without the quotes.
pub type Text<'a> = &'a [u8];

/// An optional JSON value of unknown shape, such as an extension.
///
/// No lookup fails: a value that is missing or has the wrong type acts as an empty one. So
/// `value.get("a").get("b").string()` needs no checks in between.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct MaybeJson<'a>(pub Option<Json<'a>>);

impl<'a> From<Json<'a>> for MaybeJson<'a> {
    fn from(json: Json<'a>) -> Self {
        Self(Some(json))
    }
}

impl<'a> MaybeJson<'a> {
    #[inline]
    #[must_use]
    pub fn get(self, key: &str) -> Self {
        Self(self.0.and_then(|json| json.get(key)))
    }

    /// Like `get`, with a fast path for `{"key":{…}}` where the inner object nests no other.
    #[inline]
    #[must_use]
    pub fn get_whole(self, key: &str) -> Self {
        let after =
            self.0.and_then(|json| json.0.strip_prefix(b"{\"")?.strip_prefix(key.as_bytes()));
        match after.and_then(|after| after.strip_prefix(b"\":")) {
            Some(rest @ [b'{', ..]) if memchr::memchr(b'}', rest) == Some(rest.len() - 2) => {
                Json(&rest[..rest.len() - 1]).into()
            }
            _ => self.get(key),
        }
    }

    /// Whether the key is there, even with null.
    #[inline]
    pub fn has(self, key: &str) -> bool {
        self.get(key).0.is_some()
    }

    /// Whether the member exists and Python would find it true.
    #[inline]
    pub fn has_truthy(self, key: &str) -> bool {
        self.get(key).is_truthy()
    }

    #[inline]
    pub fn is_truthy(self) -> bool {
        self.0.is_some_and(|json| {
            !matches!(
                json.0,
                b"null" | b"false" | b"0" | b"0.0" | b"-0.0" | b"\"\"" | b"[]" | b"{}"
            )
        })
    }

    #[inline]
    pub fn is(self, json: &str) -> bool {
        self.0.is_some_and(|own| own.0 == json.as_bytes())
    }

    #[inline]
    pub fn of_type(self, kind: Type) -> Option<Json<'a>> {
        self.0.filter(|json| json.kind() == kind)
    }

    pub fn string(self) -> Option<Text<'a>> {
        self.of_type(Type::String).map(Json::inside)
    }

    /// A member that is a string and not empty.
    pub fn nonempty_string(self, key: &str) -> Option<Text<'a>> {
        self.get(key).string().filter(|text| !text.is_empty())
    }

    /// This, if it is an object and not empty.
    #[inline]
    #[must_use]
    pub fn object(self) -> Self {
        Self(self.of_type(Type::Object).filter(|json| json.0.len() > 2))
    }

    pub fn members(self) -> impl Iterator<Item = (Text<'a>, Json<'a>)> + use<'a> {
        self.of_type(Type::Object).unwrap_or(Json(b"{}")).members()
    }

    pub fn items(self) -> impl Iterator<Item = Json<'a>> + use<'a> {
        self.of_type(Type::Array).unwrap_or(Json(b"[]")).items()
    }

    /// The objects in an array.
    pub fn objects(self) -> impl Iterator<Item = Self> + use<'a> {
        self.items().filter(|item| item.kind() == Type::Object).map(Self::from)
    }

    /// An object without some of its members.
    #[must_use]
    pub fn without(self, keys: &[&str], arena: &'a Arena) -> Self {
        let is_gone = |key: &[u8]| keys.iter().any(|gone| gone.as_bytes() == key);
        if !self.members().any(|(key, _)| is_gone(key)) {
            return self;
        }
        object(self.members().filter(|(key, _)| !is_gone(key)), arena).into()
    }

    /// This object, with the members of `rest` that it lacks added at every depth.
    #[must_use]
    #[inline]
    pub fn merged(self, rest: Self, arena: &'a Arena) -> Self {
        match (self.0, rest.0) {
            (Some(block), Some(rest)) => {
                build_json(arena, |out| push_merged(block, rest, out)).into()
            }
            (one, other) => Self(one.or(other)),
        }
    }

    /// This object with one member set.
    #[must_use]
    pub fn with(self, key: &'a str, value: Json<'a>, arena: &'a Arena) -> Self {
        let key = key.as_bytes();
        let changed = self.members().map(|(own, old)| (own, if own == key { value } else { old }));
        let added = (!self.members().any(|(own, _)| own == key)).then_some((key, value));
        object(changed.chain(added), arena).into()
    }
}

pub fn push_merged(block: Json<'_>, rest: Json<'_>, out: &mut Buffer) {
    let mut others: Buffer<_> =
        rest.members().enumerate().map(|(at, (key, value))| (key, at, Some(value))).collect();
    others.sort_unstable_by_key(|(key, ..)| *key);
    let start = out.len();
    for (key, value) in block.members() {
        let found = others.binary_search_by_key(&key, |(key, ..)| *key);
        match found.ok().and_then(|at| others[at].2.take()) {
            Some(other) if (value.kind(), other.kind()) == (Type::Object, Type::Object) => {
                push_member(key, b"", out);
                push_merged(value, other, out);
            }
            _ => push_member(key, value.0, out),
        }
    }
    others.sort_unstable_by_key(|(_, at, _)| *at);
    for (key, _, value) in others {
        value.inspect(|value| push_member(key, value.0, out));
    }
    enclose(start, *b"{}", out);
}

pub fn build_json(arena: &Arena, write: impl FnOnce(&mut Buffer)) -> Json<'_> {
    Json(arena.alloc_with(write).0)
}

pub fn object<'a, 'm>(
    members: impl Iterator<Item = (Text<'m>, Json<'m>)>,
    arena: &'a Arena,
) -> Json<'a> {
    build_json(arena, |out| {
        members.for_each(|(key, value)| push_member(key, value.0, out));
        enclose(0, *b"{}", out);
    })
}

pub fn joined<'a>(chunks: &[&[u8]], arena: &'a Arena) -> Text<'a> {
    arena.alloc_with(|out| out.push_all(chunks)).0
}

pub fn quoted<'a>(text: Text<'_>, arena: &'a Arena) -> Json<'a> {
    Json(joined(&[b"\"", text, b"\""], arena))
}

/// Escape UTF-8 so that it can be the content of a JSON string.
pub fn escaped<'a>(plain: &[u8], arena: &'a Arena) -> Text<'a> {
    arena.alloc_with(|out| kernels().escape(plain, out)).0
}

/// Undo the escapes. The text must have no lone surrogate.
pub fn unescaped<'a>(text: Text<'a>, arena: &'a Arena) -> &'a str {
    let plain =
        if text.contains(&b'\\') { arena.alloc_with(|out| unescape(text, out)).0 } else { text };
    std::str::from_utf8(plain).unwrap_or_default()
}

/// As Python's `str.isspace` has it.
pub fn is_space(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\x1c'..='\x1f')
}

#[inline]
pub fn is_blank(text: Text<'_>, arena: &Arena) -> bool {
    match text.first() {
        // Beyond ASCII, every space starts with one of four bytes.
        Some(b'!'..=b'[' | b']'..=b'~' | 0xc3..=0xe0 | 0xe4..) => false,
        _ => is_all_space(text, arena),
    }
}

fn is_all_space(text: Text<'_>, arena: &Arena) -> bool {
    let mut rest = text;
    while let [b' ', after @ ..] | [b'\\', b'n' | b't' | b'r', after @ ..] = rest {
        rest = after;
    }
    let first = rest[..rest.len().min(4)].utf8_chunks().next();
    let first = first.and_then(|chunk| chunk.valid().chars().next());
    first.is_none_or(|first| first == '\\' || is_space(first))
        && unescaped(rest, arena).chars().all(is_space)
}

pub fn without_trailing_space<'a>(text: Text<'a>, arena: &'a Arena) -> Text<'a> {
    escaped(unescaped(text, arena).trim_end_matches(is_space).as_bytes(), arena)
}

/// Replace each lone surrogate in escaped text or JSON by U+FFFD.
pub fn without_lone_surrogates<'a>(stored: &'a [u8], arena: &'a Arena) -> &'a [u8] {
    if !has_lone_surrogate(stored) {
        return stored;
    }
    let replace = |out: &mut Buffer| {
        let mut rest = stored;
        while let Some(&first) = rest.first() {
            let (bytes, size) = match first {
                b'\\' if rest.starts_with(b"\\ud") => ("\u{fffd}".as_bytes(), 6),
                b'\\' => (&rest[..2], 2),
                _ => (&rest[..1], 1),
            };
            out.extend_from_slice(bytes);
            rest = &rest[size..];
        }
    };
    arena.alloc_with(replace).0
}

/// Replace each lone surrogate by U+FFFD, and merge any keys that become equal.
pub fn json_without_lone_surrogates<'a>(json: Json<'a>, arena: &'a Arena) -> Json<'a> {
    if has_lone_surrogate(json.0) {
        normalized(without_lone_surrogates(json.0, arena), arena).unwrap_or(json)
    } else {
        json
    }
}

/// The canonical form of `json`, or `None` if it is invalid.
pub fn normalized<'a>(json: &[u8], arena: &'a Arena) -> Option<Json<'a>> {
    let (bytes, outcome) = arena.alloc_with(|out| normalize(json, out));
    outcome.ok().map(|()| Json(bytes))
}

/// The JSON that escaped text holds, or `None` if it holds none. Fails for a lone surrogate.
pub fn json_in_text<'a>(text: Text<'_>, arena: &'a Arena) -> Result<Option<Json<'a>>> {
    let mut plain = Buffer::with_capacity(text.len() + 64);
    if unescape(text, &mut plain) {
        return Err(Error::invalid("expected text, found a lone surrogate"));
    }
    Ok(normalized(&plain, arena))
}
