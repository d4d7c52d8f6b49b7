//! The registers to try for a range: its hints, then its class's order.

use std::borrow::Cow;

use smallvec::SmallVec;

use crate::analysis::UseLists;
use crate::mir::{Reg, VirtReg};
use crate::rules;
use crate::target::{PhysReg, Subtarget};
use crate::timeline::State;

pub struct Order<'a> {
    pub hints: SmallVec<PhysReg, 8>,
    rest: Cow<'a, [PhysReg]>,
}

impl<'a> Order<'a> {
    /// `subtarget` is the function's own, passed apart so that the order can outlive a borrow of the state.
    pub fn new(subtarget: &'a Subtarget, state: &State, uses: &UseLists, reg: VirtReg) -> Self {
        let function = &state.function;
        let mut rest = Cow::Borrowed(subtarget.order(function.class(reg)));
        if !state.withheld.is_empty() {
            rest.to_mut().retain(|&register| !state.is_withheld(register));
        }
        let mut hints = SmallVec::new();
        for register in function[reg].hints.iter().filter_map(|&hint| state.resolve(hint)) {
            if !hints.contains(&register) && rest.contains(&register) {
                hints.push(register);
            }
        }
        let resolve = |other: Reg| state.resolve(other);
        if rules::allocation(function).target_hints(function, uses, reg, &rest, &resolve, &mut hints) {
            rest = Cow::Borrowed(&[]);
        }
        Self { hints, rest }
    }

    pub fn is_hint(&self, register: PhysReg) -> bool {
        self.hints.contains(&register)
    }

    /// The class's order, hints included.
    pub fn class_order(&self) -> &[PhysReg] {
        &self.rest
    }

    pub fn iter(&self) -> impl Iterator<Item = PhysReg> {
        self.up_to(self.rest.len())
    }

    /// The hints, then the first `limit` registers of the class's order.
    pub fn up_to(&self, limit: usize) -> impl Iterator<Item = PhysReg> {
        let others = self.rest.iter().take(limit).filter(|&&register| !self.is_hint(register));
        self.hints.iter().chain(others).copied()
    }
}
