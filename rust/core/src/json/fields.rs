//! Typed access to the members of an object on a tape. Errors carry the member's JSON path.
//!
//! A null member counts as absent. Every accessor but `get` marks the member as consumed, and
//! `rest` gives the others. Python counterpart: `_pure/fields.py`.

use super::tape::{Access, Value};
use super::text::JsonStr;
use super::{Json, Type};
use crate::error::{Error, Kind, Result};
use crate::limits::{MAX_COUNT, MAX_FREE_DEPTH, TOO_DEEP};

impl<'t> Value<'t> {
    #[cold]
    pub fn mismatch(self, wanted: &str) -> Error {
        self.locate(Error::invalid(format!("expected {wanted}, found {}", self.kind().name())))
    }

    /// This value, if it is an object. `wanted` says what it stands for, such as "a message".
    #[inline]
    pub fn object(self, wanted: &str) -> Result<Self> {
        if self.kind() == Type::Object { Ok(self) } else { Err(self.mismatch(wanted)) }
    }

    /// This value as free-form JSON, whose depth has a limit.
    #[inline]
    pub fn free_form(self) -> Result<Json<'t>> {
        if self.nests_deeper_than(MAX_FREE_DEPTH) {
            return Err(self.locate(Error::new(Kind::Limit, TOO_DEEP)));
        }
        Ok(self.json())
    }

    #[inline(always)]
    pub fn get(self, key: &str) -> Option<Self> {
        self.member(key).filter(|value| value.kind() != Type::Null)
    }

    #[inline(always)]
    pub fn take(self, key: &str) -> Option<Self> {
        let value = self.member(key)?;
        value.access().set(Access::Consumed);
        (value.kind() != Type::Null).then_some(value)
    }

    /// The members that have not been consumed.
    pub fn rest(self) -> impl Iterator<Item = (&'t [u8], Self)> + use<'t> {
        self.members().filter(|(_, value)| value.access().get() == Access::Unread)
    }

    #[inline(always)]
    pub fn optional(self, key: &str, kind: Type) -> Result<Option<Self>> {
        match self.take(key) {
            Some(value) if value.kind() != kind => Err(value.mismatch(kind.name())),
            value => Ok(value),
        }
    }

    #[inline(always)]
    pub fn string(self, key: &str) -> Result<Option<JsonStr<'t>>> {
        Ok(self.optional(key, Type::String)?.and_then(Self::as_string))
    }

    #[inline(always)]
    pub fn required_string(self, key: &str) -> Result<JsonStr<'t>> {
        let missing = || Error::invalid("expected a string, found nothing").in_key(key);
        self.string(key)?.ok_or_else(|| self.locate(missing()))
    }

    /// An id. Databases hand out whole numbers, which become their digits.
    #[inline]
    pub fn identifier(self, key: &str) -> Result<Option<JsonStr<'t>>> {
        if let Some(number) = self.take(key).filter(|value| value.kind() == Type::Number)
            && let Json(digits) = number.json()
            && digits.iter().all(|byte| matches!(byte, b'-' | b'0'..=b'9'))
        {
            return Ok(Some(JsonStr { content: digits, ..JsonStr::default() }));
        }
        self.string(key)
    }

    #[inline]
    pub fn flag(self, key: &str) -> Result<bool> {
        Ok(self.optional(key, Type::Boolean)?.is_some_and(|flag| flag.json().0 == b"true"))
    }

    #[inline]
    pub fn count(self, key: &str) -> Result<Option<u64>> {
        let Some(value) = self.take(key) else { return Ok(None) };
        match std::str::from_utf8(value.json().0).ok().and_then(|digits| digits.parse().ok()) {
            count @ Some(..=MAX_COUNT) => Ok(count),
            _ => Err(value.mismatch("a whole number from 0 to 2**63 - 1")),
        }
    }

    /// A member that is any free-form JSON.
    #[inline]
    pub fn any(self, key: &str) -> Result<Option<Json<'t>>> {
        self.take(key).map(Self::free_form).transpose()
    }

    /// A member that is a free-form array or object. An empty one is unset.
    #[inline]
    pub fn collection(self, key: &str, kind: Type) -> Result<Option<Json<'t>>> {
        self.optional(key, kind)?.filter(|value| !value.is_empty()).map(Self::free_form).transpose()
    }
}
