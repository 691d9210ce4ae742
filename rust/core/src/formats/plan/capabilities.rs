//! What a provider can hold of a history. The rest is left out and reported.

use super::report::Place;
use super::state::Plan;
use crate::formats::common::media::Media;
use crate::formats::turns::turn::{Body, List, Piece, PieceId, Role};
use crate::json::Type;
use crate::message::part::Source;

impl<'a> Plan<'a> {
    /// The pieces that fit in a turn of this role.
    #[inline]
    pub(super) fn fitted(&mut self, mut list: List, role: Role) -> List {
        if self.pieces.plain_text(list).is_some_and(|text| !text.is_empty()) {
            return list;
        }
        let mut kept = List::EMPTY;
        while let Some(id) = self.pieces.shift(&mut list) {
            if self.fits(id, role) {
                self.pieces.append(&mut kept, id);
            }
        }
        kept
    }

    fn fits(&mut self, id: PieceId, role: Role) -> bool {
        let piece = &self.pieces[id];
        if let Body::Media(media) = piece.body {
            return self.fit_media(id, media);
        }
        let misfit = self.misfit(piece, role);
        // Empty thinking says nothing, so leaving it out is no loss.
        if matches!(piece.body, Body::Thinking([])) && piece.extensions.0.is_none() {
            return misfit.is_none();
        }
        let unfinished =
            || piece.form.says("incomplete").then_some("a block that its reply left unfinished");
        if let Some(lost) = misfit.or_else(unfinished) {
            self.report.lose(lost, piece.index);
            return false;
        }
        match piece.body {
            // An empty text may be there only for another provider, as to hold a signature.
            Body::Text([]) => return piece.is_own || piece.origins().next().is_none(),
            Body::Result(mut answer) => {
                answer.content = self.fitted(answer.content, role);
                self.pieces[id].body = Body::Result(answer);
            }
            _ => {}
        }
        true
    }

    fn misfit(&self, piece: &Piece<'a>, role: Role) -> Option<&'static str> {
        match piece.body {
            Body::Raw { provider, data } => {
                let is_ours = provider == self.rules.name.as_bytes()
                    && data.0.is_some_and(|data| data.kind() != Type::Null);
                if !(is_ours && self.rules.has_raw_blocks) {
                    Some("another provider's raw block")
                } else if data.of_type(Type::Object).is_none() {
                    Some("a raw block that is no object")
                } else {
                    (self.rules.refusal_of_raw)(data)
                }
            }
            Body::Unknown => Some("a part of an unknown type"),
            Body::Thinking(_) | Body::Call(_) if role != Role::Assistant => {
                Some("thinking or a tool call outside an assistant message")
            }
            Body::Thinking(_) if !(self.rules.accepts_thinking)(piece) => {
                Some("thinking that is unsigned or another provider's")
            }
            _ => None,
        }
    }

    fn fit_media(&mut self, id: PieceId, mut media: Media<'a>) -> bool {
        let (index, arena) = (self.pieces[id].index, self.arena);
        if let Some(path) = media.given(Source::Path) {
            let Some(data) = self.read_file(path, index) else { return false };
            let named = Media { filename: media.name().or(Some(path)), ..media };
            (media.source, media.value) = (Source::Data, data);
            media.mime_type = Media { source: Source::Data, value: data, ..named }.any_type();
        }
        if let Some(true_type) = media.true_type(arena).filter(|true_type| !true_type.is_empty()) {
            media.mime_type = Some(true_type);
        }
        (self.rules.settle_type)(&mut media, arena);
        self.pieces[id].body = Body::Media(media);
        let piece = &self.pieces[id];
        let refusal = self
            .refusal_of_source(piece, &media)
            .or_else(|| (self.rules.refusal_of)(piece, &media, arena));
        let Some(refusal) = refusal else { return true };
        let Some(text) = media.text_of_document(arena) else {
            self.report.lose(refusal, index);
            return false;
        };
        self.report.lose_at(refusal, ": sent as text", Place::Message(index));
        self.pieces[id] = Piece::new(Body::Text(text), index);
        true
    }

    fn read_file(&mut self, path: &'a [u8], index: u32) -> Option<&'a [u8]> {
        let Ok(at) = self.files.binary_search_by_key(&path, |(path, _)| path) else {
            self.report.unread_paths.push(path);
            return None;
        };
        self.files[at]
            .1
            .inspect_err(|reason| self.report.note([reason, "", "", ""], Place::Message(index)))
            .ok()
    }

    fn refusal_of_source(&self, piece: &Piece<'a>, media: &Media<'a>) -> Option<&'static str> {
        if media.owner().is_some_and(|owner| owner != self.rules.name) {
            return Some("another provider's private URL");
        }
        let shared = self.rules.shares_files_with.map(str::as_bytes);
        let is_elsewhere =
            media.source == Source::FileId && !piece.is_own && piece.origins().next().is_some();
        (is_elsewhere && !piece.origins().any(|origin| Some(origin) == shared))
            .then_some("another provider's file id")
    }
}
