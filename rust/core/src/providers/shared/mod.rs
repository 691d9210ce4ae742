//! What the providers share: above all the plan that each writer spells.

pub mod cache_marks;
pub mod call_ids;
pub mod capacity;
pub mod crossing;
pub mod layouts;
pub mod media;
pub mod names;
pub mod output;
pub mod pen;
pub mod placement;
pub mod plan;
pub mod rules;
pub mod servers;
pub mod sheet;
pub mod surroundings;
pub mod tool_payloads;
pub mod turns;
pub mod values;
