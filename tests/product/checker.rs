//! The structural verifier and the value checker.

mod generator;
mod property;
mod structure;
mod values;
