//! What converted rows are written to. `Documents` is JSON, and `tables` has Arrow's columns.

use crate::declarations::servers::Server;
use crate::formats::common::values::MaybeJson;
use crate::formats::plan::options::Options;
use crate::formats::plan::report::Loss;
use crate::formats::read::nodes::{Declined, Read};
use crate::formats::table::Format;
use crate::formats::write::output_buffer::OutputBuffer;
use crate::json::enclose;
use crate::memory::{Arena, Buffer};
use crate::message::views::View;

/// A conversation that is ready to be written.
pub struct Row<'r, 'a> {
    /// Its place in the batch.
    pub index: usize,
    pub messages: &'r [View<'a>],
    pub metadata: MaybeJson<'a>,
}

pub struct Writing<'a> {
    /// `None` writes the stored format.
    pub to: Option<Format>,
    pub parameters: MaybeJson<'a>,
    pub arena: &'a Arena,
}

pub type Lose<'l> = &'l mut dyn FnMut(&Loss<'_>);

pub trait Output {
    /// A row that is declined leaves the output as it was.
    fn add<'a>(&mut self, row: &Row<'_, 'a>, writing: &Writing<'a>, lose: Lose<'_>) -> Read<()>;
}

/// Each row as `dumps` writes it, and `ending` after it.
pub struct Documents<'e> {
    pub json: Buffer,
    pub ending: &'e [u8],
}

impl Output for Documents<'_> {
    fn add<'a>(&mut self, row: &Row<'_, 'a>, writing: &Writing<'a>, lose: Lose<'_>) -> Read<()> {
        let Some(writer) = writing.to else {
            push_stored(row, &mut self.json);
            self.json.extend_from_slice(self.ending);
            return Ok(());
        };
        let options = Options {
            server: &Server::ANY,
            is_request: true,
            is_sent: false,
            parameters: writing.parameters,
            adds_cache_marks: false,
            reports_losses: true,
            files: &[],
        };
        let start = self.json.len();
        let mut output = OutputBuffer::new(std::mem::take(&mut self.json), false);
        let report = writer.write(row.messages, &options, row.metadata, writing.arena, &mut output);
        self.json = output.json;
        // Only Python opens files.
        let Some(report) = report.ok().filter(|report| report.unread_paths.is_empty()) else {
            self.json.truncate(start);
            return Err(Declined);
        };
        report.losses.iter().for_each(lose);
        self.json.extend_from_slice(self.ending);
        Ok(())
    }
}

/// An array, or an envelope if there is metadata.
fn push_stored(row: &Row<'_, '_>, out: &mut Buffer) {
    if row.metadata.0.is_some() {
        out.extend_from_slice(br#"{"messages":"#);
    }
    let start = out.len();
    row.messages.iter().for_each(|message| out.push_all(&[b",", message.json().0]));
    enclose(start, *b"[]", out);
    row.metadata.0.inspect(|metadata| out.push_all(&[br#","metadata":"#, metadata.0, b"}"]));
}
