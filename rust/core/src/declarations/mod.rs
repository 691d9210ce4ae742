//! The facts about each format, which `build/` generates from the formats' `format.toml` files.
//!
//! Python counterpart: `declarations/`, whose `fields.py` explains each fact.

pub mod conditions;
pub mod fields;
pub mod rows;
pub mod servers;

pub use tables::*;

/// The name of the stored format.
pub const STORED: &str = "chatcodec";

#[allow(unused_parens, unused_variables, clippy::all, clippy::pedantic, reason = "generated")]
mod tables {
    use super::conditions::{Data, matches_glob};
    use super::fields::{BuiltInShape, Cache, Declaration, Layout, NameRules, ToolForm};
    use super::rows::RowRules;
    use super::servers::{CallIds, Server, Thinking};

    include!(concat!(env!("OUT_DIR"), "/tables.rs"));
}

pub fn server_named(name: &[u8]) -> Option<&'static servers::Server> {
    SERVERS.iter().find(|(known, _)| known.as_bytes() == name).map(|(_, server)| server)
}

/// The row for a format in a table that has one for some formats.
#[inline(always)]
pub fn declared_for<T: Copy>(table: &[(&str, T)], format: &[u8]) -> Option<T> {
    table.iter().find(|(name, _)| name.as_bytes() == format).map(|(_, row)| *row)
}
