//! Hint recolouring: once all is assigned, a range that missed its hint spreads its own register along copies.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::Claim;
use super::run::Run;
use crate::analysis::Flow;
use crate::mir::{Reg, VirtReg};
use crate::target::PhysReg;
use crate::timeline::{Kind, Recorder};

/// The far end of a copy.
struct Neighbour {
    reg: Reg,
    register: PhysReg,
    frequency: u64,
}

impl Run<'_> {
    pub fn recolor_hints(&mut self, rec: &mut Recorder) {
        let (mut served, mut visited_for) = (EntitySet::new(), SecondaryMap::<VirtReg, Option<VirtReg>>::new());
        let (mut stack, mut neighbours) = (Vec::new(), Vec::new());
        for start in std::mem::take(&mut self.missed_hints) {
            let Some(register) = rec.assigned(start).filter(|_| served.insert(start)) else { continue };
            visited_for[start] = Some(start);
            stack.push(start);
            while let Some(reg) = stack.pop() {
                if self.move_if_no_worse(rec, reg, register, &mut neighbours) {
                    let unvisited = neighbours.iter().filter_map(|neighbour| neighbour.reg.virt());
                    stack.extend(unvisited.filter(|&next| visited_for[next].replace(start) != Some(start)));
                }
            }
        }
    }

    /// Returns whether the range is in `register` afterwards; if so, `neighbours` are its own.
    fn move_if_no_worse(
        &mut self,
        rec: &mut Recorder,
        reg: VirtReg,
        register: PhysReg,
        neighbours: &mut Vec<Neighbour>,
    ) -> bool {
        let Some(current) = rec.assigned(reg) else { return false };
        let fits = || {
            rec.function.target.class(rec.function.class(reg)).contains(register)
                && !self.forced.contains(reg)
                && self.allocator.matrix.is_free(rec, &Claim::new(rec, reg), register)
        };
        if current != register && !fits() {
            return false;
        }
        neighbours.clear();
        neighbours.extend(neighbours_of(rec, &self.allocator.flow, reg));
        if current == register {
            return true;
        }
        let copy_cost = |own| {
            neighbours
                .iter()
                .filter(|other| other.register != own)
                .fold(0u64, |sum, other| sum.saturating_add(other.frequency))
        };
        let (before, after) = (copy_cost(current), copy_cost(register));
        if after <= before {
            let saved = (before - after) as f64 / self.allocator.flow.entry_frequency() as f64;
            rec.event(Kind::HINT_RECOLOR, reg).fact("from", current).fact("register", register).fact("saved", saved);
            self.allocator.matrix.withdraw(reg);
            self.allocator.place(rec, reg, register);
        }
        after <= before
    }
}

fn neighbours_of(rec: &Recorder, flow: &Flow, reg: VirtReg) -> impl Iterator<Item = Neighbour> {
    let function = &rec.function;
    rec.uses()
        .operands(reg)
        .iter()
        .filter(|operand| function[operand.inst].is_copy() && operand.index() < 2)
        .filter_map(move |operand| {
            let (own, other) = (operand.get(function), function[operand.inst].reg(1 - operand.index()));
            let register = match other.reg {
                Reg::Phys(part) if own.sub.is_some() => {
                    function.target.matching_super_reg(part, own.sub, function.class(reg))?
                }
                Reg::Virt(far) if far == reg || (own.sub.is_some() && other.sub.is_some() && own.sub != other.sub) => {
                    return None;
                }
                far => rec.resolve(far)?,
            };
            Some(Neighbour { reg: other.reg, register, frequency: flow.frequency(function.block_of(operand.inst)) })
        })
}
