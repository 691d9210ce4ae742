//! The last stage of writing: serializes a plan as JSON.
//!
//! Each provider's `writer` calls a `JsonWriter`, which fills an `OutputBuffer`. The writers report
//! no losses, because the plan holds only what they can write.

pub(super) mod json_writer;
pub mod output_buffer;
