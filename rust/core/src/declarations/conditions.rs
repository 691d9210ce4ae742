//! What the code that is generated from the declarations' conditions needs of a JSON value.

use crate::json::tape::Value;
use crate::json::{Json, Type};

/// Keys and strings are in canonical form, in which ASCII letters are never escaped.
pub trait Data<'a>: Copy {
    fn type_of(self) -> Type;
    fn canonical(self) -> &'a [u8];
    fn text(self) -> Option<&'a [u8]>;
    fn under(self, key: &str) -> Option<Self>;
    fn any_item(self, test: impl Fn(Self) -> bool) -> bool;
    fn any_member(self, key: impl Fn(&[u8]) -> bool, test: impl Fn(Self) -> bool) -> bool;

    fn is_string(self) -> bool {
        self.type_of() == Type::String
    }

    fn is_array(self) -> bool {
        self.type_of() == Type::Array
    }

    fn is_object(self) -> bool {
        self.type_of() == Type::Object
    }

    fn is_true(self) -> bool {
        self.type_of() == Type::Boolean && self.canonical() == b"true"
    }

    /// Whether Python would find it true.
    fn is_truthy(self) -> bool {
        match self.type_of() {
            Type::Array => self.any_item(|_| true),
            Type::Object => self.any_member(|_| true, |_| true),
            _ => {
                !matches!(self.canonical(), b"null" | b"false" | b"0" | b"0.0" | b"-0.0" | b"\"\"")
            }
        }
    }
}

impl<'a> Data<'a> for Value<'a> {
    fn type_of(self) -> Type {
        self.kind()
    }

    fn canonical(self) -> &'a [u8] {
        self.json().0
    }

    fn text(self) -> Option<&'a [u8]> {
        self.as_string().map(|text| text.content)
    }

    fn under(self, key: &str) -> Option<Self> {
        self.member(key)
    }

    fn any_item(self, test: impl Fn(Self) -> bool) -> bool {
        self.items().any(test)
    }

    fn any_member(self, key: impl Fn(&[u8]) -> bool, test: impl Fn(Self) -> bool) -> bool {
        self.members().any(|(name, value)| key(name) && test(value))
    }
}

/// Stored JSON with its `type` found once, since look-ups scan and most conditions start there.
#[derive(Clone, Copy)]
pub struct Typed<'a> {
    json: Json<'a>,
    type_member: Option<Json<'a>>,
}

impl<'a> Typed<'a> {
    pub fn of(json: Json<'a>) -> Self {
        Self { json, type_member: json.get("type") }
    }
}

impl<'a> Data<'a> for Typed<'a> {
    fn type_of(self) -> Type {
        self.json.kind()
    }

    fn canonical(self) -> &'a [u8] {
        self.json.0
    }

    fn text(self) -> Option<&'a [u8]> {
        self.is_string().then(|| self.json.inside())
    }

    #[inline(always)]
    fn under(self, key: &str) -> Option<Self> {
        if key == "type" { self.type_member } else { self.json.get(key) }.map(Self::of)
    }

    fn any_item(self, test: impl Fn(Self) -> bool) -> bool {
        self.is_array() && self.json.items().map(Self::of).any(test)
    }

    fn any_member(self, key: impl Fn(&[u8]) -> bool, test: impl Fn(Self) -> bool) -> bool {
        self.is_object() && self.json.members().any(|(name, it)| key(name) && test(Self::of(it)))
    }
}

/// In the pattern, `*` is any text and `#` is a digit.
#[inline]
pub fn matches_glob(pattern: &[u8], word: &[u8]) -> bool {
    let fits = |pattern: &[u8], word: &[u8]| {
        let fits = |(wanted, byte): (&u8, &u8)| {
            if *wanted == b'#' { byte.is_ascii_digit() } else { wanted == byte }
        };
        pattern.len() == word.len() && pattern.iter().zip(word).all(fits)
    };
    let Some(star) = pattern.iter().position(|byte| *byte == b'*') else {
        return fits(pattern, word);
    };
    let Some((start, rest)) = word.split_at_checked(star) else { return false };
    let ending = &pattern[star + 1..];
    fits(&pattern[..star], start)
        && if ending.contains(&b'*') {
            (0..=rest.len()).any(|at| matches_glob(ending, &rest[at..]))
        } else {
            fits(ending, &rest[rest.len().saturating_sub(ending.len())..])
        }
}
