//! Tests that need nothing but Rust.

#[path = "../common/mod.rs"]
pub mod common;

mod allocator;
mod analysis;
mod bundles;
mod checker;
mod coalescer;
mod command_line;
mod commands;
mod delegates;
mod edit;
mod explain;
mod logs;
mod lowering;
mod panes;
mod reading;
mod sessions;
mod spilling;
mod splitting;
mod targets;
mod timeline;
