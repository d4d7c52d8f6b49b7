//! Facts derived from a function. Nothing here changes one.

pub mod chain;
mod copy_pair;
mod liveness;
pub mod operands;
mod range;
mod slot;
mod slots;
mod use_lists;

pub use copy_pair::{CopyPair, Mismatch, Move, Part};
pub use liveness::{Liveness, Span};
pub use range::{Interval, LiveRange, Query, Segment, SubRange, ValueId};
pub use slot::{Slot, SlotNumber};
pub use slots::{Placement, SlotChange, Slots};
pub use use_lists::{OperandRef, UseLists};
