//! The passes, from SSA to physical registers. Each is a plain function over a [`crate::timeline::Recorder`].

pub mod allocator;
pub mod analyze;
pub mod bundles;
pub mod coalescer;
pub mod debug_values;
pub mod edit;
pub mod phi;
mod pipeline;
pub mod rewriter;
pub mod spill;
pub mod split;
pub mod two_address;
pub mod weights;

pub use pipeline::{Pass, default_passes, parse_passes, run, run_on};
