//! New messages of one plain text, and new ids, made one at a time.

use crate::json::simd::Traits;
use crate::json::text::{Points, Transcoder};
use crate::message::block::OpenBlock;
use crate::message::record::{Layout, Record, Role, Shape, offset};
use crate::message::uuid7::{Company, Generator, OPENING_LENGTH, Uuid};

const MOST_KEPT_BYTES: usize = 256 * 1024;

#[derive(Default)]
pub struct Builder {
    ids: Generator,
    transcoder: Transcoder,
    draft: Vec<u8>,
    open: OpenBlock,
}

impl Builder {
    pub const fn new() -> Self {
        Self {
            ids: Generator::new(),
            transcoder: Transcoder::new(),
            draft: Vec::new(),
            open: OpenBlock::new(),
        }
    }

    #[inline(always)]
    pub fn write_id(&mut self, id: &mut Uuid, company: Company) {
        self.ids.write(id, company);
    }

    /// `None` if the message is too large, or the role is not a known one.
    #[inline]
    pub fn text_message(
        &mut self,
        role: Role,
        text: Points<'_>,
        company: Company,
    ) -> Option<Record> {
        let draft = &mut self.draft;
        draft.clear();
        self.ids.open_message(draft, company);
        match role {
            Role::System => draft.extend_from_slice(br#","role":"system","content":""#),
            Role::User => draft.extend_from_slice(br#","role":"user","content":""#),
            Role::Assistant => draft.extend_from_slice(br#","role":"assistant","content":""#),
            Role::Tool => draft.extend_from_slice(br#","role":"tool","content":""#),
            Role::Other => return None,
        }
        let text_start = offset(draft.len());
        let text_traits = self.transcoder.encode(text, draft);
        draft.extend_from_slice(b"\"},");
        let layout = Layout {
            length: offset(draft.len() - 1),
            body: offset(OPENING_LENGTH + 1),
            text_start,
            text_end: offset(draft.len() - 3),
            text_traits,
            role,
            shape: if text_traits.has(Traits::SURROGATE) { Shape::Unknown } else { Shape::Plain },
            ..Layout::default()
        };
        let record = (!layout.is_too_large()).then(|| {
            let (block, start) = self.open.add(draft);
            Record { block, start, followed_by: b',', layout }
        });
        if draft.capacity() > MOST_KEPT_BYTES {
            (self.draft, self.transcoder) = Default::default();
        }
        record
    }
}
