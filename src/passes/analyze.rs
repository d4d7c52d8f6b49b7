//! Liveness as passes use it: each computation is recorded, with the flags that it sets in the code.

use smallvec::SmallVec;

use crate::analysis::{Calculator, Code, Components, Interval, Liveness, OperandRef, Slot};
use crate::mir::{Inst, RegFlags, RegOperand, VirtReg};
use crate::target::PhysReg;
use crate::timeline::{Kind, Recorder};

impl Recorder {
    /// What a [`Calculator`] reads.
    pub fn code(&self) -> Code<'_> {
        self.live.code(&self.function, self.uses())
    }
}

/// Computes slots and intervals, unless an earlier pass has kept them.
pub fn ensure_liveness(rec: &mut Recorder) {
    if rec.has_liveness() {
        return;
    }
    let scope = rec.event(Kind::ANALYZE, ()).nest();
    rec.set_liveness(Liveness::compute(&rec.function, rec.uses()));
    let mut with_dead_values = Vec::new();
    for reg in rec.function.virt_regs.keys() {
        clear_kills(rec, reg);
        if flag_defs(rec, reg, None) {
            with_dead_values.push(reg);
        }
    }
    for reg in with_dead_values {
        separate_components(rec, reg, |_, _| {});
    }
    rec.end(scope);
}

/// The passes before the coalescer go by kill flags, and keep no slots or intervals up to date.
pub fn drop_liveness(rec: &mut Recorder) {
    if rec.has_liveness() {
        rec.set_liveness(Liveness::default());
    }
}

/// Recorded changes to intervals. Keep one for a whole pass.
#[derive(Default)]
pub struct Intervals {
    pub calculator: Calculator,
}

impl Intervals {
    /// Computes an interval afresh. Returns whether it has a dead value, and so may have separate components.
    pub fn compute(&mut self, rec: &mut Recorder, reg: VirtReg) -> bool {
        let interval = self.calculator.compute_interval(rec.code(), reg);
        rec.set_interval(reg, interval);
        clear_kills(rec, reg);
        flag_defs(rec, reg, None)
    }

    /// Shrinks an interval to its reads, and adds the instructions that are then wholly dead to `dead`.
    /// Returns whether it may have separate components.
    pub fn shrink_to_uses(&mut self, rec: &mut Recorder, reg: VirtReg, dead: Option<&mut Vec<Inst>>) -> bool {
        let mut interval = Interval::clone(rec.interval(reg));
        self.calculator.shrink_to_uses(rec.code(), reg, &mut interval);
        let has_dead_value = interval.main.has_dead_value();
        if has_dead_value {
            interval.main.remove_dead_merges();
        }
        if interval != **rec.interval(reg) {
            rec.set_interval(reg, interval);
        }
        flag_defs(rec, reg, dead);
        has_dead_value
    }

    /// Moves each component but that of value 0 to a clone of the register, and returns the clones.
    pub fn separate_components(&mut self, rec: &mut Recorder, reg: VirtReg) -> Vec<VirtReg> {
        separate_components(rec, reg, |_, _| {})
    }

    pub fn remove_def_at(&mut self, rec: &mut Recorder, reg: VirtReg, slot: Slot) {
        rec.edit_interval(reg, |interval, _| interval.remove_def_at(slot));
    }

    pub fn remove_physical_def_at(&mut self, rec: &mut Recorder, reg: PhysReg, slot: Slot) {
        let target = rec.function.target;
        target.units(reg).iter().for_each(|&unit| rec.remove_fixed_def(unit, slot));
    }
}

/// As [`Intervals::separate_components`], with `set_up` making the changes that belong to each clone's event.
pub fn separate_components(
    rec: &mut Recorder,
    reg: VirtReg,
    mut set_up: impl FnMut(&mut Recorder, VirtReg),
) -> Vec<VirtReg> {
    let Some(components) = Components::of(rec.code(), &rec.interval(reg).main) else { return Vec::new() };
    let whole = rec.interval(reg).clone();
    let clones: Vec<_> = (1..components.count()).map(|_| rec.clone_reg(reg, &mut set_up)).collect();
    for at in [rec.uses().operands(reg), rec.uses().debug_uses(reg)].concat() {
        let value = match rec.slots().try_of(at.inst).filter(|_| !rec.function[at.inst].is_debug()) {
            None => whole.main.query(rec.slots().above(&rec.function, at.inst)).value_out(),
            Some(slot) if at.get(&rec.function).reads() => whole.main.query(slot).value_in,
            Some(slot) => whole.main.query(slot).value_defined(),
        };
        if let Some(clone) = value.and_then(|value| components.of_value(value).checked_sub(1)) {
            rec.set_reg(at.inst, at.index(), clones[clone]);
        }
    }
    for (&owner, part) in [reg].iter().chain(&clones).zip(components.distribute(&whole)) {
        rec.set_interval(owner, part);
    }
    clones
}

fn clear_kills(rec: &mut Recorder, reg: VirtReg) {
    let kills = rec.uses().uses(reg).iter().filter(|at| at.get(&rec.function).is_kill());
    for at in kills.copied().collect::<SmallVec<OperandRef, 4>>() {
        rec.set_flag(at.inst, at.index(), RegFlags::KILL, false);
    }
}

/// Marks unread defs `dead`, and partial defs of a register that holds nothing `undef`.
/// Adds wholly dead instructions to `dead`, and returns whether there is an unread def.
pub fn flag_defs(rec: &mut Recorder, reg: VirtReg, mut dead: Option<&mut Vec<Inst>>) -> bool {
    let has_dead_value = rec.interval(reg).main.has_dead_value();
    let tracks_lanes = rec.code().tracks_lanes_of(reg);
    if !has_dead_value && !tracks_lanes {
        return false;
    }
    let interval = rec.interval(reg).clone();
    for (_, def) in interval.main.values().filter(|(_, def)| !def.is_block()) {
        let Some(inst) = rec.slots().inst_at(def) else { continue };
        let mut flag = |flag: RegFlags, applies: fn(RegOperand) -> bool| {
            for index in 0..rec.function[inst].operands.len() {
                let operand = rec.function[inst].reg_at(index);
                if operand.is_some_and(|operand| operand.is_def() && operand.reg == reg && applies(operand)) {
                    rec.set_flag(inst, index, flag, true);
                }
            }
        };
        if tracks_lanes && interval.main.value_before(def).is_none() {
            flag(RegFlags::UNDEF, |operand| operand.sub.is_some());
        }
        if interval.main.segment_at(def).is_some_and(|segment| interval.main.is_dead(segment)) {
            flag(RegFlags::DEAD, |_| true);
            if let Some(dead) = &mut dead
                && rec.function[inst].regs().all(|(_, operand)| operand.is_use() || operand.is_dead())
            {
                dead.push(inst);
            }
        }
    }
    has_dead_value
}
