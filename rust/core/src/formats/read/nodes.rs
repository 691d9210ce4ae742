//! Typed access to a provider's JSON, which tracks the members that a reader has consumed.
//!
//! A reader takes the members that it understands. The others are the object's "rest", which is
//! kept in an extension so that nothing is lost. A member of the wrong type declines the document.
//! Python counterpart: `formats/shared/nodes.py`, which also explains the errors.

use crate::error::Error;
use crate::formats::common::values::{MaybeJson, Text, build_json};
use crate::formats::signature::list_of;
use crate::json::keys::bit_of;
use crate::json::tape::{Access, Value};
use crate::json::text::JsonStr;
use crate::json::{Json, Type, enclose, push_member};
use crate::memory::{Arena, Buffer};

const MAX_COUNT: u64 = 1 << 60;

/// The document is left to the Python reader, which says what is wrong with it.
#[derive(Debug)]
pub struct Declined;

pub type Read<T> = Result<T, Declined>;

impl From<Error> for Declined {
    fn from(_: Error) -> Self {
        Self
    }
}

#[inline(always)]
pub fn require(holds: bool) -> Read<()> {
    if holds { Ok(()) } else { Err(Declined) }
}

/// Maps the variants of a key to one of them, such as `inline_data` to `inlineData`.
pub type NormalizeKey = fn(Text<'_>) -> Text<'_>;

/// A JSON object that is being read. A null member counts as absent.
#[derive(Clone, Copy)]
pub struct Node<'t> {
    value: Value<'t>,
    /// One hashed bit for each key, so that most absent keys need no search. Zero if it is empty.
    keys: u64,
    normalize_key: Option<NormalizeKey>,
}

impl<'t> Node<'t> {
    #[inline(always)]
    pub fn of(value: Value<'t>) -> Read<Self> {
        require(value.kind() == Type::Object)?;
        let keys = value.members().fold(0, |keys, (key, _)| keys | bit_of(key));
        Ok(Self { value, keys, normalize_key: None })
    }

    /// A node that looks its keys up in normalized form and skips nulls, as do the nodes inside it.
    #[inline]
    pub fn with_normalized_keys(value: Value<'t>, normalize_key: NormalizeKey) -> Read<Self> {
        require(value.kind() == Type::Object)?;
        let mut node = Self { value, keys: 0, normalize_key: Some(normalize_key) };
        for (key, _) in value.members().filter(|(_, value)| value.kind() != Type::Null) {
            let normal = normalize_key(key);
            let is_given_twice =
                || value.members().any(|(other, it)| other == normal && it.kind() != Type::Null);
            require(normal.len() == key.len() || !is_given_twice())?;
            node.keys |= bit_of(normal);
        }
        Ok(node)
    }

    /// The node for an object that this one holds.
    #[inline(always)]
    pub fn inner(self, value: Value<'t>) -> Read<Self> {
        self.normalize_key.map_or_else(
            || Self::of(value),
            |normalize_key| Self::with_normalized_keys(value, normalize_key),
        )
    }

    /// An empty node, to use in place of an absent object.
    #[inline(always)]
    #[must_use]
    pub fn emptied(self) -> Self {
        Self { keys: 0, ..self }
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.keys == 0
    }

    #[inline(always)]
    pub fn arena(self) -> &'t Arena {
        self.value.arena()
    }

    #[inline(always)]
    pub fn members(self) -> impl Iterator<Item = (Text<'t>, Value<'t>)> + use<'t> {
        let mut members = self.value.members();
        std::iter::from_fn(
            #[inline(always)]
            move || match self.normalize_key {
                _ if self.is_empty() => None,
                None => members.next(),
                Some(normalize_key) => {
                    let (key, value) = members.find(|(_, value)| value.kind() != Type::Null)?;
                    Some((normalize_key(key), value))
                }
            },
        )
    }

    #[inline(always)]
    pub fn nests_deeper_than(self, limit: usize) -> bool {
        self.value.nests_deeper_than(limit)
    }

    /// The whole object, including the members that were consumed.
    pub fn json(self) -> Json<'t> {
        if self.normalize_key.is_none() && !self.is_empty() {
            return self.value.json();
        }
        build_json(self.arena(), |out| {
            self.members().for_each(|(key, value)| push_value(key, value, out));
            enclose(0, *b"{}", out);
        })
    }

    /// The whole objects as an array.
    pub fn array(mut nodes: impl Iterator<Item = Read<Self>>, arena: &'t Arena) -> Read<Json<'t>> {
        let (array, outcome) = arena.alloc_with(|out| {
            nodes.try_for_each(|node| node.map(|node| out.push_all(&[b",", node.json().0])))?;
            enclose(0, *b"[]", out);
            Ok(())
        });
        outcome.map(|()| Json(array))
    }

    /// A member, even a null one.
    #[inline(always)]
    pub fn member(self, key: &str) -> Option<Value<'t>> {
        if self.keys & bit_of(key.as_bytes()) == 0 {
            return None;
        }
        match self.value.member(key) {
            Some(value) if value.kind() != Type::Null => Some(value),
            _ if self.normalize_key.is_some() => self.normalized_member(key),
            other => other,
        }
    }

    #[inline(never)]
    fn normalized_member(self, key: &str) -> Option<Value<'t>> {
        self.members().find(|(normal, _)| *normal == key.as_bytes()).map(|(_, value)| value)
    }

    /// Whether the key is there, even with null.
    #[inline(always)]
    pub fn has_key(self, key: &str) -> bool {
        self.member(key).is_some()
    }

    pub fn has_any_key(self, keys: &[&str]) -> bool {
        keys.iter().any(|key| self.has_key(key))
    }

    pub fn has_only_keys(self, keys: &[&str]) -> bool {
        self.members().all(|(key, _)| keys.iter().any(|known| known.as_bytes() == key))
    }

    #[inline(always)]
    pub fn get(self, key: &str) -> Option<Value<'t>> {
        self.member(key).filter(|value| value.kind() != Type::Null)
    }

    #[inline(always)]
    pub fn has(self, key: &str) -> bool {
        self.get(key).is_some()
    }

    #[inline(always)]
    pub fn has_type(self, key: &str, kind: Type) -> bool {
        self.member(key).is_some_and(|value| value.kind() == kind)
    }

    /// Whether the member is truthy.
    #[inline(always)]
    pub fn has_truthy(self, key: &str) -> bool {
        self.member(key).is_some_and(is_truthy)
    }

    /// A string member, without consuming it.
    #[inline(always)]
    pub fn text(self, key: &str) -> Option<Text<'t>> {
        self.member(key)?.as_string().map(JsonStr::bytes)
    }

    #[inline(always)]
    pub fn is(self, key: &str, word: &str) -> bool {
        self.text(key) == Some(word.as_bytes())
    }

    /// Consume a member of any type.
    #[inline(always)]
    pub fn take(self, key: &str) -> Option<Value<'t>> {
        let value = self.member(key)?;
        value.access().set(Access::Consumed);
        (value.kind() != Type::Null).then_some(value)
    }

    #[inline]
    pub fn take_json(self, key: &str) -> Option<Json<'t>> {
        self.take(key).map(Value::json)
    }

    #[inline(always)]
    pub fn optional(self, key: &str, kind: Type) -> Read<Option<Value<'t>>> {
        let value = self.take(key);
        require(value.is_none_or(|value| value.kind() == kind)).map(|()| value)
    }

    #[inline(always)]
    pub fn string(self, key: &str) -> Read<Option<JsonStr<'t>>> {
        self.take(key).map(|value| value.as_string().ok_or(Declined)).transpose()
    }

    /// Consume a string member. An empty string counts as absent.
    #[inline(always)]
    pub fn nonempty_string(self, key: &str) -> Read<Option<JsonStr<'t>>> {
        Ok(self.string(key)?.filter(|word| !word.bytes().is_empty()))
    }

    #[inline(always)]
    pub fn required(self, key: &str) -> Read<JsonStr<'t>> {
        self.string(key)?.ok_or(Declined)
    }

    /// Consume an id, which may be a whole number. An empty id counts as absent.
    #[inline(always)]
    pub fn identifier(self, key: &str) -> Read<Option<JsonStr<'t>>> {
        let id = self.take(key).map(|id| as_identifier(id).ok_or(Declined)).transpose()?;
        Ok(id.filter(|id| !id.bytes().is_empty()))
    }

    /// A number of tokens, or 0.
    #[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it is checked")]
    pub fn count(self, key: &str) -> Read<u64> {
        let Some(value) = self.optional(key, Type::Number)? else { return Ok(0) };
        let whole = as_number::<f64>(value).filter(|count| *count >= 0.0 && count.fract() == 0.0);
        let count = as_number(value).or(whole.map(|count| count as u64));
        count.filter(|count| *count <= MAX_COUNT).ok_or(Declined)
    }

    /// Consume a nested object, which is empty if absent. Its rest becomes part of this node's
    /// rest.
    #[inline(always)]
    pub fn child(self, key: &str) -> Read<Self> {
        let Some(value) = self.take(key) else { return Ok(self.emptied()) };
        value.access().set(Access::Entered);
        self.inner(value)
    }

    #[inline]
    pub fn required_child(self, key: &str) -> Read<Self> {
        require(self.has(key)).and_then(|()| self.child(key))
    }

    /// The objects in an array, of which there are none if it is absent.
    #[inline]
    pub fn items(self, key: &str) -> Read<impl Iterator<Item = Read<Self>> + use<'t>> {
        Ok(items_of(self.optional(key, Type::Array)?).map(move |item| self.inner(item)))
    }

    #[inline(always)]
    pub fn has_rest(self) -> bool {
        !self.is_empty() && has_rest(self.value)
    }

    /// Append the members that were not consumed and are not blank, nested as they were.
    pub fn push_rest(self, out: &mut Buffer) {
        for (key, value) in self.members() {
            if value.access().get() == Access::Unread && !is_blank(value) {
                push_value(key, value, out);
            }
        }
        for (key, value) in self.members() {
            if value.access().get() == Access::Entered && has_rest(value) {
                push_member(key, b"", out);
                let start = out.len();
                Self { value, ..self }.push_rest(out);
                enclose(start, *b"{}", out);
            }
        }
    }
}

#[inline]
fn has_rest(object: Value<'_>) -> bool {
    object.members().any(|(_, value)| match value.access().get() {
        Access::Unread => !is_blank(value),
        Access::Consumed => false,
        Access::Entered => has_rest(value),
    })
}

/// Append `,"key":value`.
#[inline]
pub fn push_value(key: impl AsRef<[u8]>, value: Value<'_>, out: &mut Buffer) {
    push_member(key, b"", out);
    value.write(out);
}

#[inline]
pub fn is_truthy(value: Value<'_>) -> bool {
    match value.kind() {
        Type::Array | Type::Object => !value.is_empty(),
        _ => MaybeJson::from(value.json()).is_truthy(),
    }
}

/// Whether a value is null, false or empty. Zero is not blank.
#[inline]
fn is_blank(value: Value<'_>) -> bool {
    value.kind() != Type::Number && !is_truthy(value)
}

pub fn as_number<T: std::str::FromStr>(value: Value<'_>) -> Option<T> {
    (value.kind() == Type::Number).then_some(())?;
    std::str::from_utf8(value.json().0).ok()?.parse().ok()
}

/// A string, or the digits of a whole number.
#[inline(always)]
pub fn as_identifier(value: Value<'_>) -> Option<JsonStr<'_>> {
    value.as_string().or_else(|| {
        let digits = (value.kind() == Type::Number).then(|| value.json().0)?;
        JsonStr::plain(digits).filter(|_| !digits.iter().any(|byte| b".e".contains(byte)))
    })
}

/// The items of what may be an array.
#[inline(always)]
pub fn items_of(value: Option<Value<'_>>) -> impl Iterator<Item = Value<'_>> {
    let mut items = value.map(Value::items);
    std::iter::from_fn(move || items.as_mut()?.next())
}

/// The objects in a value, if it is an array. Anything else is skipped, and never declined.
#[inline]
pub fn objects_in(value: Option<Value<'_>>) -> impl Iterator<Item = Node<'_>> {
    items_of(value).filter_map(|item| Node::of(item).ok())
}

/// An array's items, or else the value itself.
#[inline(always)]
pub fn listed(value: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    let (mut items, mut lone) = (value.items(), (value.kind() != Type::Array).then_some(value));
    std::iter::from_fn(move || items.next().or_else(|| lone.take()))
}

/// Split a document into its messages, for `listed`, and the request object around them, if any.
/// The document may be a bare list, one message, or a request with its list under `key`.
pub fn split_envelope<'t>(value: Value<'t>, key: &str) -> Read<(Value<'t>, Option<Node<'t>>)> {
    if value.kind() == Type::Array {
        return Ok((value, None));
    }
    let outer = Node::of(value)?;
    let Some(list) = outer.member(key) else { return Ok((value, None)) };
    require(list.kind() == Type::Array).map(|()| (list, Some(outer)))
}

/// As `split_envelope`, for a format that reads only a bare list, or a row with its list under `key`.
pub fn split_row<'t>(value: Value<'t>, key: &str) -> Read<(Value<'t>, Option<Node<'t>>)> {
    let (list, row) = split_envelope(value, key)?;
    // With another list or a role, Python decides where the conversation is.
    let is_own = row.is_none() || list_of(value).is_some_and(|(found, _)| found == key);
    require(list.kind() == Type::Array && is_own).map(|()| (list, row))
}
