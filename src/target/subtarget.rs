//! The part of a target that depends on the function: its CPU, calling convention and frame.

use std::sync::{Arc, OnceLock};

use cranelift_entity::EntityRef;
use fixedbitset::FixedBitSet;

use super::{FunctionFacts, PhysReg, RegClass, RegMask, RegUnit, SpillForm, Target, TargetError};

pub struct Subtarget {
    target: &'static Target,
    facts: FunctionFacts,
    features: Vec<&'static str>,
    reserved: FixedBitSet,
    reserved_units: FixedBitSet,
    allocatable: FixedBitSet,
    constant: FixedBitSet,
    callee_saved: Vec<PhysReg>,
    callee_saved_units: FixedBitSet,
    costs: Vec<u8>,
    hooks: Hooks,
    classes: Vec<OnceLock<ClassFacts>>,
    notes: Vec<String>,
}

struct Hooks {
    callee_saved_first_use_cost: u32,
    tracks_lanes: bool,
    landing_pad_mask: Option<RegMask>,
    stack_align: u32,
    can_realign_stack: bool,
    local_reassignment: bool,
    reverse_local_assignment: bool,
    priority_trumps_globalness: bool,
    subreg_foldable: bool,
    join_global_copies: bool,
}

#[derive(Default)]
struct ClassFacts {
    order: Vec<PhysReg>,
    min_cost: u8,
    last_cost_change: usize,
    largest_legal_super_class: RegClass,
    spill_weight_scale: f32,
    spill: Option<SpillForm>,
    reload: Option<SpillForm>,
}

impl Subtarget {
    /// The subtarget of a function. Functions with equal facts share one.
    pub fn select(facts: &FunctionFacts) -> Result<Arc<Subtarget>, TargetError> {
        Err(TargetError::UnknownTriple(facts.triple.clone()))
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
        self.reserved.contains(reg.index())
    }

    /// Whether some root of the unit is reserved together with all its super-registers.
    #[inline]
    pub fn is_unit_reserved(&self, unit: RegUnit) -> bool {
        self.reserved_units.contains(unit.index())
    }

    /// Whether the register is in an allocatable class and not reserved.
    #[inline]
    pub fn is_allocatable(&self, reg: PhysReg) -> bool {
        self.allocatable.contains(reg.index())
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

    pub fn callee_saved(&self) -> &[PhysReg] {
        &self.callee_saved
    }

    #[inline]
    pub fn aliases_callee_saved(&self, reg: PhysReg) -> bool {
        let mut units = self.target.units(reg).iter();
        units.any(|unit| self.callee_saved_units.contains(unit.index()))
    }

    /// The last of [`callee_saved`](Self::callee_saved) that holds the register's first saved unit.
    pub fn callee_saved_alias(&self, reg: PhysReg) -> Option<PhysReg> {
        let mut units = self.target.units(reg).iter();
        let unit = units.find(|unit| self.callee_saved_units.contains(unit.index()))?;
        let mut saved = self.callee_saved.iter().copied();
        saved.rfind(|&saved| self.target.units(saved).contains(unit))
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
        self.hooks.callee_saved_first_use_cost
    }

    pub fn largest_legal_super_class(&self, class: RegClass) -> RegClass {
        self.class(class).largest_legal_super_class
    }

    /// Whether the largest legal super-class has more registers to hand out.
    pub fn is_proper_subclass(&self, class: RegClass) -> bool {
        self.order(self.largest_legal_super_class(class)).len() > self.order(class).len()
    }

    /// Whether liveness is kept by lane.
    #[inline]
    pub fn tracks_lanes(&self) -> bool {
        self.hooks.tracks_lanes
    }

    #[inline]
    pub fn tracks_lanes_of(&self, class: RegClass) -> bool {
        self.tracks_lanes() && self.target.class(class).has_disjoint_parts
    }

    /// What the unwinder preserves on the way to a landing pad, if it clobbers more than a call.
    pub fn landing_pad_mask(&self) -> Option<RegMask> {
        self.hooks.landing_pad_mask
    }

    /// In bytes.
    pub fn stack_align(&self) -> u32 {
        self.hooks.stack_align
    }

    /// Whether a slot may still ask for more than [`stack_align`](Self::stack_align), now that
    /// the reserved registers are fixed.
    pub fn can_realign_stack(&self) -> bool {
        self.hooks.can_realign_stack
    }

    pub fn spill_weight_scale(&self, class: RegClass) -> f32 {
        self.class(class).spill_weight_scale
    }

    pub fn local_reassignment(&self) -> bool {
        self.hooks.local_reassignment
    }

    pub fn reverse_local_assignment(&self) -> bool {
        self.hooks.reverse_local_assignment
    }

    pub fn priority_trumps_globalness(&self) -> bool {
        self.hooks.priority_trumps_globalness
    }

    pub fn subreg_foldable(&self) -> bool {
        self.hooks.subreg_foldable
    }

    pub fn join_global_copies(&self) -> bool {
        self.hooks.join_global_copies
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
        self.classes[class.index()].get_or_init(ClassFacts::default)
    }
}

impl std::fmt::Debug for Subtarget {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:?} for {:?}", self.target, self.facts)
    }
}
