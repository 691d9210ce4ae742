//! The second stage of writing: changes the turns until the provider would accept them.
//!
//! Every decision is made here, from the provider's `rules` and the options of the caller: what is
//! left out, where results and media go, ids, names, the system prompt and cache marks. Each loss
//! goes into the `report`. `steps::make_plan` is the entry point, and most other modules are one of
//! its steps. `formats::write` then serializes the plan.

mod bookkeeping;
mod cache_control;
mod cache_marks;
pub(super) mod call_ids;
mod calls;
mod calls_as_text;
mod capabilities;
pub(super) mod frameworks;
pub(super) mod layouts;
mod names;
pub mod options;
pub(super) mod parameters;
mod placement;
pub mod report;
pub mod rules;
mod speakers;
pub(super) mod state;
pub(super) mod steps;
mod thinking;
pub(super) mod tool_payloads;
