//! What a function keeps of the text that it was read from, so that it can be printed in the same form.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::{Inst, Properties, Text, UnknownKind, VirtReg};
use crate::target::{Opcode, RegClass};

#[derive(Debug, Default)]
pub(super) struct Document {
    pub pieces: Vec<Piece>,
    /// How far the top-level keys are indented.
    pub indent: usize,
    /// The entries of `registers:`, in order. llc numbers registers as it meets them, so the order matters.
    pub listed_regs: Vec<VirtReg>,
    pub loaded_regs: usize,
    /// How many stack objects the carried text lists.
    pub listed_objects: usize,
    /// The value of each entry of `constants:`, by its id.
    pub constants: FxHashMap<u32, Text>,
    pub jump_table_kind: Text,
    /// The blocks that had no `successors:`.
    pub inferred_blocks: FixedBitSet,
    /// Immediates that llc writes with a comment or in words, by opcode, operand index and value.
    pub spellings: FxHashMap<(Opcode, usize, i64), Text>,
    /// The class that a number in a flag word of inline assembly means, where a comment says.
    pub asm_classes: FxHashMap<RegClass, RegClass>,
    /// The names that the target description lacks, once each.
    pub unknown: Vec<(UnknownKind, String)>,
}

/// A document is text to carry through, between parts that are written from the model.
#[derive(Clone, Copy, Debug)]
pub(super) enum Piece {
    Carried(Text),
    /// `true` or `false`.
    Property(Properties),
    /// The value of `maxAlignment`, which new stack objects may raise.
    MaxAlignment(u64),
    /// Whole entries, from the key on. Where the file had none, there is none while it would be empty.
    Registers {
        was_written: bool,
    },
    LiveIns,
    JumpTables,
    Body,
    /// What passes added to the list with this key.
    Additions(&'static str, ListEnd),
    /// An entry that locates a call by `bb` and `offset`: the text before, between and after those numbers.
    CallSite {
        call: Inst,
        is_by_label: bool,
        around: [Text; 3],
    },
}

/// How a list goes on.
#[derive(Clone, Copy, Debug)]
pub(super) enum ListEnd {
    /// It is empty or absent, and this is its text for as long as it stays so.
    Empty(Text),
    /// With lines whose dash is indented this far.
    Block(usize),
    /// Inside its brackets.
    Flow,
}
