//! What the code that is generated from the declarations' conditions needs of a JSON value.

use crate::json::tape::Value;
use crate::json::{Json, Type};

/// Keys and strings are in canonical form, in which ASCII letters are never escaped.
pub trait Data<'a>: Copy {
    fn type_of(self) -> Type;
    fn canonical(self) -> &'a [u8];
    fn text(self) -> Option<&'a [u8]>;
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

    fn any_item(self, test: impl Fn(Self) -> bool) -> bool {
        self.items().any(test)
    }

    fn any_member(self, key: impl Fn(&[u8]) -> bool, test: impl Fn(Self) -> bool) -> bool {
        self.members().any(|(name, value)| key(name) && test(value))
    }
}

impl<'a> Data<'a> for Json<'a> {
    fn type_of(self) -> Type {
        self.kind()
    }

    fn canonical(self) -> &'a [u8] {
        self.0
    }

    fn text(self) -> Option<&'a [u8]> {
        self.is_string().then(|| self.string().content)
    }

    fn any_item(self, test: impl Fn(Self) -> bool) -> bool {
        self.is_array() && self.items().any(test)
    }

    fn any_member(self, key: impl Fn(&[u8]) -> bool, test: impl Fn(Self) -> bool) -> bool {
        self.is_object() && self.members().any(|(name, value)| key(name) && test(value))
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
