//! The C functions that Python calls directly. They bypass PyO3's wrappers, whose cost would show
//! in calls this short.
#![allow(unsafe_code)]

pub mod loads_dumps;
pub mod members;
pub mod record;
