//! The structural verifier and the value checker.

mod structure;
mod values;
