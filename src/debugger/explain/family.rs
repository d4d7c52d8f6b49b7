//! Who was cut from whom, and who was joined into whom, over a whole timeline.

use std::iter::successors;

use cranelift_entity::SecondaryMap;

use crate::llvm::debug_info::Variable;
use crate::mir::{Reg, VirtReg};
use crate::timeline::{EventId, Kind, Timeline};

#[derive(Default)]
pub struct Family {
    births: SecondaryMap<VirtReg, Option<(EventId, Option<VirtReg>)>>,
    joins: SecondaryMap<VirtReg, Option<(EventId, Reg)>>,
}

impl Family {
    pub fn of(timeline: &Timeline) -> Self {
        let mut family = Self::default();
        for (id, event) in timeline.iter() {
            let Some(reg) = event.subject.virt() else { continue };
            match event.kind {
                Kind::NEW | Kind::CLONE => {
                    // A remat's register is cloned from the original, but stands for the piece being spilled.
                    let spill = timeline.ancestors(id).find(|&id| timeline[id].kind == Kind::SPILL);
                    let source = event.get("source").virt();
                    let spilled = spill.and_then(|spill| timeline[spill].subject.virt());
                    let kin = spilled.filter(|&piece| family.line(piece).any(|reg| Some(reg) == source));
                    family.births[reg] = Some((id, kin.or(source)));
                }
                Kind::JOIN => {
                    let into = event.get("into");
                    family.joins[reg] =
                        into.virt().map(Reg::Virt).or(into.phys().map(Reg::Phys)).map(|into| (id, into));
                }
                _ => {}
            }
        }
        family
    }

    /// The event that created a register, and the one that it was cut from. None for a register of the input.
    pub fn birth(&self, reg: VirtReg) -> Option<(EventId, Option<VirtReg>)> {
        self.births[reg]
    }

    /// The register, then those that it was cut from.
    pub fn line(&self, reg: VirtReg) -> impl Iterator<Item = VirtReg> {
        successors(Some(reg), |&reg| self.births[reg]?.1.filter(|&parent| parent < reg))
    }

    /// The register and all that was cut from it, oldest first.
    pub fn with_descendants(&self, reg: VirtReg) -> Vec<VirtReg> {
        let mut members = vec![reg];
        for (child, birth) in self.births.iter().skip(reg.as_u32() as usize + 1) {
            if birth.and_then(|birth| birth.1).is_some_and(|parent| members.binary_search(&parent).is_ok()) {
                members.push(child);
            }
        }
        members
    }

    /// Each join that renames the register's value, with its name afterwards.
    pub fn joins(&self, reg: VirtReg) -> impl Iterator<Item = (EventId, Reg)> {
        successors(self.joins[reg], |&(id, into)| self.joins[into.virt()?].filter(|next| next.0 > id))
    }

    /// The oldest register that it was cut from, or itself.
    pub fn root(&self, reg: VirtReg) -> VirtReg {
        self.line(reg).last().unwrap_or(reg)
    }

    /// The source variables that each root holds, as the user reads them.
    pub fn variables_by_root(&self, variables: &[Variable]) -> SecondaryMap<VirtReg, Vec<String>> {
        let mut held = SecondaryMap::<_, Vec<_>>::new();
        for variable in variables {
            let name = variable.to_string();
            for &reg in &variable.regs {
                let names = &mut held[self.root(self.survivor(reg))];
                if !names.contains(&name) {
                    names.push(name.clone());
                }
            }
        }
        held
    }

    /// Its last virtual name.
    pub fn survivor(&self, reg: VirtReg) -> VirtReg {
        self.joins(reg).filter_map(|join| join.1.virt()).last().unwrap_or(reg)
    }
}
