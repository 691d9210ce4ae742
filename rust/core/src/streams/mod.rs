//! Reads and writes the events of a stream that only add text, which are nearly all of them.
//!
//! It knows no provider. Python reads the first such event, and says where its text is. A
//! [`template::Template`] of its bytes then matches the events that follow, and an
//! [`writer::EventWriter`] writes a client's event for each.
//!
//! Python counterparts: `framing/events.py`, and each provider's `stream.py` and `replies.py`.

pub mod frames;
pub mod template;
pub mod writer;
