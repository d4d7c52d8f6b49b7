//! One run of an allocator, from seeding the queue to deleting parked defs.

use cranelift_entity::EntitySet;

use super::{Allocator, Order, failure};
use crate::mir::VirtReg;
use crate::passes::analyze::ensure_liveness;
use crate::passes::spill::Spiller;
use crate::passes::split::Splitter;
use crate::passes::{debug_values, weights};
use crate::rules;
use crate::target::{PhysReg, Subtarget};
use crate::timeline::{Change, Failure, Kind, Recorder, Stage};

/// What became of a selected range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    /// It gets this register, won in the way that the word says.
    Takes(PhysReg, &'static str),
    /// It was split, spilled or deferred; whatever is left of it is among the ranges to queue.
    Replaced,
    Stuck,
}

pub(super) struct Run<'a> {
    /// The function's own, apart from the recorder so that an order can outlive changes.
    pub subtarget: &'a Subtarget,
    pub allocator: Allocator,
    pub spiller: Spiller,
    splitter: Option<Splitter>,
    /// Victims and products of the current decision.
    pub to_queue: Vec<VirtReg>,
    pub next_cascade: u32,
    /// Ranges that recolouring, while it is under way, may not move.
    pub pinned: Vec<VirtReg>,
    /// Where each range was before recolouring moved it.
    pub recolored: Vec<(VirtReg, PhysReg)>,
    pub forced: EntitySet<VirtReg>,
    pub missed_hints: Vec<VirtReg>,
}

/// Runs greedy, on all classes or on those that the target's `filter` names.
pub fn greedy(rec: &mut Recorder, filter: Option<&str>) -> Result<(), Failure> {
    let function = &rec.function;
    let belongs = |name, class| {
        let unknown = || Failure::new(format!("{} has no register classes called `{name}`", function.target.name()));
        rules::allocation(function).class_filter(function, name, class).ok_or_else(unknown)
    };
    let own_classes =
        filter.into_iter().flat_map(|name| function.target.classes().map(move |class| belongs(name, class)));
    let own_classes = own_classes.collect::<Result<_, _>>()?;
    allocate(rec, true, own_classes)
}

pub fn basic(rec: &mut Recorder) -> Result<(), Failure> {
    allocate(rec, false, Vec::new())
}

fn allocate(rec: &mut Recorder, is_greedy: bool, own_classes: Vec<bool>) -> Result<(), Failure> {
    ensure_liveness(rec);
    let subtarget = rec.function.subtarget.clone();
    let mut run = Run {
        subtarget: &subtarget,
        allocator: Allocator::new(rec, is_greedy, own_classes),
        spiller: Spiller::default(),
        splitter: None,
        to_queue: Vec::new(),
        next_cascade: 1,
        pinned: Vec::new(),
        recolored: Vec::new(),
        forced: EntitySet::new(),
        missed_hints: Vec::new(),
    };
    let debug_values = debug_values::collect(rec);
    run.seed(rec);
    loop {
        run.make_edits(rec)?;
        let Some(reg) = run.allocator.dequeue(rec) else { break };
        run.serve(rec, reg)?;
    }
    run.recolor_hints(rec);
    run.spiller.hoist_spills(rec, &mut run.allocator)?;
    run.delete_parked(rec);
    debug_values.settle(rec, &run.spiller);
    Ok(())
}

impl Run<'_> {
    /// Most functions are never split, and need none of its tables.
    pub fn splitter(&mut self, rec: &Recorder) -> (&mut Splitter, &mut Allocator) {
        (self.splitter.get_or_insert_with(|| Splitter::new(rec, &self.allocator.flow)), &mut self.allocator)
    }

    fn seed(&mut self, rec: &mut Recorder) {
        rec.event(Kind::SEED, ());
        for change in rec.slots().respacing() {
            rec.apply(Change::Slots(change));
        }
        let mut regs: Vec<_> = rec.function.virt_regs.keys().filter(|&reg| !rec.uses().is_unused(reg)).collect();
        // An earlier run on other classes leaves its bookkeeping behind.
        for &reg in &regs {
            rec.edit_allocation(reg, |allocation| {
                (allocation.original, allocation.stage, allocation.cascade) = (None, Stage::New, 0)
            });
        }
        for &reg in &regs {
            weights::apply(rec, &self.allocator.flow, reg);
            if let Some(register) = rec.assigned(reg) {
                self.allocator.matrix.enter(reg, rec.interval(reg), register);
            }
        }
        regs.retain(|&reg| rec.assigned(reg).is_none() && self.allocator.owns(rec, reg));
        for &reg in &regs {
            self.allocator.push(rec, reg);
        }
        rec.fact("count", regs.len());
    }

    /// One top-level decision.
    fn serve(&mut self, rec: &mut Recorder, reg: VirtReg) -> Result<(), Failure> {
        let (allocation, cause) = (rec.allocations[reg], self.allocator.queued_by[reg]);
        if rec.uses().is_unused(reg) {
            Self::drop_unused(rec, reg);
            return Ok(());
        }
        let scope = rec
            .event(Kind::SELECT, reg)
            .caused_by(cause)
            .fact("weight", allocation.weight)
            .fact("stage", allocation.stage)
            .nest();
        rec.edit_allocation(reg, |allocation| allocation.queued = None);
        self.pinned.clear();
        self.recolored.clear();
        let fate = if self.allocator.is_greedy { self.decide(rec, reg, 0)? } else { self.decide_simply(rec, reg)? };
        match fate {
            Fate::Takes(register, how) => self.allocator.assign(rec, reg, register, how),
            Fate::Replaced => {}
            Fate::Stuck => return Err(failure::out_of_registers(rec, &self.allocator.matrix, reg)),
        }
        self.queue_products(rec);
        rec.end(scope);
        Ok(())
    }

    pub fn queue_products(&mut self, rec: &mut Recorder) {
        for reg in self.to_queue.drain(..) {
            if rec.uses().is_unused(reg) {
                Self::drop_unused(rec, reg);
            } else {
                self.allocator.enqueue(rec, reg);
            }
        }
    }

    fn drop_unused(rec: &mut Recorder, reg: VirtReg) {
        rec.event(Kind::DROP, reg);
        rec.edit_allocation(reg, |allocation| allocation.queued = None);
        rec.remove_interval(reg);
    }

    pub fn spill(&mut self, rec: &mut Recorder, reg: VirtReg, order: Option<&Order>) -> Result<Fate, Failure> {
        let products = self.spiller.spill(rec, &mut self.allocator, reg, order)?;
        self.to_queue.extend(&products);
        for product in products {
            self.allocator.note_staged(product);
            if rec.allocations[product].stage == Stage::New {
                self.allocator.set_stage(rec, product, Stage::Done);
            }
        }
        Ok(Fate::Replaced)
    }

    fn delete_parked(&mut self, rec: &mut Recorder) {
        for inst in std::mem::take(&mut self.allocator.parked) {
            if rec.function.is_placed(inst) {
                let stand_in = rec.function[inst].reg(0).virt();
                rec.event(Kind::DELETE_PARKED, inst).erase(inst);
                stand_in.into_iter().for_each(|reg| rec.remove_interval(reg));
            }
        }
    }
}
