//! How a target's answers vary from one function to another.
//!
//! The describer puts scratch functions into thousands of situations and keeps what it learns as
//! a list of exceptions. Each applies when all its conditions hold, and overrides those before it.

use cranelift_entity::EntityRef;
use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

use super::conditions::{Condition, Situation};
use super::description::Counts;
use super::tables::Runs;
use super::{PhysReg, RegClass, SpillForm, Target};

#[derive(Serialize, Deserialize)]
pub(super) struct Variations {
    /// IR's spelling of each calling convention, by number.
    conventions: Vec<String>,
    conditions: Vec<Condition>,
    /// The first has no conditions.
    exceptions: Vec<Exception>,
    register_lists: Vec<Runs>,
    costs: Vec<Vec<u8>>,
    spill_forms: Vec<SpillForm>,
}

#[derive(Serialize, Deserialize)]
struct Exception {
    when: Vec<u32>,
    /// Positions in [`Answers`], with their new values.
    answers: Vec<(u32, u32)>,
    releases: Runs,
    reserves: Runs,
}

/// The questions about a function, in the order of `describer/answers.h`.
#[derive(Clone, Copy)]
pub(super) enum Hook {
    CalleeSaved,
    /// Callee-saved registers that do not move to the end of an order.
    OrderedInPlace,
    Constant,
    Costs,
    OperandMode,
    LandingPadMask,
    OwnConventionMask,
    CalleeSavedFirstUseCost,
    TracksLanes,
    StackAlign,
    CanRealignStack,
    LocalReassignment,
    ReverseLocalAssignment,
    PriorityTrumpsGlobalness,
    SubregFoldable,
    JoinGlobalCopies,
}

/// The questions about each class, which follow those about the function.
#[derive(Clone, Copy)]
pub(super) enum ClassHook {
    Order,
    LargestLegalSuperClass,
    Spill,
    Reload,
    SpillWeightScale,
    SpillSize,
    SpillAlign,
}

const HOOKS: usize = Hook::JoinGlobalCopies as usize + 1;
const CLASS_HOOKS: usize = ClassHook::SpillAlign as usize + 1;

/// A target's answers about one function. Where one may be absent, it is one more than a number.
pub(super) struct Answers {
    values: Vec<u32>,
    pub reserved: FixedBitSet,
}

impl Answers {
    #[inline]
    pub fn get(&self, hook: Hook) -> u32 {
        self.values[hook as usize]
    }

    #[inline]
    pub fn of_class(&self, class: RegClass, hook: ClassHook) -> u32 {
        self.values[HOOKS + class.index() * CLASS_HOOKS + hook as usize]
    }
}

impl Variations {
    pub fn answers(&self, target: &Target, situation: &Situation) -> Answers {
        let holds: Vec<_> = self.conditions.iter().map(|condition| situation.meets(condition)).collect();
        let mut values = vec![0; HOOKS + target.class_count() * CLASS_HOOKS];
        let mut reserved = FixedBitSet::with_capacity(target.reg_count());
        for exception in &self.exceptions {
            if exception.when.iter().all(|&condition| holds[condition as usize]) {
                for &(position, value) in &exception.answers {
                    values[position as usize] = value;
                }
                exception.releases.iter().for_each(|reg| reserved.remove(reg.index()));
                exception.reserves.iter().for_each(|reg| reserved.insert(reg.index()));
            }
        }
        Answers { values, reserved }
    }

    /// The usual spelling of a calling convention, which IR may also give by number.
    pub fn convention(&self, written: &str) -> Option<&str> {
        let found = match written.strip_prefix("cc").map(str::trim) {
            Some("c") => self.conventions.first(),
            Some(number) => self.conventions.get(number.parse::<usize>().ok()?),
            None => self.conventions.iter().find(|name| *name == written),
        };
        found.map(String::as_str)
    }

    pub fn register_list(&self, answer: u32) -> impl Iterator<Item = PhysReg> {
        self.register_lists[answer as usize].iter()
    }

    pub fn costs(&self, answer: u32) -> &[u8] {
        &self.costs[answer as usize]
    }

    pub fn spill_form(&self, answer: u32) -> Option<&SpillForm> {
        Some(&self.spill_forms[answer.checked_sub(1)? as usize])
    }

    pub fn is_consistent(&self, counts: &Counts) -> bool {
        let mut limits = vec![usize::MAX; HOOKS + counts.classes * CLASS_HOOKS];
        for hook in [Hook::CalleeSaved, Hook::OrderedInPlace, Hook::Constant] {
            limits[hook as usize] = self.register_lists.len();
        }
        limits[Hook::Costs as usize] = self.costs.len();
        limits[Hook::OperandMode as usize] = counts.modes;
        limits[Hook::LandingPadMask as usize] = counts.masks + 1;
        limits[Hook::OwnConventionMask as usize] = counts.masks + 1;
        for of_class in limits[HOOKS..].chunks_mut(CLASS_HOOKS) {
            of_class[ClassHook::Order as usize] = self.register_lists.len();
            of_class[ClassHook::LargestLegalSuperClass as usize] = counts.classes;
            of_class[ClassHook::Spill as usize] = self.spill_forms.len() + 1;
            of_class[ClassHook::Reload as usize] = self.spill_forms.len() + 1;
        }
        let answer_fits = |&(position, value): &(u32, u32)| {
            limits.get(position as usize).is_some_and(|&limit| (value as usize) < limit)
        };
        let exception_fits = |exception: &Exception| {
            exception.when.iter().all(|&condition| (condition as usize) < self.conditions.len())
                && exception.answers.iter().all(answer_fits)
                && exception.releases.all_below(counts.regs)
                && exception.reserves.all_below(counts.regs)
        };
        !limits.contains(&0)
            && self.exceptions.iter().all(exception_fits)
            && self.register_lists.iter().all(|list| list.all_below(counts.regs))
            && self.costs.iter().all(|costs| costs.len() == counts.regs)
            && self.spill_forms.iter().all(|form| form.is_consistent(counts))
    }
}
