//! Adds parts to the turn that is being built. Python counterpart: `formats/shared/turns.py`.

use super::part_pool::PartPool;
use super::sources::Source;
use super::turn::{Body, PartList, TurnPart};
use crate::formats::common::values::MaybeJson;
use crate::memory::Arena;
use crate::message::views::View;

/// Takes a reply, its extensions and its parts. Moves the format's own signatures from where
/// gateways put them to where its writer looks.
pub type Adopt = for<'a> fn(&mut TurnBuilder<'_, 'a>, View<'a>, MaybeJson<'a>, &mut PartList);

/// Adds the parts of one message to the pool, for the target `format`.
pub struct TurnBuilder<'p, 'a> {
    pub parts: &'p mut PartPool<'a>,
    pub arena: &'a Arena,
    pub format: &'static str,
    pub sources: &'static [Source],
    pub adopt: Option<Adopt>,
    pub index: u32,
    pub has_surrogates: bool,
}

impl<'a> TurnBuilder<'_, 'a> {
    #[inline(always)]
    pub fn add(&mut self, mut body: Body<'a>, extensions: MaybeJson<'a>, list: &mut PartList) {
        if let Body::Media(media) = &mut body {
            *media = media.unpacked(self.arena);
        }
        let id = self.parts.add(list, TurnPart::new(body, self.index));
        if extensions.0.is_some() {
            self.parts[id] = self.parts[id].extended(extensions, self.format, self.arena);
        }
    }
}
