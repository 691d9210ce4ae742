//! What a reader has found so far. Each message is built and packed as soon as it is whole.

use super::nodes::{Node, Read, push_value};
use super::replies::Counted;
use super::stored_parts::{Origin, Parts};
use crate::memory::{Arena, Buffer};
use crate::message::builder::Draft;
use crate::message::packer::Packer;
use crate::message::vocabulary::is_among;

pub struct Conversation<'t> {
    pub packer: Packer<'static>,
    /// The parts of the message that is being read.
    pub parts: Parts<'t>,
    /// The members beside the messages, each led by a comma.
    pub beside: Buffer,
    pub is_reply: bool,
    origin: Origin,
    arena: &'t Arena,
    counted: Counted<'t>,
}

impl<'t> Conversation<'t> {
    pub fn new(origin: Origin, arena: &'t Arena) -> Self {
        let (parts, beside, counted) = Default::default();
        Self { packer: Packer::new(b""), parts, beside, is_reply: false, origin, arena, counted }
    }

    /// Add a message, which gets the parts that were read since the last one.
    #[inline(always)]
    pub fn add(&mut self, mut message: Draft<'t>) -> Read<()> {
        self.counted.count_once(&mut message, &self.parts, self.origin, self.arena);
        self.packer.add(&Draft { parts: &self.parts, ..message })?;
        self.parts.clear();
        Ok(())
    }

    /// Add the message of a document that is a model's reply.
    pub fn add_reply(&mut self, message: &Draft<'t>) -> Read<()> {
        self.is_reply = true;
        self.add(*message)
    }

    /// Keep all of an envelope's members but those that hold the history.
    pub fn keep_beside(&mut self, envelope: Option<Node<'t>>, history_keys: &[&str]) {
        for (key, value) in envelope.into_iter().flat_map(Node::members) {
            if !is_among(key, history_keys) {
                push_value(key, value, &mut self.beside);
            }
        }
    }
}
