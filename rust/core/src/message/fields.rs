//! Typed access to the members of one object, with errors that name the member.
//! Twin: `_pure/fields.py`.

use std::borrow::Cow;

use crate::error::{Error, Kind, Result};
use crate::json::{Json, Type, push_member};
use crate::limits::{MAX_COUNT, MAX_FREE_DEPTH, TOO_DEEP};
use crate::message::vocabulary::is_among;

pub fn mismatch(wanted: &str, value: Json<'_>) -> Error {
    Error::invalid(format!("expected {wanted}, found {}", value.kind().name()))
}

pub fn check_depth(value: Json<'_>) -> Result<Json<'_>> {
    if value.nests_deeper_than(MAX_FREE_DEPTH) {
        return Err(Error::new(Kind::Limit, TOO_DEEP));
    }
    Ok(value)
}

/// Append `,"key":value` if there is a value.
pub fn push_set(key: &str, value: Option<Json<'_>>, out: &mut Vec<u8>) {
    if let Some(value) = value {
        push_member(key, value.0, out);
    }
}

/// An object being checked. Null and absent are the same.
pub struct Fields<'a>(Vec<(&'a [u8], Json<'a>)>);

impl<'a> Fields<'a> {
    pub fn new(value: Json<'a>, wanted: &str) -> Result<Self> {
        if value.kind() != Type::Object {
            return Err(mismatch(wanted, value));
        }
        Ok(Self(value.members().collect()))
    }

    pub fn get(&self, key: &str) -> Option<Json<'a>> {
        let (_, value) = self.0.iter().find(|(name, _)| *name == key.as_bytes())?;
        (value.kind() != Type::Null).then_some(*value)
    }

    pub fn optional(&self, key: &str, kind: Type) -> Result<Option<Json<'a>>> {
        match self.get(key) {
            Some(value) if value.kind() != kind => Err(mismatch(kind.name(), value).in_key(key)),
            value => Ok(value),
        }
    }

    pub fn string(&self, key: &str) -> Result<Option<Json<'a>>> {
        self.optional(key, Type::String)
    }

    pub fn required_string(&self, key: &str) -> Result<Json<'a>> {
        self.string(key)?
            .ok_or_else(|| Error::invalid("expected a string, found nothing").in_key(key))
    }

    /// An id, with its quotes. Databases hand out whole numbers, which become their digits.
    pub fn identifier(&self) -> Result<Option<Cow<'a, [u8]>>> {
        match self.get("id") {
            Some(Json(digits)) if digits.iter().all(|byte| matches!(byte, b'-' | b'0'..=b'9')) => {
                Ok(Some([b"\"", digits, b"\""].concat().into()))
            }
            _ => Ok(self.string("id")?.map(|id| id.0.into())),
        }
    }

    pub fn flag(&self, key: &str) -> Result<Option<Json<'a>>> {
        Ok(self.optional(key, Type::Boolean)?.filter(|flag| flag.0 == b"true"))
    }

    pub fn count(&self, key: &str) -> Result<Option<u64>> {
        let Some(value) = self.get(key) else { return Ok(None) };
        let count = std::str::from_utf8(value.0).ok().and_then(|digits| digits.parse().ok());
        match count {
            Some(..=MAX_COUNT) => Ok(count),
            _ => Err(mismatch("a whole number from 0 to 2**63 - 1", value).in_key(key)),
        }
    }

    pub fn free(&self, key: &str) -> Result<Option<Json<'a>>> {
        self.get(key).map(check_depth).transpose().map_err(|error| error.in_key(key))
    }

    /// A free array or object. An empty one is unset.
    pub fn collection(&self, key: &str, kind: Type) -> Result<Option<Json<'a>>> {
        match self.optional(key, kind)? {
            Some(value) if !value.inside().is_empty() => self.free(key),
            _ => Ok(None),
        }
    }

    /// The members that a later version wrote, each led by a comma, if nothing marks them as
    /// another format's.
    pub fn unknown(&self, known: &[&[&str]], foreign: &[&str], ours: bool) -> Result<Vec<u8>> {
        let mut members = Vec::new();
        for &(key, value) in &self.0 {
            if known.iter().any(|keys| is_among(key, keys)) {
                continue;
            }
            if is_among(key, foreign) {
                return Err(Error::foreign("a key of another format").in_key(key));
            }
            if !ours {
                return Err(Error::foreign("an unknown key on a message with no id").in_key(key));
            }
            push_member(
                key,
                check_depth(value).map_err(|error| error.in_key(key))?.0,
                &mut members,
            );
        }
        Ok(members)
    }
}
