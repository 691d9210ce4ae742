//! Leaves out the parts that the provider does not support, and reports each as a loss.

use super::report::Location;
use super::state::Plan;
use crate::formats::common::media::Media;
use crate::formats::turns::turn::{Body, PartId, PartList, Role, TurnPart};
use crate::json::Type;
use crate::message::part::Source;
use crate::message::vocabulary::is_among;

impl<'a> Plan<'a> {
    /// The parts of `list` that the provider supports in a turn of this role.
    #[inline]
    pub(super) fn supported_parts(&mut self, mut list: PartList, role: Role) -> PartList {
        if self.parts.plain_text(list).is_some_and(|text| !text.is_empty()) {
            return list;
        }
        let mut kept = PartList::EMPTY;
        while let Some(id) = self.parts.shift(&mut list) {
            if self.fits(id, role) {
                self.parts.append(&mut kept, id);
            }
        }
        kept
    }

    fn fits(&mut self, id: PartId, role: Role) -> bool {
        let part = &self.parts[id];
        if let Body::Media(media) = part.body {
            return self.fit_media(id, media);
        }
        let unsupported_part = self.unsupported_part(part, role);
        // Empty thinking says nothing, so leaving it out is no loss.
        if matches!(part.body, Body::Thinking([])) && part.extensions.0.is_none() {
            return unsupported_part.is_none();
        }
        let unfinished = || {
            part.hints.has_truthy("incomplete").then_some("a block that its reply left unfinished")
        };
        if let Some(lost) = unsupported_part.or_else(unfinished) {
            self.report.lose(lost, part.index);
            return false;
        }
        match part.body {
            // Empty text may exist only for another provider, such as to hold a signature.
            Body::Text([]) => return part.is_native || part.origins().next().is_none(),
            Body::Result(mut result) => {
                result.content = self.supported_parts(result.content, role);
                self.parts[id].body = Body::Result(result);
            }
            _ => {}
        }
        true
    }

    fn unsupported_part(&self, part: &TurnPart<'a>, role: Role) -> Option<&'static str> {
        match part.body {
            Body::Raw { provider, data } => {
                let is_ours = provider == self.rules.declared.name.as_bytes()
                    && data.0.is_some_and(|data| data.kind() != Type::Null);
                if !(is_ours && self.rules.declared.has_raw_blocks) {
                    Some("another provider's raw block")
                } else if data.of_type(Type::Object).is_none() {
                    Some("a raw block that is no object")
                } else {
                    (self.rules.unsupported_raw)(data)
                }
            }
            Body::Unknown => Some("a part of an unknown type"),
            Body::Thinking(_) | Body::Call(_) if role != Role::Assistant => {
                Some("thinking or a tool call outside an assistant message")
            }
            Body::Thinking(_) if !(self.rules.accepts_thinking)(part) => {
                Some("thinking that is unsigned or another provider's")
            }
            _ => None,
        }
    }

    fn fit_media(&mut self, id: PartId, mut media: Media<'a>) -> bool {
        let (index, arena) = (self.parts[id].index, self.arena);
        if let Some(path) = media.given(Source::Path) {
            let Some(data) = self.read_file(path, index) else { return false };
            let named = Media { filename: media.name().or(Some(path)), ..media };
            (media.source, media.value) = (Source::Data, data);
            media.mime_type = Media { source: Source::Data, value: data, ..named }.any_type();
        }
        if let Some(true_type) = media.true_type(arena).filter(|true_type| !true_type.is_empty()) {
            media.mime_type = Some(true_type);
        }
        (self.rules.adjust_mime_type)(&mut media, arena);
        self.parts[id].body = Body::Media(media);
        let part = &self.parts[id];
        let refusal = self
            .unsupported_source(part, &media)
            .or_else(|| (self.rules.unsupported_media)(part, &media, arena));
        let Some(refusal) = refusal else { return true };
        let Some(text) = media.text_of_document(arena) else {
            self.report.lose(refusal, index);
            return false;
        };
        self.report.lose_at(refusal, ": sent as text", Location::Message(index));
        self.parts[id] = TurnPart::new(Body::Text(text), index);
        true
    }

    fn read_file(&mut self, path: &'a [u8], index: u32) -> Option<&'a [u8]> {
        let Ok(at) = self.files.binary_search_by_key(&path, |(path, _)| path) else {
            self.report.unread_paths.push(path);
            return None;
        };
        self.files[at]
            .1
            .inspect_err(|reason| self.report.add([reason, "", "", ""], Location::Message(index)))
            .ok()
    }

    fn unsupported_source(&self, part: &TurnPart<'a>, media: &Media<'a>) -> Option<&'static str> {
        if media.owner().is_some_and(|owner| owner != self.rules.declared.name) {
            return Some("another provider's private URL");
        }
        let shared = self.rules.declared.shares_files_with;
        let is_elsewhere =
            media.source == Source::FileId && !part.is_native && part.origins().next().is_some();
        (is_elsewhere && !part.origins().any(|origin| is_among(origin, shared)))
            .then_some("another provider's file id")
    }
}
