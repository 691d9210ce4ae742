//! Reads and writes the providers' formats and those for training, each of which has a folder here.
//!
//! | Direction | Entry point | Stages |
//! | --- | --- | --- |
//! | Reading | `decode` | `signature` and `detection` pick a provider, whose `reader` uses `read` |
//! | Writing | `encode` | `turns`, then `plan`, then the provider's `writer`, which uses `write` |
//! | Converting a data set | `rows` | Both, for each row of a batch |
//!
//! The Python package `chatcodec.formats` defines the behaviour. Both backends give the same
//! bytes, and the same losses in the same order.

mod anthropic;
mod bedrock;
pub mod common;
pub mod decode;
mod detection;
mod encode;
mod gemini;
mod huggingface;
mod langchain;
mod ollama;
mod openai_chat;
mod openai_responses;
pub mod plan;
pub mod read;
pub mod rows;
mod sharegpt;
mod signature;
pub mod table;
pub mod tools;
mod turns;
pub mod write;

pub use openai_chat::members as dict_members;
