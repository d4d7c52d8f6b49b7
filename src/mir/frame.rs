//! Stack objects.

use cranelift_entity::entity_impl;

use super::{Arena, Text};

/// A fixed or an ordinary stack object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackSlot(u32);
entity_impl!(StackSlot);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StackObject {
    /// The N of `%stack.N` or `%fixed-stack.N`.
    pub number: u32,
    pub name: Text,
    pub is_fixed: bool,
    pub is_immutable: bool,
    pub is_spill_slot: bool,
    /// Only a fixed object has one before the frame is laid out.
    pub offset: i64,
    pub size: u64,
    pub align: u32,
    /// Its `stack-id`, or empty for the default.
    pub stack_id: Text,
}

#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub objects: Arena<StackSlot, StackObject>,
    /// The number that the next ordinary object takes.
    pub next_number: u32,
}
