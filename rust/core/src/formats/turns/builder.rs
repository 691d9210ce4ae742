//! Adds parts to the turn that is being built. Python counterpart: `formats/shared/turns.py`.

use super::part_pool::Pieces;
use super::turn::{Body, List, Piece};
use crate::formats::common::values::Free;
use crate::memory::Arena;

/// Makes the pieces of one message.
pub struct Maker<'p, 'a> {
    pub pieces: &'p mut Pieces<'a>,
    pub arena: &'a Arena,
    pub format: &'static str,
    pub index: u32,
    pub has_surrogates: bool,
}

impl<'a> Maker<'_, 'a> {
    #[inline(always)]
    pub fn add(&mut self, mut body: Body<'a>, extensions: Free<'a>, list: &mut List) {
        if let Body::Media(media) = &mut body {
            *media = media.unpacked(self.arena);
        }
        let id = self.pieces.add(list, Piece::new(body, self.index));
        if extensions.0.is_some() {
            self.pieces[id] = self.pieces[id].extended(extensions, self.format, self.arena);
        }
    }
}
