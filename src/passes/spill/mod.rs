//! The inline spiller. A spilled range is computed again where it can be, and otherwise lives in a stack slot,
//! with a short new range at each instruction that cannot work on memory.

pub mod fold;
mod hoist;
mod recompute;
mod snippets;
mod stack;

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::hoist::Stores;
use super::allocator::{Allocator, Order};
use super::analyze::Intervals;
use super::edit::RangeEdit;
use crate::analysis::{Interval, Slot};
use crate::mir::{Inst, Place, StackSlot, VirtReg};
use crate::rules;
use crate::timeline::{Failure, Kind, Recorder, Value};

/// What the spills of one allocation have in common.
#[derive(Default)]
pub struct Spiller {
    stores: Stores,
    intervals: Intervals,
    /// By original, the ranges that went to its slot.
    on_stack: SecondaryMap<VirtReg, Vec<Rc<Interval>>>,
}

/// The spill of one range.
struct Spill<'a> {
    rec: &'a mut Recorder,
    allocator: &'a mut Allocator,
    spiller: &'a mut Spiller,
    edit: RangeEdit,
    original: VirtReg,
    /// The range itself, then its snippets.
    group: SmallVec<VirtReg, 4>,
    /// Copies from one member of the group to another.
    inner_copies: FxHashSet<Inst>,
    /// For each reader that needs the slot, why its value is not computed again.
    not_rematerialized: FxHashMap<Inst, &'static str>,
    dead: Vec<Inst>,
}

impl Spiller {
    /// Returns the new registers. `order` tells whether one would be free to compute a value again.
    pub fn spill(
        &mut self,
        rec: &mut Recorder,
        allocator: &mut Allocator,
        reg: VirtReg,
        order: Option<&Order>,
    ) -> Result<Vec<VirtReg>, Failure> {
        let event = rec.event(Kind::SPILL, reg).nest();
        let mut spill = Spill {
            edit: RangeEdit::begin(rec, Some(reg)),
            original: rec.original(reg),
            group: [reg].into(),
            inner_copies: FxHashSet::default(),
            not_rematerialized: FxHashMap::default(),
            dead: Vec::new(),
            spiller: self,
            allocator,
            rec,
        };
        spill.gather_snippets();
        for &snippet in &spill.group[1..] {
            spill.rec.fact_on(event, "snippet", snippet);
        }
        spill.recompute(order);
        if !spill.group.is_empty() {
            let slot = spill.move_to_stack()?;
            spill.rec.fact_on(event, "slot", slot);
        }
        spill.edit.weigh_products(spill.rec, &spill.allocator.flow);
        let products = spill.edit.finish(rec);
        for &product in &products {
            rec.fact_on(event, "product", product);
        }
        rec.end(event);
        Ok(products)
    }

    /// If the slot of `original` stands in for a register at `slot`, until where it does.
    pub fn on_stack_until(&self, original: VirtReg, slot: Slot) -> Option<Slot> {
        self.on_stack[original].iter().filter_map(|range| Some(range.main.segment_at(slot)?.end)).max()
    }
}

impl Spill<'_> {
    /// The instructions that name a register, in use-list order. A bundle is met at its start.
    fn users(&self, reg: VirtReg) -> Vec<Inst> {
        let mut users: Vec<_> = self.rec.uses().insts(reg).map(|inst| self.rec.function.bundle_start(inst)).collect();
        users.dedup();
        users
    }

    fn eliminate_dead_defs(&mut self) {
        self.edit.eliminate_dead_defs(self.rec, self.allocator, std::mem::take(&mut self.dead), &self.group);
    }

    fn erase_reg(&mut self, reg: VirtReg) {
        if self.rec.has_interval(reg) {
            self.edit.erase_reg(self.rec, self.allocator, reg);
        }
    }

    /// Gives some operands of a user to the new register that now carries their value.
    fn hand_over(&mut self, operands: &[(Inst, usize)], reg: VirtReg, product: VirtReg) {
        self.rec.event(Kind::REPLACE, reg).fact("product", product).fact("instruction", operands[0].0);
        for &(inst, index) in operands {
            self.rec.set_reg(inst, index, product);
        }
    }

    /// Ends the making of a new register, all of whose operands are in place.
    fn complete(&mut self, product: VirtReg) {
        self.spiller.intervals.compute(self.rec, product);
    }
}

/// Inserts a store of `source`, as an event about `reg`.
fn insert_store(
    rec: &mut Recorder,
    reg: VirtReg,
    source: VirtReg,
    slot: StackSlot,
    place: Place,
) -> Result<Inst, Failure> {
    let store = rules::spill(&rec.function, source.into(), false, slot, rec.function.class(source));
    let store = store.ok_or_else(|| cannot_spill(rec, reg, "the target has no store for its class"))?;
    rec.event(Kind::STORE, reg).fact("slot", slot);
    Ok(fold::insert(rec, place, store))
}

fn cannot_spill(rec: &Recorder, reg: VirtReg, reason: &str) -> Failure {
    let (name, class) = (rec.function.show(reg), rec.function.show(rec.function.class(reg)));
    Failure { subject: Value::Virt(reg), ..Failure::new(format!("cannot spill {name}:{class}: {reason}")) }
}
