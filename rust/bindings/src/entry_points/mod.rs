#![allow(unsafe_code)]

pub mod loads_dumps;
pub mod members;
pub mod record;
