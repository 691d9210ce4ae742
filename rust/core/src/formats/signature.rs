//! One pass over a document that notes its keys and types, for the detection rules to look up.
//!
//! Python counterpart: `Signature` in `formats/detection.py`, which explains the scopes.

use std::cell::Cell;

use super::read::nodes::listed;
use crate::declarations::LIST_KEYS;
use crate::json::Type;
use crate::json::tape::Value;

// `number_of` numbers the `KEYS` that rules look up. Any other key gets zero.
include!(concat!(env!("OUT_DIR"), "/keys.rs"));

// Masks of JSON types.
pub const STRING: u8 = 1 << Type::String as u8;
pub const ARRAY: u8 = 1 << Type::Array as u8;
pub const OBJECT: u8 = 1 << Type::Object as u8;
pub const ANY: u8 = u8::MAX;

const MOST_TYPES: usize = 16;

#[derive(Clone, Copy)]
pub enum Scope {
    Document,
    Request,
    Message,
    First,
    Only,
    Part,
}

/// What the values of one scope have.
pub struct Summary<'t> {
    /// The JSON types of the values themselves, and of their members by the key's number.
    values: u8,
    members: [u8; KEYS],
    /// The distinct strings under the key `type`, and their count, which may be more than fit.
    types: [&'t [u8]; MOST_TYPES],
    type_count: usize,
}

static NOTHING: Summary = Summary::EMPTY;

impl<'t> Summary<'t> {
    const EMPTY: Self =
        Self { values: 0, members: [0; KEYS], types: [b""; MOST_TYPES], type_count: 0 };

    /// Note a value, and return its `content` if it has one.
    #[inline(always)]
    fn add(&mut self, value: Value<'t>) -> Option<Value<'t>> {
        self.values |= 1 << value.kind() as u8;
        let mut content = None;
        for (key, member) in value.members() {
            self.members[number_of(key)] |= 1 << member.kind() as u8;
            match (key, member.as_string()) {
                (b"type", Some(name)) => self.add_type(name.content),
                (b"content", None) => content = Some(member),
                _ => {}
            }
        }
        content
    }

    #[inline(always)]
    fn add_type(&mut self, name: &'t [u8]) {
        let is_same = |known: &&[u8]| known.len() == name.len() && known.iter().eq(name);
        if self.types.get(..self.type_count).is_some_and(|known| !known.iter().any(is_same)) {
            self.types[self.type_count.min(MOST_TYPES - 1)] = name;
            self.type_count += 1;
        }
    }

    #[inline(always)]
    pub fn has_value(&self, types: u8) -> bool {
        self.values & types != 0
    }

    #[inline(always)]
    pub fn has_key<const N: usize>(&self, numbers: [usize; N], types: u8) -> bool {
        numbers.into_iter().fold(0, |all, number| all | self.members[number]) & types != 0
    }

    /// Whether any `type` passes. `None` if there were too many to note.
    #[inline(always)]
    pub fn any_type(&self, test: impl Fn(&[u8]) -> bool) -> Option<bool> {
        Some(self.types.get(..self.type_count)?.iter().any(|name| test(name)))
    }
}

pub struct Signature<'t> {
    root: Value<'t>,
    /// The key that holds the messages. A bare list, one message and a reply have none.
    pub list_key: Option<&'static str>,
    pub list: Value<'t>,
    is_request: bool,
    document: Summary<'t>,
    message: Summary<'t>,
    part: Summary<'t>,
    /// One bit for each named condition: whether it was tested, and whether it holds.
    answers: Cell<(u64, u64)>,
}

/// The first of the formats' keys under which an object has an array, unless it is a message.
#[inline]
pub fn list_of(root: Value<'_>) -> Option<(&'static str, Value<'_>)> {
    let list = |key| Some((key, root.member(key).filter(|list| list.kind() == Type::Array)?));
    LIST_KEYS.iter().copied().find_map(list).filter(|_| root.member("role").is_none())
}

impl<'t> Signature<'t> {
    #[inline]
    pub fn of(root: Value<'t>) -> Self {
        let (list_key, list) = list_of(root).unzip();
        let mut signature = Self {
            root,
            list_key,
            list: list.unwrap_or(root),
            is_request: root.kind() == Type::Object && root.member("role").is_none(),
            document: Summary::EMPTY,
            message: Summary::EMPTY,
            part: Summary::EMPTY,
            answers: Cell::default(),
        };
        if list.is_some() {
            signature.document.add(root);
        }
        for message in signature.messages() {
            for part in signature.message.add(message).into_iter().flat_map(Value::items) {
                signature.part.add(part);
            }
        }
        signature
    }

    /// Whether the document is an object that is no message, and has no list of them.
    pub fn is_listless(&self) -> bool {
        self.is_request && self.list_key.is_none()
    }

    fn messages(&self) -> impl Iterator<Item = Value<'t>> + use<'t> {
        listed(self.list).filter(|item| item.kind() == Type::Object)
    }

    /// For `First` and `Only` this is the summary of all the messages.
    #[inline(always)]
    pub fn summary(&self, scope: Scope) -> &Summary<'t> {
        match scope {
            Scope::Request if !self.is_request => &NOTHING,
            Scope::Document if self.root.kind() != Type::Object => &NOTHING,
            Scope::Document | Scope::Request if self.list_key.is_some() => &self.document,
            Scope::Part => &self.part,
            _ => &self.message,
        }
    }

    /// Whether any value in the scope passes.
    #[inline(always)]
    pub fn any(&self, scope: Scope, test: impl Fn(Value<'t>) -> bool) -> bool {
        let mut messages = self.messages();
        match scope {
            Scope::Document => self.root.kind() == Type::Object && test(self.root),
            Scope::Request => self.is_request && test(self.root),
            Scope::Message => messages.any(test),
            Scope::First => messages.next().is_some_and(test),
            Scope::Only => messages.next().filter(|_| messages.next().is_none()).is_some_and(test),
            Scope::Part => {
                messages.filter_map(|it| it.member("content")).flat_map(Value::items).any(test)
            }
        }
    }

    /// Test a named condition only once, since it may take a pass over all the messages.
    #[inline(always)]
    pub fn remembered(&self, number: u32, test: impl FnOnce() -> bool) -> bool {
        let bit = 1 << number;
        if self.answers.get().0 & bit == 0 {
            let answer = u64::from(test()) << number;
            self.answers.update(|(tested, holding)| (tested | bit, holding | answer));
        }
        self.answers.get().1 & bit != 0
    }
}
