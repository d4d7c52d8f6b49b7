//! What allocation asks of a target.

pub trait AllocationRules {}
