//! Physical registers, their units, sub-register indexes and call masks.

use std::sync::OnceLock;

use cranelift_entity::EntityRef;
use serde::{Deserialize, Serialize};

use super::description::{Counts, name_count};
use super::tables::{Lists, Names, has_bit, split_names};
use super::{LaneMask, PhysReg, RegClass, RegMask, RegUnit, SubReg, Target, TargetError};

#[derive(Serialize, Deserialize)]
pub(super) struct StoredRegisters {
    names: String,
    rows: Vec<RegisterRow>,
    shapes: Vec<Shape>,
    unit_roots: Vec<Vec<PhysReg>>,
    sub_reg_names: String,
    sub_regs: Vec<SubRegInfo>,
    covering_lanes: LaneMask,
    mask_names: String,
    masks: Vec<Vec<u32>>,
}

impl StoredRegisters {
    pub fn count(&self) -> usize {
        self.rows.len()
    }

    pub fn sub_reg_count(&self) -> usize {
        self.sub_regs.len()
    }

    pub fn mask_count(&self) -> usize {
        self.masks.len()
    }

    pub fn is_consistent(&self, counts: &Counts) -> bool {
        let row_fits = |(reg, row): (usize, &RegisterRow)| {
            self.shapes.get(row.shape as usize).is_some_and(|shape| {
                let part_fits = |&(index, distance)| {
                    counts.has_sub_reg(index) && counts.has_reg(PhysReg::new(reg).offset(distance))
                };
                let unit_fits = |&offset| usize::from(row.first_unit) + usize::from(offset) < self.unit_roots.len();
                shape.sub_regs.iter().all(part_fits)
                    && shape.units.iter().all(unit_fits)
                    && shape.units.len() == shape.unit_lanes.len()
            })
        };
        let composes = |info: &SubRegInfo| {
            info.composed.len() == counts.sub_regs && info.composed.iter().all(|&index| counts.has_sub_reg(index))
        };
        name_count(&self.names) == counts.regs
            && name_count(&self.sub_reg_names) == counts.sub_regs
            && name_count(&self.mask_names) == counts.masks.max(1)
            && self.unit_roots.len() <= usize::from(u16::MAX)
            && self.rows.iter().enumerate().all(row_fits)
            && self.unit_roots.iter().flatten().all(|&root| counts.has_reg(root))
            && self.sub_regs.iter().all(composes)
            && self.masks.iter().all(|mask| mask.len() == counts.regs.div_ceil(32))
    }

    pub fn load(self) -> Registers {
        let units = self.rows.iter().map(|row| {
            let offsets = self.shapes[row.shape as usize].units.iter();
            offsets.map(|offset| RegUnit(row.first_unit + offset))
        });
        Registers {
            names: Names::starting_at(1, self.names.to_ascii_lowercase()),
            llvm_names: split_names(self.names),
            units: units.collect(),
            rows: self.rows,
            shapes: self.shapes,
            unit_roots: self.unit_roots.into_iter().collect(),
            unit_registers: OnceLock::new(),
            sub_reg_names: Names::starting_at(1, self.sub_reg_names),
            sub_regs: self.sub_regs,
            covering_lanes: self.covering_lanes,
            mask_names: Names::starting_at(self.masks.is_empty().into(), self.mask_names),
            masks: self.masks,
        }
    }
}

pub(super) struct Registers {
    names: Names,
    llvm_names: Vec<&'static str>,
    rows: Vec<RegisterRow>,
    shapes: Vec<Shape>,
    units: Lists<RegUnit>,
    unit_roots: Lists<PhysReg>,
    unit_registers: OnceLock<Lists<PhysReg>>,
    sub_reg_names: Names,
    sub_regs: Vec<SubRegInfo>,
    covering_lanes: LaneMask,
    mask_names: Names,
    masks: Vec<Vec<u32>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RegisterRow {
    shape: u32,
    first_unit: u16,
    encoding: u16,
    in_allocatable_class: bool,
}

/// What registers of one build have in common. Numbers are relative to the register's own.
#[derive(Serialize, Deserialize)]
pub(super) struct Shape {
    /// Sorted by index.
    sub_regs: Vec<(SubReg, i32)>,
    units: Vec<u16>,
    unit_lanes: Vec<LaneMask>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SubRegInfo {
    lanes: LaneMask,
    size: Option<u32>,
    offset: Option<u32>,
    composed: Vec<SubReg>,
    /// Each group of lanes moves by one rotation, into the whole register and out of it.
    lanes_up: Vec<(LaneMask, u32)>,
    lanes_down: Vec<(LaneMask, u32)>,
}

fn rotate_lanes(moves: &[(LaneMask, u32)], lanes: LaneMask) -> LaneMask {
    let moved = moves.iter().map(|&(group, by)| (lanes & group).0.rotate_left(by));
    LaneMask(moved.fold(0, |all, some| all | some))
}

impl Target {
    /// One more than the highest register number, so the length of a map keyed by register.
    pub fn reg_count(&self) -> usize {
        self.tables.registers.rows.len()
    }

    pub fn regs(&self) -> impl Iterator<Item = PhysReg> + use<> {
        (1..self.reg_count()).map(PhysReg::new)
    }

    /// In lower case and without `$`.
    pub fn reg_name(&self, reg: PhysReg) -> &str {
        self.tables.registers.names.list[reg.index()]
    }

    pub fn reg_by_name(&self, name: &str) -> Option<PhysReg> {
        self.tables.registers.names.find(name)
    }

    /// A register as YAML writes it, perhaps with quotes and `$`.
    pub(super) fn named_reg(&self, text: &str) -> Result<PhysReg, TargetError> {
        let name = text.trim_matches(['\'', '"', '$', ' ']);
        self.reg_by_name(name).ok_or_else(|| TargetError::UnknownRegister(name.into()))
    }

    /// The number that stands for the register in machine code.
    pub fn encoding(&self, reg: PhysReg) -> u16 {
        self.tables.registers.rows[reg.index()].encoding
    }

    #[inline]
    pub(super) fn is_in_allocatable_class(&self, reg: PhysReg) -> bool {
        self.tables.registers.rows[reg.index()].in_allocatable_class
    }

    pub fn unit_count(&self) -> usize {
        self.tables.registers.unit_roots.len()
    }

    /// In ascending order.
    #[inline]
    pub fn units(&self, reg: PhysReg) -> &[RegUnit] {
        self.tables.registers.units.get(reg.index())
    }

    /// The lanes of the register that each of its [`units`](Self::units) holds.
    #[inline]
    pub fn unit_lanes(&self, reg: PhysReg) -> &[LaneMask] {
        &self.shape(reg).unit_lanes
    }

    /// The one or two smallest registers that have the unit.
    pub fn unit_roots(&self, unit: RegUnit) -> &[PhysReg] {
        self.tables.registers.unit_roots.get(unit.index())
    }

    /// As in LLVM's dumps: the roots in their own case, joined by `~`.
    pub fn unit_name(&self, unit: RegUnit) -> String {
        let roots = self.unit_roots(unit).iter();
        let names: Vec<_> = roots.map(|root| self.tables.registers.llvm_names[root.index()]).collect();
        names.join("~")
    }

    /// Every register that has the unit, in ascending order.
    pub fn unit_regs(&self, unit: RegUnit) -> &[PhysReg] {
        let table = self.tables.registers.unit_registers.get_or_init(|| {
            let mut lists = vec![Vec::new(); self.unit_count()];
            for reg in self.regs() {
                for unit in self.units(reg) {
                    lists[unit.index()].push(reg);
                }
            }
            lists.into_iter().collect()
        });
        table.get(unit.index())
    }

    #[inline]
    pub fn overlap(&self, a: PhysReg, b: PhysReg) -> bool {
        let others = self.units(b);
        a == b || self.units(a).iter().any(|unit| others.contains(unit))
    }

    /// Every register that overlaps this one, itself included, once each.
    pub fn aliases(&self, reg: PhysReg) -> impl Iterator<Item = PhysReg> {
        let units = self.units(reg);
        units.iter().enumerate().flat_map(move |(position, &unit)| {
            self.unit_regs(unit).iter().copied().filter(move |&alias| {
                let earlier = &units[..position];
                !self.units(alias).iter().any(|unit| earlier.contains(unit))
            })
        })
    }

    /// The part of a register that an index names; the register itself for [`SubReg::NONE`].
    #[inline]
    pub fn sub_reg(&self, reg: PhysReg, index: SubReg) -> Option<PhysReg> {
        if index.is_none() {
            return Some(reg);
        }
        let parts = &self.shape(reg).sub_regs;
        let position = parts.binary_search_by_key(&index, |part| part.0).ok()?;
        Some(reg.offset(parts[position].1))
    }

    /// Every proper part of a register, with its index.
    pub fn sub_regs(&self, reg: PhysReg) -> impl Iterator<Item = (SubReg, PhysReg)> {
        let parts = self.shape(reg).sub_regs.iter();
        parts.map(move |&(index, distance)| (index, reg.offset(distance)))
    }

    /// Every register that has this one as a proper part.
    pub fn super_regs(&self, reg: PhysReg) -> impl Iterator<Item = PhysReg> {
        self.regs_sharing_first_unit(reg).filter(move |&whole| self.sub_reg_index(whole, reg).is_some())
    }

    /// The index under which `part` is a proper part of `whole`.
    pub fn sub_reg_index(&self, whole: PhysReg, part: PhysReg) -> Option<SubReg> {
        let mut parts = self.sub_regs(whole);
        parts.find(|&(_, reg)| reg == part).map(|(index, _)| index)
    }

    /// Whether `part` is `whole` or a part of it.
    pub fn has_sub_reg_eq(&self, whole: PhysReg, part: PhysReg) -> bool {
        whole == part || self.sub_reg_index(whole, part).is_some()
    }

    /// The register of `class` whose part `index` is `part`.
    pub fn matching_super_reg(&self, part: PhysReg, index: SubReg, class: RegClass) -> Option<PhysReg> {
        let class = self.class(class);
        self.regs_sharing_first_unit(part)
            .find(|&whole| class.contains(whole) && self.sub_reg(whole, index) == Some(part))
    }

    fn regs_sharing_first_unit(&self, reg: PhysReg) -> impl Iterator<Item = PhysReg> {
        let first = self.units(reg).first();
        first.map_or(&[][..], |&unit| self.unit_regs(unit)).iter().copied()
    }

    #[inline]
    fn shape(&self, reg: PhysReg) -> &Shape {
        &self.tables.registers.shapes[self.tables.registers.rows[reg.index()].shape as usize]
    }

    /// Every sub-register index but [`SubReg::NONE`].
    pub fn sub_reg_indexes(&self) -> impl Iterator<Item = SubReg> + use<> {
        (1..self.tables.registers.sub_regs.len()).map(SubReg::new)
    }

    pub fn sub_reg_name(&self, index: SubReg) -> &str {
        self.tables.registers.sub_reg_names.list[index.index()]
    }

    pub fn sub_reg_by_name(&self, name: &str) -> Option<SubReg> {
        self.tables.registers.sub_reg_names.find(name)
    }

    /// The index of part `inner` of part `outer`; [`SubReg::NONE`] if there is no such part.
    #[inline]
    pub fn compose(&self, outer: SubReg, inner: SubReg) -> SubReg {
        self.tables.registers.sub_regs[outer.index()].composed[inner.index()]
    }

    /// [`LaneMask::ALL`] for [`SubReg::NONE`].
    #[inline]
    pub fn sub_reg_lanes(&self, index: SubReg) -> LaneMask {
        self.tables.registers.sub_regs[index.index()].lanes
    }

    /// Turns lanes of the part `index` into lanes of the whole register.
    pub fn compose_lanes(&self, index: SubReg, lanes: LaneMask) -> LaneMask {
        rotate_lanes(&self.tables.registers.sub_regs[index.index()].lanes_up, lanes)
    }

    /// Turns lanes of the whole register into lanes of the part `index`.
    pub fn reverse_compose_lanes(&self, index: SubReg, lanes: LaneMask) -> LaneMask {
        rotate_lanes(&self.tables.registers.sub_regs[index.index()].lanes_down, lanes)
    }

    /// In bits, if the part has one size.
    pub fn sub_reg_size(&self, index: SubReg) -> Option<u32> {
        self.tables.registers.sub_regs[index.index()].size
    }

    /// In bits, if the part is contiguous.
    pub fn sub_reg_offset(&self, index: SubReg) -> Option<u32> {
        self.tables.registers.sub_regs[index.index()].offset
    }

    /// The lanes whose sub-registers leave no bit of their super-registers out.
    pub fn covering_lanes(&self) -> LaneMask {
        self.tables.registers.covering_lanes
    }

    pub fn masks(&self) -> impl Iterator<Item = RegMask> + use<> {
        (0..self.tables.registers.masks.len()).map(RegMask::new)
    }

    /// In lower case, as MIR spells it.
    pub fn mask_name(&self, mask: RegMask) -> &str {
        self.tables.registers.mask_names.list[mask.index()]
    }

    pub fn mask_by_name(&self, name: &str) -> Option<RegMask> {
        self.tables.registers.mask_names.find(name)
    }

    /// One bit a register, by number, set where the register is preserved.
    #[inline]
    pub fn mask_words(&self, mask: RegMask) -> &[u32] {
        &self.tables.registers.masks[mask.index()]
    }

    #[inline]
    pub fn mask_clobbers(&self, mask: RegMask, reg: PhysReg) -> bool {
        !has_bit(self.mask_words(mask), reg.index())
    }
}

impl PhysReg {
    #[inline]
    fn offset(self, distance: i32) -> Self {
        Self(i32::from(self.0).wrapping_add(distance) as u16)
    }
}
