//! The code with which a format translates its own extensions and raw blocks for the others.
//!
//! Python counterpart: the `translate_*` methods of `Format` in `formats/interface.py`.

use super::builder::TurnBuilder;
use super::turn::{Body, PartList};
use crate::formats::common::values::MaybeJson;
use crate::memory::Arena;
use crate::message::views::View;

/// Takes each part that was found.
pub type Emit<'e, 'a> = &'e mut dyn FnMut(Body<'a>);
/// Gives the parts in one of the format's extensions.
pub type Parts = for<'a> fn(MaybeJson<'a>, &'a Arena, Emit<'_, 'a>);
/// Takes a reply, its extensions and its parts. Moves the format's own signatures from where
/// gateways put them to where its writer looks.
pub type Adopt = for<'a> fn(&mut TurnBuilder<'_, 'a>, View<'a>, MaybeJson<'a>, &mut PartList);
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
    pub adopt: Option<Adopt>,
}

impl Source {
    pub const fn named(name: &'static str) -> Self {
        Self { name, document: None, message: None, raw: None, signature: None, adopt: None }
    }
}
