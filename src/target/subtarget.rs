//! The part of a target that depends on the function: its CPU, calling convention and frame.

use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use cranelift_entity::EntityRef;
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::conditions::Situation;
use super::variations::{Answers, ClassHook, Hook};
use super::{FunctionFacts, PhysReg, RegClass, RegMask, RegUnit, SpillForm, Target, TargetError, amdgpu};

pub struct Subtarget {
    target: &'static Target,
    facts: FunctionFacts,
    features: Vec<&'static str>,
    answers: Answers,
    reserved_units: FixedBitSet,
    constant: FixedBitSet,
    callee_saved_units: FixedBitSet,
    costs: &'static [u8],
    classes: Vec<OnceLock<ClassFacts>>,
    notes: Vec<String>,
}

struct ClassFacts {
    order: Vec<PhysReg>,
    min_cost: u8,
    last_cost_change: usize,
    spill: Option<SpillForm>,
    reload: Option<SpillForm>,
}

impl Subtarget {
    /// The subtarget of a function. Functions with equal facts share one.
    pub fn select(facts: &FunctionFacts) -> Result<Arc<Subtarget>, TargetError> {
        static KNOWN: LazyLock<Mutex<FxHashMap<FunctionFacts, Arc<Subtarget>>>> = LazyLock::new(Mutex::default);
        let known = || KNOWN.lock().expect("nothing panics under this lock");
        let target = Target::for_triple(&facts.triple)?;
        if let Some(found) = known().get(facts).filter(|found| std::ptr::eq(found.target.tables, target.tables)) {
            return Ok(found.clone());
        }
        let subtarget = Arc::new(Self::new(target, facts)?);
        known().insert(facts.clone(), subtarget.clone());
        Ok(subtarget)
    }

    /// A subtarget of this very description, whichever serves the triple.
    pub fn new(target: &'static Target, facts: &FunctionFacts) -> Result<Self, TargetError> {
        let mut notes = Vec::new();
        let situation = Situation::new(target, facts, &mut notes);
        let variations = &target.tables.variations;
        let answers = variations.answers(target, &situation);
        let list = |hook| variations.register_list(answers.get(hook));
        let callee_saved = match &facts.callee_saved {
            Some(names) => names.iter().map(|name| target.named_reg(name)).collect::<Result<_, _>>()?,
            None => list(Hook::CalleeSaved).collect::<Vec<_>>(),
        };
        let saved_units = callee_saved.iter().flat_map(|&reg| target.units(reg));
        let mut subtarget = Self {
            target: target.tables.target(answers.get(Hook::OperandMode) as usize),
            facts: facts.clone(),
            features: target.tables.processors.names(&situation.features),
            reserved_units: FixedBitSet::new(),
            constant: list(Hook::Constant).map(PhysReg::index).collect(),
            callee_saved_units: saved_units.map(|unit| unit.index()).collect(),
            costs: variations.costs(answers.get(Hook::Costs)),
            classes: target.classes().map(|_| OnceLock::new()).collect(),
            answers,
            notes,
        };
        subtarget.reserve_what_probing_cannot_see()?;
        subtarget.reserved_units = subtarget.find_reserved_units();
        Ok(subtarget)
    }

    fn reserve_what_probing_cannot_see(&mut self) -> Result<(), TargetError> {
        let target = self.target;
        match target.name() {
            "amdgcn" => {
                for (reg, reserved) in amdgpu::budgeted_registers(self)? {
                    self.answers.reserved.set(reg.index(), reserved);
                }
            }
            "powerpc64" if !self.has_feature("pcrelative-memops") => {
                for alias in target.aliases(target.named_reg("x2")?) {
                    self.answers.reserved.insert(alias.index());
                }
                let note = "$x2 is reserved, since MIR does not say whether a function needs the TOC pointer";
                self.notes.push(note.into());
            }
            _ => {}
        }
        Ok(())
    }

    fn find_reserved_units(&self) -> FixedBitSet {
        let target = self.target;
        let mut reserved = FixedBitSet::with_capacity(target.unit_count());
        reserved.insert_range(..);
        for reg in target.regs().filter(|&reg| !self.is_reserved(reg)) {
            for unit in target.units(reg) {
                reserved.remove(unit.index());
            }
        }
        let is_all_reserved =
            |&root| self.is_reserved(root) && target.super_regs(root).all(|reg| self.is_reserved(reg));
        for unit in 0..target.unit_count() {
            let roots = target.unit_roots(RegUnit::new(unit));
            if roots.len() > 1 && roots.iter().any(is_all_reserved) {
                reserved.insert(unit);
            }
        }
        reserved
    }

    #[inline]
    pub fn target(&self) -> &'static Target {
        self.target
    }

    pub fn facts(&self) -> &FunctionFacts {
        &self.facts
    }

    /// Whether a feature such as `avx2` is on: named, implied or the CPU's. This is a search.
    pub fn has_feature(&self, name: &str) -> bool {
        self.features.binary_search(&name).is_ok()
    }

    #[inline]
    pub fn is_reserved(&self, reg: PhysReg) -> bool {
        self.answers.reserved.contains(reg.index())
    }

    /// Whether some root of the unit is reserved together with all its super-registers.
    #[inline]
    pub fn is_unit_reserved(&self, unit: RegUnit) -> bool {
        self.reserved_units.contains(unit.index())
    }

    /// Whether the register is in an allocatable class and not reserved.
    #[inline]
    pub fn is_allocatable(&self, reg: PhysReg) -> bool {
        self.target.is_in_allocatable_class(reg) && !self.is_reserved(reg)
    }

    /// Whether the target declares that the register always reads the same, as a zero register does.
    #[inline]
    pub fn is_constant(&self, reg: PhysReg) -> bool {
        self.constant.contains(reg.index())
    }

    /// The registers to try, in order: none reserved, and the callee-saved ones last.
    #[inline]
    pub fn order(&self, class: RegClass) -> &[PhysReg] {
        &self.class(class).order
    }

    #[inline]
    pub fn aliases_callee_saved(&self, reg: PhysReg) -> bool {
        let mut units = self.target.units(reg).iter();
        units.any(|unit| self.callee_saved_units.contains(unit.index()))
    }

    /// What each use of the register costs, such as a longer encoding.
    #[inline]
    pub fn cost(&self, reg: PhysReg) -> u8 {
        self.costs[reg.index()]
    }

    pub fn min_cost(&self, class: RegClass) -> u8 {
        self.class(class).min_cost
    }

    /// The position in the order from which all registers cost the same.
    pub fn last_cost_change(&self, class: RegClass) -> usize {
        self.class(class).last_cost_change
    }

    pub fn callee_saved_first_use_cost(&self) -> u32 {
        self.answers.get(Hook::CalleeSavedFirstUseCost)
    }

    pub fn largest_legal_super_class(&self, class: RegClass) -> RegClass {
        RegClass(self.answers.of_class(class, ClassHook::LargestLegalSuperClass) as u16)
    }

    /// Whether the largest legal super-class has more registers to hand out.
    pub fn is_proper_subclass(&self, class: RegClass) -> bool {
        self.order(self.largest_legal_super_class(class)).len() > self.order(class).len()
    }

    /// Whether liveness is kept by lane.
    #[inline]
    pub fn tracks_lanes(&self) -> bool {
        self.answers.get(Hook::TracksLanes) != 0
    }

    #[inline]
    pub fn tracks_lanes_of(&self, class: RegClass) -> bool {
        self.tracks_lanes() && self.target.class(class).has_disjoint_parts
    }

    /// What the unwinder preserves on the way to a landing pad, if it clobbers more than a call.
    pub fn landing_pad_mask(&self) -> Option<RegMask> {
        self.mask(Hook::LandingPadMask)
    }

    /// Whether a call to a function of this one's convention keeps the register.
    pub fn is_preserved_by_own_convention(&self, reg: PhysReg) -> bool {
        self.mask(Hook::OwnConventionMask).is_some_and(|mask| !self.target.mask_clobbers(mask, reg))
    }

    fn mask(&self, hook: Hook) -> Option<RegMask> {
        let number = self.answers.get(hook).checked_sub(1)?;
        Some(RegMask(number as u16))
    }

    /// In bytes.
    pub fn stack_align(&self) -> u32 {
        self.answers.get(Hook::StackAlign)
    }

    /// Whether a slot may still ask for more than [`stack_align`](Self::stack_align), now that
    /// the reserved registers are fixed.
    pub fn can_realign_stack(&self) -> bool {
        self.answers.get(Hook::CanRealignStack) != 0
    }

    pub fn spill_weight_scale(&self, class: RegClass) -> f32 {
        f32::from_bits(self.answers.of_class(class, ClassHook::SpillWeightScale))
    }

    /// The size of a register's stack slot, in bytes.
    pub fn spill_size(&self, class: RegClass) -> u32 {
        self.answers.of_class(class, ClassHook::SpillSize)
    }

    /// The alignment that a register's stack slot asks for, in bytes.
    pub fn spill_align(&self, class: RegClass) -> u32 {
        self.answers.of_class(class, ClassHook::SpillAlign)
    }

    pub fn local_reassignment(&self) -> bool {
        self.answers.get(Hook::LocalReassignment) != 0
    }

    pub fn reverse_local_assignment(&self) -> bool {
        self.answers.get(Hook::ReverseLocalAssignment) != 0
    }

    pub fn priority_trumps_globalness(&self) -> bool {
        self.answers.get(Hook::PriorityTrumpsGlobalness) != 0
    }

    pub fn subreg_foldable(&self) -> bool {
        self.answers.get(Hook::SubregFoldable) != 0
    }

    pub fn join_global_copies(&self) -> bool {
        self.answers.get(Hook::JoinGlobalCopies) != 0
    }

    /// How to store a register of the class, unless it cannot be spilled.
    pub fn spill_form(&self, class: RegClass) -> Option<&SpillForm> {
        self.class(class).spill.as_ref()
    }

    pub fn reload_form(&self, class: RegClass) -> Option<&SpillForm> {
        self.class(class).reload.as_ref()
    }

    /// What had to be assumed, in sentences for the user.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    #[inline]
    fn class(&self, class: RegClass) -> &ClassFacts {
        self.classes[class.index()].get_or_init(|| self.work_out(class))
    }

    fn work_out(&self, class: RegClass) -> ClassFacts {
        let variations = &self.target.tables.variations;
        let in_place: Vec<_> = variations.register_list(self.answers.get(Hook::OrderedInPlace)).collect();
        let raw_order = variations.register_list(self.answers.of_class(class, ClassHook::Order));
        let mut order: Vec<_> = raw_order.filter(|&reg| !self.is_reserved(reg)).collect();
        order.sort_by_key(|reg| self.aliases_callee_saved(*reg) && !in_place.contains(reg));
        let cost_changes = |pair: &[PhysReg]| self.cost(pair[0]) != self.cost(pair[1]);
        let form = |hook| {
            let mut form = variations.spill_form(self.answers.of_class(class, hook))?.clone();
            if self.target.name() == "amdgcn" {
                amdgpu::use_own_stack_pointer(self, &mut form);
            }
            Some(form)
        };
        ClassFacts {
            min_cost: order.iter().map(|&reg| self.cost(reg)).min().unwrap_or(u8::MAX),
            last_cost_change: order.windows(2).rposition(cost_changes).map_or(0, |before| before + 1),
            order,
            spill: form(ClassHook::Spill),
            reload: form(ClassHook::Reload),
        }
    }
}

impl std::fmt::Debug for Subtarget {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:?} for {:?}", self.target, self.facts)
    }
}
