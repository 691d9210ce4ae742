//! The code with which a format translates its own extensions and raw blocks for the others.
//!
//! Python counterpart: the `translate_*` methods of `Format` in `formats/interface.py`.

use super::turn::Body;
use crate::formats::common::values::MaybeJson;
use crate::memory::Arena;

/// Takes each part that was found.
pub type Emit<'e, 'a> = &'e mut dyn FnMut(Body<'a>);
/// Gives the parts in one of the format's extensions.
pub type Parts = for<'a> fn(MaybeJson<'a>, &'a Arena, Emit<'_, 'a>);
/// Takes a reply's part, that part's extensions, and the format's extension of the message. Gives
/// the first two, with any signature where the provider that made it looks for it.
pub type Signature =
    for<'a> fn(Body<'a>, MaybeJson<'a>, MaybeJson<'a>, &'a Arena) -> (Body<'a>, MaybeJson<'a>);

pub struct Source {
    pub name: &'static str,
    /// These parts go after the document.
    pub document: Option<Parts>,
    /// These go before the message's calls.
    pub message: Option<Parts>,
    pub raw: Option<Parts>,
    pub signature: Option<Signature>,
}

impl Source {
    pub const fn named(name: &'static str) -> Self {
        Self { name, document: None, message: None, raw: None, signature: None }
    }
}
