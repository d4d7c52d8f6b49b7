//! Register classes and the algebra over them.

use std::sync::OnceLock;

use cranelift_entity::EntityRef;
use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

use super::description::{Counts, name_count};
use super::lazy::LazyTable;
use super::tables::{Names, Runs, has_bit};
use super::{LaneMask, PhysReg, RegClass, SubReg, Target};

#[derive(Serialize, Deserialize)]
pub(super) struct StoredClasses {
    names: String,
    infos: LazyTable<ClassInfo>,
    sets: Vec<Vec<u32>>,
}

impl StoredClasses {
    pub fn count(&self) -> usize {
        self.infos.len()
    }

    pub fn is_consistent(&self, counts: &Counts) -> bool {
        let names_classes = |table: &[u16]| {
            table.len() == counts.sub_regs && table.iter().all(|&class| usize::from(class) <= counts.classes)
        };
        let info_fits = |info: Box<ClassInfo>| {
            info.member_runs.all_below(counts.regs)
                && info.projecting.len() == counts.sub_regs
                && info.projecting.iter().all(|&set| (set as usize) < self.sets.len())
                && names_classes(&info.with_sub_reg)
                && names_classes(&info.of_sub_reg)
        };
        let set_fits = |set: &Vec<u32>| !(counts.classes..set.len() * 32).any(|bit| has_bit(set, bit));
        name_count(&self.names) == counts.classes && self.infos.iter().all(info_fits) && self.sets.iter().all(set_fits)
    }

    pub fn load(self) -> Classes {
        Classes {
            names: Names::new(self.names),
            decoded: (0..self.infos.len()).map(|_| OnceLock::new()).collect(),
            infos: self.infos,
            sets: self.sets,
        }
    }
}

pub(super) struct Classes {
    names: Names,
    infos: LazyTable<ClassInfo>,
    decoded: Vec<OnceLock<Box<ClassInfo>>>,
    /// Sets of classes, one bit each. The first is empty.
    sets: Vec<Vec<u32>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ClassInfo {
    /// In LLVM's own case, as its logs spell it.
    pub llvm_name: String,
    /// Every lane that a register of the class has.
    pub lanes: LaneMask,
    /// Whether its registers have two parts that do not overlap.
    pub has_disjoint_parts: bool,
    /// Whether the parts make up the whole register.
    pub is_covered_by_parts: bool,
    /// In bytes, on the default CPU. A slot takes its size from the [`Subtarget`](super::Subtarget).
    pub spill_size: u32,
    /// In bytes.
    pub spill_align: u32,
    pub bits: u32,
    pub priority: u8,
    pub global_priority: bool,
    /// How much one register adds to pressure.
    pub weight: u32,
    pub allocatable: bool,
    /// Negative if the registers can hardly be copied.
    pub copy_cost: i32,
    /// The target's own flags.
    pub ts_flags: u64,
    member_runs: Runs,
    /// By sub-register index, the set of classes whose part of that index lies in this class.
    /// For no index, these are the sub-classes.
    projecting: Vec<u32>,
    /// By sub-register index, one more than the class's number, or 0.
    with_sub_reg: Vec<u16>,
    of_sub_reg: Vec<u16>,
    #[serde(skip)]
    members: OnceLock<(Vec<PhysReg>, FixedBitSet)>,
}

impl ClassInfo {
    /// In the order of the class's definition, reserved ones too.
    pub fn members(&self) -> &[PhysReg] {
        &self.expanded().0
    }

    #[inline]
    pub fn contains(&self, reg: PhysReg) -> bool {
        self.expanded().1.contains(reg.index())
    }

    #[inline]
    fn expanded(&self) -> &(Vec<PhysReg>, FixedBitSet) {
        self.members.get_or_init(|| {
            let members: Vec<_> = self.member_runs.iter().collect();
            let set = members.iter().map(|reg| reg.index()).collect();
            (members, set)
        })
    }
}

/// A class that holds two registers at once, and where each lies in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommonSuperClass {
    pub class: RegClass,
    pub first: SubReg,
    pub second: SubReg,
}

impl Target {
    pub fn class_count(&self) -> usize {
        self.tables.classes.infos.len()
    }

    pub fn classes(&self) -> impl Iterator<Item = RegClass> + use<> {
        (0..self.class_count()).map(RegClass::new)
    }

    #[inline]
    pub fn class(&self, class: RegClass) -> &ClassInfo {
        let classes = &self.tables.classes;
        classes.decoded[class.index()].get_or_init(|| classes.infos.decode(class.index()))
    }

    /// In lower case, as MIR spells it.
    pub fn class_name(&self, class: RegClass) -> &str {
        self.tables.classes.names.list[class.index()]
    }

    /// The name must be in lower case.
    pub fn class_by_name(&self, name: &str) -> Option<RegClass> {
        self.tables.classes.names.find(name)
    }

    /// Whether `sub` is `class` or one of its sub-classes.
    #[inline]
    pub fn has_sub_class_eq(&self, class: RegClass, sub: RegClass) -> bool {
        has_bit(self.projecting(class, SubReg::NONE), sub.index())
    }

    /// The largest class that is a sub-class of both.
    pub fn common_sub_class(&self, a: RegClass, b: RegClass) -> Option<RegClass> {
        if a == b {
            return Some(a);
        }
        self.matching_super_class(a, b, SubReg::NONE)
    }

    /// The largest sub-class whose registers all have the part `index`.
    pub fn sub_class_with_sub_reg(&self, class: RegClass, index: SubReg) -> Option<RegClass> {
        self.class(class).with_sub_reg[index.index()].checked_sub(1).map(RegClass)
    }

    /// The largest sub-class of `whole` whose parts `index` all lie in `part`.
    pub fn matching_super_class(&self, whole: RegClass, part: RegClass, index: SubReg) -> Option<RegClass> {
        // A mode may rule out parts that the tables have, as 32-bit x86 does the low byte of most registers.
        let whole = self.sub_class_with_sub_reg(whole, index)?;
        first_common(self.projecting(whole, SubReg::NONE), self.projecting(part, index))
    }

    /// The smallest class in which a register of `a` and one of `b` can lie so that part `sub_a`
    /// of the first is part `sub_b` of the second.
    pub fn common_super_class(
        &self,
        a: RegClass,
        sub_a: SubReg,
        b: RegClass,
        sub_b: SubReg,
    ) -> Option<CommonSuperClass> {
        let bits = |class| self.class(class).bits;
        // The wider class leads the search, which settles ties as LLVM settles them.
        if bits(a) < bits(b) {
            let found = self.common_super_class(b, sub_b, a, sub_a)?;
            return Some(CommonSuperClass { first: found.second, second: found.first, ..found });
        }
        let places = |class| {
            let indexes = std::iter::once(SubReg::NONE).chain(self.sub_reg_indexes());
            indexes.filter(move |index| self.class(class).projecting[index.index()] != 0)
        };
        let mut best: Option<CommonSuperClass> = None;
        for first in places(a) {
            let shared = self.compose(first, sub_a);
            for second in places(b).filter(|&second| self.compose(second, sub_b) == shared) {
                let Some(class) = first_common(self.projecting(a, first), self.projecting(b, second)) else {
                    continue;
                };
                if bits(class) == bits(a) {
                    return Some(CommonSuperClass { class, first, second });
                }
                if bits(class) > bits(a) && best.is_none_or(|best| bits(class) < bits(best.class)) {
                    best = Some(CommonSuperClass { class, first, second });
                }
            }
        }
        best
    }

    /// The class itself if it is allocatable, or else its largest sub-class that is.
    pub fn allocatable_class(&self, class: RegClass) -> Option<RegClass> {
        self.classes().find(|&sub| self.has_sub_class_eq(class, sub) && self.class(sub).allocatable)
    }

    /// The narrowest class that has the register.
    pub fn minimal_class(&self, reg: PhysReg) -> Option<RegClass> {
        self.classes()
            .filter(|&class| self.class(class).contains(reg))
            .reduce(|best, class| if self.has_sub_class_eq(best, class) { class } else { best })
    }

    #[inline]
    fn projecting(&self, class: RegClass, index: SubReg) -> &[u32] {
        &self.tables.classes.sets[self.class(class).projecting[index.index()] as usize]
    }
}

fn first_common(a: &[u32], b: &[u32]) -> Option<RegClass> {
    let (word, bits) = a.iter().zip(b).map(|(a, b)| a & b).enumerate().find(|(_, bits)| *bits != 0)?;
    Some(RegClass::new(word * 32 + bits.trailing_zeros() as usize))
}
