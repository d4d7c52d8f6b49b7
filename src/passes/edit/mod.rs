//! The live-range edit: the one tool through which the splitter, the spiller and the coalescer change a range.

mod dead_defs;
mod remat;

use smallvec::SmallVec;

pub use remat::{Position, Remat, RematRefusal, inputs_available};

use super::weights;
use crate::analysis::{Flow, Interval, LiveRange, SubRange, ValueId};
use crate::mir::{Inst, VirtReg};
use crate::timeline::{EventId, Kind, Recorder};

/// The pass on whose behalf an edit works. It hears the same four callbacks as the user's delegates.
pub trait Owner {
    /// The instruction is still in its block and its slot.
    fn will_erase(&mut self, _rec: &mut Recorder, _inst: Inst) {}

    /// A refusal leaves the register's interval in place.
    fn can_erase(&mut self, _rec: &mut Recorder, _reg: VirtReg) -> bool {
        true
    }

    /// The old range is still there.
    fn will_shrink(&mut self, _rec: &mut Recorder, _reg: VirtReg) {}

    /// The operands and segments have already moved.
    fn did_clone(&mut self, _rec: &mut Recorder, _new: VirtReg, _old: VirtReg) {}

    /// Where dead original defs wait, so that siblings can still be rematerialized from them.
    fn parked(&mut self) -> Option<&mut Vec<Inst>> {
        None
    }
}

/// An owner with nothing to keep up to date.
impl Owner for () {}

/// Collects every register that anyone creates between [`RangeEdit::begin`] and [`RangeEdit::finish`].
#[must_use]
pub struct RangeEdit {
    parent: Option<VirtReg>,
    event: EventId,
    rematerialized: SmallVec<ValueId, 4>,
}

impl RangeEdit {
    pub fn begin(rec: &mut Recorder, parent: Option<VirtReg>) -> Self {
        let event = rec.event(Kind::EDIT, parent).nest();
        rec.start_collecting();
        Self { parent, event, rematerialized: SmallVec::new() }
    }

    /// Returns the new registers, oldest first.
    pub fn finish(self, rec: &mut Recorder) -> Vec<VirtReg> {
        rec.end(self.event);
        rec.stop_collecting()
    }

    /// The register being split or spilled.
    pub fn parent(&self) -> VirtReg {
        self.parent.expect("this edit has a parent")
    }

    /// A register like `old` and of the same original, without an interval.
    pub fn create_from(&self, rec: &mut Recorder, old: VirtReg) -> VirtReg {
        self.create(rec, old, None)
    }

    /// A register like the parent, with an empty interval that has the parent's sub-ranges.
    pub fn create_empty_interval(&self, rec: &mut Recorder) -> VirtReg {
        // Each new sub-range goes to the front, so their order turns round.
        let subs = rec.interval(self.parent()).subs.iter().rev();
        let subs = subs.map(|sub| SubRange { lanes: sub.lanes, range: LiveRange::default() }).collect();
        self.create(rec, self.parent(), Some(Interval { main: LiveRange::default(), subs }))
    }

    fn create(&self, rec: &mut Recorder, old: VirtReg, interval: Option<Interval>) -> VirtReg {
        let original = rec.original(old);
        let is_spillable = self.parent.is_none_or(|parent| rec.is_spillable(parent));
        rec.clone_reg(old, |rec, new| {
            rec.edit_allocation(new, |allocation| {
                allocation.original = Some(original);
                allocation.weight = if is_spillable { 0.0 } else { f32::INFINITY };
            });
            if let Some(interval) = interval {
                rec.set_interval(new, interval);
            }
        })
    }

    /// Removes the interval of a register without operands, unless the owner or a delegate refuses.
    pub fn erase_reg(&self, rec: &mut Recorder, owner: &mut dyn Owner, reg: VirtReg) {
        let objector = (!owner.can_erase(rec, reg)).then_some("its owner");
        if rec.event(Kind::CAN_ERASE, reg).ask(objector) {
            rec.event(Kind::ERASE, reg).remove_interval(reg);
        }
    }

    /// Gives each new register its class, weight and hints. Their intervals must be complete.
    pub fn weigh_products(&self, rec: &mut Recorder, flow: &Flow) {
        for reg in rec.collected().clone() {
            inflate(rec, reg);
            weights::update(rec, flow, reg);
        }
    }
}

/// Moves a register to the largest legal class that all its operands allow.
pub fn inflate(rec: &mut Recorder, reg: VirtReg) {
    let function = &rec.function;
    let old = function.class(reg);
    let wider = |class| Some(class).filter(|&class| class != old);
    let widest = wider(function.subtarget.largest_legal_super_class(old)).and_then(|largest| {
        let mut operands = rec.uses().operands(reg).iter();
        operands.try_fold(largest, |class, at| wider(function.narrow_for_operand(at.inst, at.index(), class)?))
    });
    if let Some(class) = widest {
        rec.event(Kind::INFLATE, reg).fact("from", old).fact("class", class).set_class(reg, class);
    }
}
