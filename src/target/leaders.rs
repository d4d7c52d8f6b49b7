//! The units that can speak for others.
//!
//! Many units exist only to tell a register from its lower part, such as the upper half of `$r8w`. Whatever occupies
//! one of those as a whole register also occupies its leader, so a search for interference may skip it.

use cranelift_entity::EntityRef;

use super::tables::Lists;
use super::{PhysReg, RegUnit, Target};

pub(super) struct Leaders {
    of_unit: Vec<RegUnit>,
    of_reg: Lists<RegUnit>,
}

impl Leaders {
    fn find(target: &Target) -> Self {
        let allocatable = |unit| target.unit_regs(unit).iter().filter(|&&reg| target.is_in_allocatable_class(reg));
        let leader = |unit| {
            let is_always_there = |other: &RegUnit| allocatable(unit).all(|&reg| target.units(reg).contains(other));
            let companions = allocatable(unit).next().map_or(&[][..], |&reg| target.units(reg));
            // The most widely held companion has no leader but itself.
            let companions = companions.iter().copied().filter(is_always_there);
            companions.max_by_key(|&other| allocatable(other).count()).unwrap_or(unit)
        };
        let of_unit: Vec<_> = (0..target.unit_count()).map(RegUnit::new).map(leader).collect();
        let leading = |reg| target.units(reg).iter().copied().filter(|&unit| of_unit[unit.index()] == unit);
        let of_reg = (0..target.reg_count()).map(PhysReg::new).map(leading).collect();
        Self { of_unit, of_reg }
    }
}

impl Target {
    /// A unit that every allocatable register with `unit` has too. Most units lead themselves.
    pub fn leader(&self, unit: RegUnit) -> RegUnit {
        self.leaders().of_unit[unit.index()]
    }

    /// Those of a register's units that lead themselves. Two allocatable registers overlap only if these do.
    #[inline]
    pub fn leading_units(&self, reg: PhysReg) -> &[RegUnit] {
        self.leaders().of_reg.get(reg.index())
    }

    fn leaders(&self) -> &Leaders {
        self.leaders.get_or_init(|| Leaders::find(self))
    }
}
