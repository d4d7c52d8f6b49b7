//! Replacing a copy that cannot be joined by a clone of the cheap instruction that computed its source.

use smallvec::SmallVec;

use super::attempt::Attempt;
use super::{Coalescer, rename, shrink_and_sweep};
use crate::analysis::{CopyPair, LiveRange, SubRange};
use crate::mir::{Inst, Reg, RegFlags, RegOperand, VirtReg};
use crate::passes::edit::{Position, Remat, RematRefusal};
use crate::target::{LaneMask, Opcode, PhysReg, RegClass, SubReg};
use crate::timeline::Recorder;

/// The source is itself a copy, so a later join may uncover a def that can be cloned.
pub const COPIED_VALUE: &str = "copied-value";

/// With this many copies of one source left, it is shrunk once at the end instead of after each.
const MANY_COPIES: usize = 100;

/// Returns the copy's source, which has lost a reader, or the word for why it cannot be done.
pub fn replace_copy(rec: &mut Recorder, attempt: Attempt, pair: CopyPair) -> Result<VirtReg, &'static str> {
    let copy = attempt.copy;
    let source = attempt.ends.from.reg.virt().ok_or("physical-source")?;
    // A physical destination is widened to the register that the whole source would have been.
    let destination = if pair.is_flipped { pair.absorbed.into() } else { pair.survivor };
    let (source_index, destination_index) = pair.indices();
    let remat = cheap_def(rec, copy, source)?;
    let function = &rec.function;
    let written = function[copy].reg(0);
    if (source_index.is_some() && destination_index.is_some()) || (written.sub.is_some() && !written.is_undef()) {
        return Err("partial-copy");
    }
    let def_class = function.info(remat.def).operand_class(0);
    let def_index = function.target.compose(source_index, function[remat.def].reg(0).sub);
    let shape = match destination {
        Reg::Virt(reg) => Shape::find(rec, reg, pair, def_class, def_index, destination_index).map(Some),
        _ => check_physical(rec, copy, remat.def, destination, def_class).map(|()| None),
    }?;

    let old = function[copy].clone();
    let explicit = function.info(copy).operands.len();
    let clone = remat.insert(rec, destination, source_index, Position::InPlaceOf(copy));
    match (shape, written.phys()) {
        (Some(shape), _) => shape.apply(rec, clone),
        (None, Some(wanted)) => define_physical(rec, clone, wanted),
        (None, None) => {}
    }
    rec.edit_instr(clone, |instr| {
        instr.debug_location = old.debug_location;
        instr.operands.extend(old.operands.iter().skip(explicit).filter(|operand| operand.reg().is_some()));
    });
    record_physical_defs(rec, clone);
    if rec.uses().uses(source).is_empty() {
        adopt_debug_values(rec, source, destination, clone);
    }
    Ok(source)
}

impl Coalescer {
    pub(super) fn shrink_remat_source(&mut self, rec: &mut Recorder, source: VirtReg) {
        if self.overlong.contains(&source) {
            return;
        }
        if rec.uses().uses(source).iter().filter(|at| rec.function[at.inst].is_copy_like()).count() < MANY_COPIES {
            shrink_and_sweep(rec, &mut self.intervals, source);
        } else {
            self.overlong.push(source);
        }
    }
}

/// The instruction that computes all of what the copy reads, if it is worth cloning there.
fn cheap_def(rec: &Recorder, copy: Inst, source: VirtReg) -> Result<Remat, &'static str> {
    let (function, slot, range) = (&rec.function, rec.slots().of(copy), &rec.interval(source).main);
    let value = range.query(slot).value_in.filter(|&value| !range.is_phi(value));
    let def = value.and_then(|value| rec.slots().inst_at(range.def(value))).ok_or(RematRefusal::NoDef.name())?;
    if function[def].is_copy_like() {
        return Err(COPIED_VALUE);
    }
    let remat = Remat::of_def(rec, def, slot, true).map_err(RematRefusal::name)?;
    let defines_all = |def: RegOperand| def.is_def() && def.reg == source && (def.sub.is_none() || def.is_undef());
    let is_plain = function[def].regs().any(|(_, operand)| defines_all(operand))
        && function.info(def).def_count == 1
        && function.is_safe_to_move(def, false)
        && !function.is_bundled(def);
    if is_plain { Ok(remat) } else { Err(RematRefusal::NotRematerializable.name()) }
}

/// Checks that a clone of `def` can write `whole`, of which the copy may write only a part.
fn check_physical(
    rec: &Recorder,
    copy: Inst,
    def: Inst,
    whole: Reg,
    class: Option<RegClass>,
) -> Result<(), &'static str> {
    let (function, target, slot) = (&rec.function, rec.function.target, rec.slots().of(copy));
    let (Some(whole), Some(wanted)) = (whole.phys(), function[copy].reg(0).phys()) else { return Err("wrong-class") };
    let mut extra_units = target.units(whole).iter().filter(|unit| !target.units(wanted).contains(unit));
    if extra_units.any(|&unit| rec.live.fixed[unit].iter().any(|span| span.start <= slot && slot < span.end)) {
        return Err("partial-copy");
    }
    let written = target.sub_reg(whole, function[def].reg(0).sub);
    let fits = class.zip(written).is_some_and(|(class, written)| target.class(class).contains(written));
    if fits || function[def].opcode == Opcode::IMPLICIT_DEF { Ok(()) } else { Err("wrong-class") }
}

/// What a virtual destination becomes so that the clone can define it.
#[derive(Clone, Copy)]
struct Shape {
    reg: VirtReg,
    class: RegClass,
    /// The part of it that the clone writes.
    def_index: SubReg,
    /// The part of it that its old self is.
    own_index: SubReg,
}

impl Shape {
    fn find(
        rec: &Recorder,
        reg: VirtReg,
        pair: CopyPair,
        def_class: Option<RegClass>,
        def_index: SubReg,
        own_index: SubReg,
    ) -> Result<Self, &'static str> {
        let target = rec.function.target;
        // If the copy takes just the part that the def writes, the destination need not grow.
        let direct = def_class.filter(|_| own_index.is_some() && def_index == own_index);
        if let Some(class) = direct.and_then(|class| target.common_sub_class(class, rec.function.class(reg))) {
            return Ok(Self { reg, class, def_index: SubReg::NONE, own_index: SubReg::NONE });
        }
        let class = pair.class.and_then(|joined| match def_class {
            Some(needed) if def_index.is_some() => target.matching_super_class(joined, needed, def_index),
            Some(needed) => target.common_sub_class(joined, needed),
            None => Some(joined),
        });
        Ok(Self { reg, class: class.ok_or("wrong-class")?, def_index, own_index })
    }

    fn apply(self, rec: &mut Recorder, clone: Inst) {
        let (Self { reg, class, def_index, own_index }, target) = (self, rec.function.target);
        rec.set_class(reg, class);
        if own_index.is_some() && !rec.interval(reg).subs.is_empty() {
            rec.edit_interval(reg, |interval, _| {
                interval.subs.iter_mut().for_each(|sub| sub.lanes = target.compose_lanes(own_index, sub.lanes));
            });
        }
        let tracks_lanes = rec.function.subtarget.tracks_lanes_of(class);
        if own_index.is_some() || tracks_lanes {
            rename::into_virtual(rec, reg, reg, own_index);
        }
        rec.edit_operand(clone, 0, |def| {
            *def = def.with_sub(def_index).with_flag(RegFlags::UNDEF, def_index.is_some())
        });
        if !rec.interval(reg).subs.is_empty() || (tracks_lanes && def_index.is_some()) {
            self.define_lanes(rec, clone);
        }
    }

    /// Makes exactly the lanes that the clone writes start there.
    fn define_lanes(&self, rec: &mut Recorder, clone: Inst) {
        let target = rec.function.target;
        let all = target.class(self.class).lanes;
        let written = all & target.sub_reg_lanes(self.def_index);
        let def = rec.slots().of(clone).for_def(rec.function[clone].reg(0).is_early_clobber());
        rec.edit_interval(self.reg, |interval, _| {
            if interval.subs.is_empty() {
                let parts = [all & !written, written].into_iter().filter(|lanes| lanes.any());
                interval.subs.extend(parts.map(|lanes| SubRange { lanes, range: interval.main.clone() }));
            }
            let untracked = written & !interval.subs.iter().fold(LaneMask::NONE, |lanes, sub| lanes | sub.lanes);
            if untracked.any() {
                interval.subs.insert(0, SubRange { lanes: untracked, range: LiveRange::default() });
            }
            for SubRange { lanes, range } in &mut interval.subs {
                match (lanes.intersects(written), range.value_at(def.register())) {
                    (true, None) => _ = range.add_dead_def(def),
                    (false, Some(value)) => range.remove_value(value),
                    _ => {}
                }
            }
            interval.subs.retain(|sub| !sub.range.is_empty());
        });
    }
}

/// If the clone writes a register of another width than the copy did, that def is dead and the wanted one is added.
fn define_physical(rec: &mut Recorder, clone: Inst, wanted: PhysReg) {
    if rec.function[clone].reg(0).reg != wanted {
        rec.edit_instr(clone, |instr| {
            instr.operands[0] = instr.reg(0).with_flag(RegFlags::DEAD, true).into();
            if !instr.regs().any(|(_, operand)| operand.is_def() && operand.reg == wanted) {
                instr.operands.push(RegOperand::new(wanted, RegFlags::DEF | RegFlags::IMPLICIT).into());
            }
        });
    }
}

/// The clone may write more than the copy did, such as the flags.
fn record_physical_defs(rec: &mut Recorder, clone: Inst) {
    let (target, slot) = (rec.function.target, rec.slots().of(clone).register());
    let defs = rec.function[clone].regs().filter(|(_, operand)| operand.is_def()).filter_map(|(_, def)| def.phys());
    let units: SmallVec<_, 8> = defs.flat_map(|reg| target.units(reg)).collect();
    units.into_iter().for_each(|&unit| rec.add_fixed_dead_def(unit, slot));
}

/// The source is about to go, so its variables move to the clone's result, directly below the clone.
fn adopt_debug_values(rec: &mut Recorder, source: VirtReg, destination: Reg, clone: Inst) {
    for at in rec.uses().debug_uses(source).to_vec() {
        match destination {
            Reg::Phys(reg) => rename::make_physical(rec, at.inst, at.index(), reg),
            _ => rec.set_reg(at.inst, at.index(), destination),
        }
        rec.move_to(at.inst, rec.function.after(clone));
    }
}
