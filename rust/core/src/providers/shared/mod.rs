//! What the providers share: above all the plan that each writer spells.

pub mod cache_marks;
pub mod call_ids;
pub mod capacity;
pub(super) mod conversation;
pub mod crossing;
pub mod dialogue;
pub mod layouts;
pub mod maker;
pub mod media;
pub mod names;
pub(super) mod nodes;
pub mod output;
pub mod pen;
pub mod pieces;
pub mod placement;
pub mod plan;
pub(super) mod replies;
pub mod rules;
pub mod servers;
pub mod sheet;
pub(super) mod stored_parts;
pub mod surroundings;
pub mod timestamps;
pub mod tool_payloads;
pub mod turns;
pub mod values;
