//! The inline spiller.

pub mod fold;
