//! Whether an instruction after allocation is one from before, and what became of each operand.

use std::ops::Range;

use super::forms::Key;
use super::movable::explicit;
use super::program::Program;
use super::storage::{Cell, Span};
use crate::mir::{Inst, Instr, Operand, RegOperand};
use crate::rules::meaning;
use crate::target::{Fold, Opcode, OpcodeFlags};

/// What stands in the place of an operand.
#[derive(Clone, Debug)]
pub enum Counterpart {
    /// The operand with this index.
    Operand(usize),
    /// These operands, which address memory.
    Memory(Range<usize>),
    /// These operands, which address one element of so many bits that is repeated.
    Element(Range<usize>, u8),
    /// The place `found` in the slot that an operand names, for the only bits that are `read`.
    Part { place: usize, read: Range<u32>, found: Span },
}

impl Counterpart {
    pub fn element_bits(&self) -> Option<u8> {
        if let Self::Element(_, bits) = *self { Some(bits) } else { None }
    }
}

/// The index of each operand before, with its counterpart.
pub type Mapping = Vec<(usize, Counterpart)>;

pub struct Shapes<'p, 'a> {
    pub before: &'p Program<'a>,
    pub after: &'p Program<'a>,
    pub old: Inst,
    pub new: Inst,
}

impl Shapes<'_, '_> {
    fn instrs(&self) -> (&Instr, &Instr) {
        (&self.before.function[self.old], &self.after.function[self.new])
    }

    /// Every way to read the new instruction as the old one. They differ only in the order of the inputs.
    pub fn mappings(&self) -> Vec<Mapping> {
        let (old, new) = self.instrs();
        let order: Vec<usize> = explicit(old).map(|(index, _)| index).collect();
        let mut found = self.in_order(old.opcode, &order);
        found.extend(self.narrowed());
        let is_read = |position: u8| {
            order.get(usize::from(position)).and_then(|&index| old.reg_at(index)).is_some_and(RegOperand::is_use)
        };
        // Only folding gives an allocator a reason to commute.
        for swap in self.before.function.info(self.old).commutations.iter().filter(|_| old.opcode != new.opcode) {
            if !swap.involves_immediate && is_read(swap.first) && is_read(swap.second) {
                let mut swapped = order.clone();
                swapped.swap(swap.first.into(), swap.second.into());
                found.extend(self.in_order(swap.opcode.unwrap_or(old.opcode), &swapped));
            }
        }
        found.into_iter().filter_map(|mapping| self.with_implicit_operands(mapping)).collect()
    }

    /// Whether it was folded, and its immediate decides if two inputs may be swapped, as a truth table does.
    pub fn may_be_commuted(&self) -> bool {
        let (old, new) = self.instrs();
        let inputs =
            explicit(old).filter_map(|(_, operand)| operand.reg()).filter(|input| input.is_use() && !input.is_tied());
        old.opcode != new.opcode
            && self.before.function.info(self.old).has(OpcodeFlags::COMMUTABLE)
            && old.operands.iter().any(|operand| operand.imm().is_some())
            && inputs.count() > 1
            && self.narrowed().is_none()
    }

    /// The mappings for the old instruction as `opcode`, with its explicit operands in `order`.
    fn in_order(&self, opcode: Opcode, order: &[usize]) -> Vec<Mapping> {
        let (target, (old, new)) = (self.before.function.target, self.instrs());
        let places: Vec<usize> = explicit(new).map(|(index, _)| index).collect();
        if opcode == new.opcode {
            let mapping = self.fold(order, &places, 0..0).or_else(|| self.folded_stack_map(order, &places));
            return mapping.into_iter().collect();
        }
        let same_register = |a: usize, b: usize| {
            let reg = |position: usize| old.reg_at(*order.get(position)?).map(|operand| (operand.reg, operand.sub));
            reg(a).is_some() && reg(a) == reg(b)
        };
        let gives_new = |fold: Option<&Fold>| fold.is_some_and(|fold| fold.memory_opcode == new.opcode);
        let single = (0..order.len()).filter(|&position| gives_new(target.fold(opcode, position)));
        let mut found: Vec<_> =
            single.filter_map(|position| self.fold(order, &places, position..position + 1)).collect();
        found.extend((0..order.len()).filter_map(|position| {
            let bits = target.broadcast_fold(opcode, position).filter(|&fold| gives_new(Some(fold)))?.element_bits?;
            let mut mapping = self.fold(order, &places, position..position + 1)?;
            let Counterpart::Memory(address) = mapping[position].1.clone() else { return None };
            mapping[position].1 = Counterpart::Element(address, bits);
            Some(mapping)
        }));
        if same_register(0, 1) && gives_new(target.read_modify_write_fold(opcode)) {
            found.extend(self.fold(order, &places, 0..2));
        }
        if same_register(0, 1) && meaning::is_self_test_folded(target, opcode, new) {
            found.extend(self.fold(order, &places[..places.len() - 1], 0..2));
        }
        found
    }

    /// The mapping for a second source of which only the part that is needed comes from its slot.
    fn narrowed(&self) -> Option<Mapping> {
        let ((old, new), keys) = (self.instrs(), &self.after.keys);
        let read = meaning::narrowed_source(self.before.function.target, old, new)?;
        let address: Vec<Key> = new.operands.get(2..7)?.iter().map(|operand| keys.of(operand)).collect();
        let [_, Key::Imm(1), Key::Absent, Key::Imm(bytes @ 0..16), Key::Absent] = address[..] else { return None };
        let cell = Cell::Slot(keys.spill_slot(&new.operands[2])?);
        let found = Span { cell, offset: bytes as u32 * 8, bits: read.len() as u32 };
        let kept = |index| {
            (old.reg_at(index).is_some() && self.is_alike(index, index)).then_some((index, Counterpart::Operand(index)))
        };
        old.reg_at(2).filter(|source| source.is_use())?;
        Some(vec![kept(0)?, kept(1)?, (2, Counterpart::Part { place: 2, read, found })])
    }

    /// Pairs the operands off, but for those at the positions `folded`, which all become one address.
    fn fold(&self, order: &[usize], places: &[usize], folded: Range<usize>) -> Option<Mapping> {
        let address = places.len().checked_sub(order.len() - folded.len())?;
        if folded.is_empty() != (address == 0) {
            return None;
        }
        let pair = |(position, &index): (usize, &usize)| {
            if folded.contains(&position) {
                self.instrs().0.reg_at(index)?;
                return Some((index, Counterpart::Memory(places[folded.start]..places[folded.start] + address)));
            }
            let place = places[if position < folded.start { position } else { position + address - folded.len() }];
            self.is_alike(index, place).then_some((index, Counterpart::Operand(place)))
        };
        order.iter().enumerate().map(pair).collect()
    }

    fn is_alike(&self, index: usize, place: usize) -> bool {
        let (old, new) = self.instrs();
        let (old, new) = (&old.operands[index], &new.operands[place]);
        self.before.keys.of(old) == self.after.keys.of(new)
            && old.reg().map(RegOperand::is_def) == new.reg().map(RegOperand::is_def)
    }

    /// A stack map says that a value is in a slot with the operands `1, size, slot, 0`. A statepoint then
    /// has no result for it, since the collector updates the slot.
    fn folded_stack_map(&self, order: &[usize], places: &[usize]) -> Option<Mapping> {
        let (old, new) = self.instrs();
        if !matches!(old.opcode, Opcode::STATEPOINT | Opcode::STACKMAP | Opcode::PATCHPOINT) {
            return None;
        }
        let is_result =
            |instr: &Instr, index: usize| instr.reg_at(index).is_some_and(|def| def.is_def() && def.is_tied());
        let (mut mapping, mut place) =
            (Mapping::new(), places.iter().take_while(|&&place| is_result(new, place)).count());
        for &index in order.iter().filter(|&&index| !is_result(old, index)) {
            let tied = old.reg_at(index).and_then(RegOperand::tied_to);
            let key = |distance: usize| new.operands.get(place + distance).map(|operand| self.after.keys.of(operand));
            if places.contains(&place) && self.is_alike(index, place) {
                mapping.push((index, Counterpart::Operand(place)));
                if let Some(def) = tied {
                    mapping.push((def, Counterpart::Operand(new.reg_at(place)?.tied_to()?)));
                }
                place += 1;
            } else if matches!(old.operands[index], Operand::Reg(_))
                && [key(0), key(2), key(3)] == [Key::Imm(1), Key::SpillSlot, Key::Imm(0)].map(Some)
            {
                mapping.extend(
                    [index].into_iter().chain(tied).map(|index| (index, Counterpart::Memory(place + 2..place + 4))),
                );
                place += 4;
            } else {
                return None;
            }
        }
        (place == places.len()).then_some(mapping)
    }

    /// The rewriter adds and removes implicit operands, so those for virtual registers are found by their kind.
    fn with_implicit_operands(&self, mut mapping: Mapping) -> Option<Mapping> {
        let (function, (old, new)) = (self.before.function, self.instrs());
        let mut claimed: Vec<usize> = Vec::new();
        for (index, operand) in old.regs().filter(|(_, operand)| operand.is_implicit()) {
            let is_free = |&(place, other): &(usize, RegOperand)| {
                other.is_implicit() && other.is_def() == operand.is_def() && !claimed.contains(&place)
            };
            let mut free = new.regs().filter(is_free);
            let found = match operand.virt() {
                None => free.find(|(_, other)| other.reg == operand.reg),
                Some(_) => free.find(|&(_, other)| {
                    !old.regs().any(|(_, fixed)| {
                        fixed.is_implicit()
                            && fixed.phys().is_some()
                            && fixed.reg == other.reg
                            && fixed.is_def() == other.is_def()
                    })
                }),
            };
            claimed.extend(found.map(|(place, _)| place));
            let Some(reg) = operand.virt() else { continue };
            // Beside an explicit operand for the same register, it only speaks of liveness.
            let is_marker = explicit(old).any(|(_, other)| {
                other.reg().is_some_and(|other| other.reg == reg && other.is_def() == operand.is_def())
            });
            match found {
                Some((place, _)) if !is_marker || operand.is_tied() => {
                    mapping.push((index, Counterpart::Operand(place)))
                }
                None if !is_marker && !function[self.old].reads_writes(reg).1 => return None,
                _ => {}
            }
        }
        Some(mapping)
    }
}
