//! The basic and greedy allocators. [`Allocator`] is what both share, and what the splitter and spiller see.

mod basic;
mod evict;
mod failure;
mod greedy;
mod hints;
mod matrix;
mod order;
mod queue;
mod recolor;
mod run;
mod statepoint;
mod union;
mod what_if;

use cranelift_entity::SecondaryMap;

pub use evict::{Cost, Goal, Judge, MOST_VICTIMS, Refusal};
pub use matrix::{Claim, Interference, Matrix, crossed_masks};
pub use order::Order;
pub use run::{basic, greedy};
pub use union::Occupant;

use self::queue::Queue;
use super::edit::Owner;
use crate::analysis::{Flow, Interval};
use crate::mir::{Inst, VirtReg};
use crate::target::PhysReg;
use crate::timeline::{EventId, Kind, Recorder, Stage};

pub struct Allocator {
    pub flow: Flow,
    pub matrix: Matrix,
    /// Dead original defs, kept until the end so that siblings can still be rematerialised from them.
    pub parked: Vec<Inst>,
    is_greedy: bool,
    /// Whether each class is this run's to allocate; empty if all are.
    own_classes: Vec<bool>,
    queue: Queue,
    queued_by: SecondaryMap<VirtReg, Option<EventId>>,
    /// One more than the highest register that has been queued or staged.
    staged_count: u32,
}

impl Allocator {
    pub fn new(rec: &Recorder, is_greedy: bool, own_classes: Vec<bool>) -> Self {
        let mut queued_by = SecondaryMap::new();
        queued_by.resize(rec.function.virt_regs.len());
        Self {
            flow: Flow::over(&rec.function, rec.live.dominators.clone()),
            matrix: Matrix::new(&rec.function),
            parked: Vec::new(),
            is_greedy,
            own_classes,
            queue: Queue::default(),
            queued_by,
            staged_count: 0,
        }
    }

    pub fn set_stage(&mut self, rec: &mut Recorder, reg: VirtReg, stage: Stage) {
        self.note_staged(reg);
        rec.edit_allocation(reg, |allocation| allocation.stage = stage);
    }

    /// LLVM's table of stages grows when a register is merely looked up, and its length decides `did_clone`.
    pub fn note_staged(&mut self, reg: VirtReg) {
        self.staged_count = self.staged_count.max(reg.as_u32() + 1);
    }

    /// `how` is the way in which the register was won.
    fn assign(&mut self, rec: &mut Recorder, reg: VirtReg, register: PhysReg, how: &'static str) {
        rec.event(Kind::ASSIGN, reg).fact("register", register).fact("how", how);
        self.place(rec, reg, register);
    }

    fn place(&mut self, rec: &mut Recorder, reg: VirtReg, register: PhysReg) {
        self.matrix.enter(reg, rec.interval(reg), register);
        rec.edit_allocation(reg, |allocation| allocation.assigned = Some(register));
    }

    /// Returns whether the range had a register.
    pub fn unassign(&mut self, rec: &mut Recorder, reg: VirtReg) -> bool {
        let Some(register) = rec.assigned(reg) else { return false };
        rec.event(Kind::UNASSIGN, reg).fact("register", register);
        self.matrix.withdraw(reg);
        rec.edit_allocation(reg, |allocation| allocation.assigned = None);
        true
    }

    fn owns(&self, rec: &Recorder, reg: VirtReg) -> bool {
        self.own_classes.get(usize::from(rec.function.class(reg).0)).is_none_or(|&owned| owned)
    }

    fn enqueue(&mut self, rec: &mut Recorder, reg: VirtReg) {
        if rec.assigned(reg).is_none() && self.owns(rec, reg) {
            rec.event(Kind::ENQUEUE, reg);
            let stage = self.push(rec, reg);
            rec.fact("stage", stage);
        }
    }

    /// Queues a range as part of the newest event.
    fn push(&mut self, rec: &mut Recorder, reg: VirtReg) -> Stage {
        let (key, stage) = self.key(rec, reg);
        rec.edit_allocation(reg, |allocation| (allocation.queued, allocation.stage) = (Some(key), stage));
        self.queue.push(key, reg);
        self.queued_by[reg] = Some(rec.now());
        stage
    }

    fn key(&mut self, rec: &Recorder, reg: VirtReg) -> (u32, Stage) {
        self.note_staged(reg);
        let stage = rec.allocations[reg].stage.max(Stage::Assign);
        (if self.is_greedy { queue::greedy_key(rec, reg, stage) } else { queue::basic_key(rec, reg) }, stage)
    }

    /// Skips the entries of ranges that a what-if has since placed or queued anew.
    fn dequeue(&mut self, rec: &Recorder) -> Option<VirtReg> {
        std::iter::from_fn(|| self.queue.pop())
            .find(|&(key, reg)| rec.allocations[reg].queued == Some(key))
            .map(|(_, reg)| reg)
    }
}

impl Owner for Allocator {
    /// An unassigned register may still be in the queue, so it is only emptied, and dropped when its turn comes.
    fn can_erase(&mut self, rec: &mut Recorder, reg: VirtReg) -> bool {
        let was_assigned = self.unassign(rec, reg);
        if !was_assigned {
            rec.set_interval(reg, Interval::default());
        }
        was_assigned
    }

    fn will_shrink(&mut self, rec: &mut Recorder, reg: VirtReg) {
        if self.unassign(rec, reg) {
            self.enqueue(rec, reg);
        }
    }

    /// The parts are much smaller than the whole was, so each gets a fresh chance at a register.
    fn did_clone(&mut self, rec: &mut Recorder, new: VirtReg, old: VirtReg) {
        if self.is_greedy && old.as_u32() < self.staged_count {
            let cascade = rec.allocations[old].cascade;
            self.set_stage(rec, old, Stage::Assign);
            self.set_stage(rec, new, Stage::Assign);
            rec.edit_allocation(new, |allocation| allocation.cascade = cascade);
        }
    }

    fn parked(&mut self) -> Option<&mut Vec<Inst>> {
        Some(&mut self.parked)
    }
}
