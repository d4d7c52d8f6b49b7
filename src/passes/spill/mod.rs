//! The inline spiller.
