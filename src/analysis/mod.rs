//! Facts derived from a function. Nothing here changes one.

mod calculator;
pub mod chain;
mod components;
mod copy_pair;
mod dominators;
mod flow;
mod frequency;
mod liveness;
mod loops;
mod marks;
pub mod operands;
mod partition;
mod range;
mod real;
mod search;
mod slot;
mod slots;
mod split_point;
mod text;
mod use_lists;

pub use calculator::{Calculator, Code, read_slot};
pub use components::Components;
pub use copy_pair::{CopyPair, Mismatch, Move, Part};
pub use dominators::Dominators;
pub use flow::Flow;
pub use liveness::{Liveness, Span};
pub use loops::{Loop, Loops};
pub use marks::Marks;
pub use partition::Partition;
pub use range::{Interval, LiveRange, Query, Segment, SubRange, ValueId};
pub use search::skip_while;
pub use slot::{Slot, SlotNumber};
pub use slots::{Placement, SlotChange, Slots};
pub use split_point::{last_split_place, last_split_point};
pub use text::print_intervals;
pub use use_lists::{OperandRef, UseLists};
