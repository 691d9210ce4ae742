//! What the providers' readers share.
//!
//! A reader walks the parsed document through `nodes`, which remembers each member that was used.
//! It turns the content into parts (`stored_parts`), keeps the unused members in their extensions,
//! and adds each finished message to a `conversation`. `formats::decode` chooses the reader.

pub(super) mod conversation;
pub(super) mod nodes;
pub(super) mod replies;
pub(super) mod stored_parts;
pub mod timestamps;
