//! Why two registers cannot be joined, and the facts that show it.

use crate::analysis::{Mismatch, Move, Slot};
use crate::mir::VirtReg;
use crate::target::RegClass;
use crate::timeline::{EventId, Recorder};

/// A value of one register that is defined while a different value of the other is still needed.
#[derive(Clone, Copy, Debug)]
pub struct Overlap {
    pub writer: VirtReg,
    pub written_at: Slot,
    pub holder: VirtReg,
    pub held_from: Slot,
    pub held_until: Slot,
}

#[derive(Clone, Copy, Debug)]
pub enum Obstacle {
    Mismatch(Mismatch),
    /// The joined class has no register to hand out.
    EmptyClass(RegClass),
    Veto(RegClass),
    Overlap(Overlap),
    /// This interval has many values, and has used up its attempts.
    TooCostly(VirtReg),
    /// Which register a value gets is the allocator's to decide.
    Unreserved,
    /// A reserved register can stand in for one value only.
    SeveralValues,
    /// The reserved register is written, or its old value read, at this slot.
    ReservedInUse(Slot),
    /// The value has other readers, or comes from another block, so the reserved register cannot take it early.
    SharedValue,
}

impl Obstacle {
    /// Whether other joins could remove it.
    pub fn may_pass(self) -> bool {
        matches!(self, Self::Overlap(_) | Self::TooCostly(_) | Self::ReservedInUse(_) | Self::SharedValue)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Mismatch(Mismatch::BothPhysical) => "both-physical",
            Self::Mismatch(Mismatch::OwnParts) => "own-parts",
            Self::Mismatch(Mismatch::OutsideClass) => "outside-class",
            Self::Mismatch(Mismatch::NoCommonClass) => "no-common-class",
            Self::EmptyClass(_) => "empty-class",
            Self::Veto(_) => "veto",
            Self::Overlap(_) => "overlap",
            Self::TooCostly(_) => "too-costly",
            Self::Unreserved => "unreserved",
            Self::SeveralValues => "several-values",
            Self::ReservedInUse(_) => "reserved-in-use",
            Self::SharedValue => "shared-value",
        }
    }

    pub fn record(self, rec: &mut Recorder, event: EventId, copy: Move) {
        rec.fact_on(event, "reason", self.name());
        if let Self::Mismatch(_) | Self::EmptyClass(_) | Self::Veto(_) = self {
            for (key, part) in [("source_class", copy.from), ("destination_class", copy.to)] {
                if let Some(class) = part.reg.virt().map(|reg| rec.function.class(reg)) {
                    rec.fact_on(event, key, class);
                }
            }
        }
        match self {
            Self::EmptyClass(class) | Self::Veto(class) => rec.fact_on(event, "class", class),
            Self::TooCostly(reg) => rec.fact_on(event, "register", reg),
            Self::ReservedInUse(slot) => rec.fact_on(event, "at", slot),
            Self::Overlap(overlap) => rec
                .fact_on(event, "writer", overlap.writer)
                .fact_on(event, "written_at", overlap.written_at)
                .fact_on(event, "holder", overlap.holder)
                .fact_on(event, "held_from", overlap.held_from)
                .fact_on(event, "held_until", overlap.held_until),
            _ => rec,
        };
    }
}
