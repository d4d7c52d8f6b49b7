//! Operands and operations in terms that mean the same in both functions, whose numbering may differ.

use cranelift_entity::SecondaryMap;

use crate::mir::{Block, Function, Mask, Operand, Reg, StackSlot, Verbatim};
use crate::target::{Opcode, SubReg};

/// An operand, less the choice of register or spill slot.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Key<'a> {
    #[default]
    Absent,
    Register,
    SpillSlot,
    Imm(i64),
    SubRegIndex(SubReg),
    /// By its place in the layout.
    Block(usize),
    /// By its offset, since llc reverses the numbers of these each time it reads them.
    FixedObject(i64),
    /// By its rank, since llc closes the gaps in the numbers.
    StackObject(usize),
    JumpTable(u32),
    NamedMask(&'a [u32]),
    CustomMask(&'a fixedbitset::FixedBitSet),
    Metadata,
    Text(&'a str),
}

pub struct Keys<'a> {
    function: &'a Function,
    places: SecondaryMap<Block, usize>,
    objects: SecondaryMap<StackSlot, Key<'a>>,
}

impl<'a> Keys<'a> {
    pub fn new(function: &'a Function, reference: &Function) -> Self {
        let mut keys = Self { function, places: SecondaryMap::new(), objects: SecondaryMap::new() };
        for (place, &block) in function.layout.iter().enumerate() {
            keys.places[block] = place;
        }
        // A dump does not say which objects are spill slots, but they come after those of the code before.
        let objects = reference.frame.objects.iter();
        let own_objects = objects.filter(|(_, object)| !object.is_fixed && !object.is_spill_slot).count();
        let mut ranks = 0..own_objects;
        for (slot, object) in function.frame.objects.iter() {
            keys.objects[slot] = match (object.is_fixed, object.is_spill_slot) {
                (true, _) => Key::FixedObject(object.offset),
                (false, true) => Key::SpillSlot,
                (false, false) => ranks.next().map_or(Key::SpillSlot, Key::StackObject),
            };
        }
        keys
    }

    pub fn place(&self, block: Block) -> usize {
        self.places[block]
    }

    pub fn spill_slot(&self, operand: &Operand) -> Option<StackSlot> {
        operand.stack().filter(|&slot| self.objects[slot] == Key::SpillSlot)
    }

    pub fn of(&self, operand: &Operand) -> Key<'a> {
        let function = self.function;
        match *operand {
            Operand::Reg(operand) if operand.reg == Reg::None => Key::Absent,
            Operand::Reg(_) => Key::Register,
            Operand::Imm(value) => Key::Imm(value),
            Operand::SubRegIndex(index) => Key::SubRegIndex(index),
            Operand::Block(block) => Key::Block(self.places[block]),
            Operand::Stack(slot) => self.objects[slot],
            Operand::JumpTable(index) => Key::JumpTable(index),
            Operand::Mask(Mask::Named(mask)) => Key::NamedMask(function.target.mask_words(mask)),
            Operand::Mask(Mask::Custom(index)) => Key::CustomMask(&function.custom_masks[index as usize]),
            Operand::Verbatim(Verbatim::Metadata, _) => Key::Metadata,
            Operand::Verbatim(_, text) => Key::Text(&function.texts[text]),
        }
    }
}

/// What a computation does with its inputs.
#[derive(Clone, Debug, PartialEq)]
pub enum Form<'a> {
    /// An opcode with the explicit operands that follow its results. A load may repeat one element.
    Operation { opcode: Opcode, operands: Vec<Key<'a>>, is_plain_load: bool, element_bits: Option<u8> },
    /// An immediate or a symbol, whichever instruction makes it.
    Constant(Key<'a>),
    /// A load that is part of another instruction, and what it finds if that is all zeros or all ones.
    Folded { address: Vec<Key<'a>>, constant: Option<i64>, element_bits: Option<u8> },
    /// The bits above the input.
    Extension { is_signed: bool },
}

impl Form<'_> {
    /// Whether `bits` bits of two results, each from its own offset, are equal when the inputs are.
    pub fn agrees(&self, offset: u32, other: &Self, other_offset: u32, bits: u32) -> bool {
        if let (Some(value), Some(other_value)) = (self.number(), other.number()) {
            let bit = |value: i64, index: u32| value >> index.min(63) & 1;
            return (0..bits.min(64)).all(|index| bit(value, offset + index) == bit(other_value, other_offset + index));
        }
        offset == other_offset
            && match (self, other) {
                (
                    Self::Operation { operands, is_plain_load: true, element_bits, .. },
                    Self::Folded { address, element_bits: folded_bits, .. },
                ) => operands == address && element_bits == folded_bits,
                _ => self == other,
            }
    }

    fn number(&self) -> Option<i64> {
        match *self {
            Self::Constant(Key::Imm(value)) => Some(value),
            Self::Folded { constant, .. } => constant,
            _ => None,
        }
    }
}
