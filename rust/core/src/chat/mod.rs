//! A short cut for the common case of OpenAI chat: text, calls, results, reasoning and images.
//!
//! `chatcodec.formats.openai_chat` defines the format, and reports every error and loss. These
//! give up on anything unusual, and must otherwise give exactly its result.

mod read;

pub use read::decode;

/// Whether a stored URL surely has no special meaning: not data, and not one provider's own.
fn is_web_url(url: &[u8]) -> bool {
    (url.starts_with(b"https://") || url.starts_with(b"http://"))
        && !url.starts_with(b"https://generativelanguage.googleapis.com/")
}
