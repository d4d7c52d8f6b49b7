//! A machine function: blocks in layout order, each a linked list of instructions.

use std::iter::successors;
use std::ops::Index;
use std::sync::Arc;

use bitflags::bitflags;
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use fixedbitset::FixedBitSet;

use super::document::Document;
use super::{Arena, Block, BlockData, Frame, Inst, Instr, Mask, RegKind, Texts, VirtReg, VirtRegData};
use crate::target::{PhysReg, RegClass, Subtarget, Target};

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Properties: u16 {
        const SSA = 1;
        const NO_PHIS = 1 << 1;
        const NO_VIRT_REGS = 1 << 2;
        const TRACKS_LIVENESS = 1 << 3;
        const TIES_REWRITTEN = 1 << 4;
        const EXPOSES_RETURNS_TWICE = 1 << 5;
        const OPT_SIZE = 1 << 6;
        const MIN_SIZE = 1 << 7;
        const OPT_NONE = 1 << 8;
        const USES_DEBUG_INSTR_REF = 1 << 9;
        /// As a compile had it, rather than as llc would load its MIR, which renumbers blocks and rescales probabilities.
        const AS_COMPILED = 1 << 10;
    }
}

/// Where an instruction goes: before another one, or at the end of the block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub block: Block,
    pub before: Option<Inst>,
}

impl Place {
    pub fn end_of(block: Block) -> Self {
        Self { block, before: None }
    }
}

/// The slot numbers of a real compile, with the gaps that MIR text loses.
#[derive(Clone, Debug, Default)]
pub struct GivenSlots {
    /// The start of each block.
    pub blocks: SecondaryMap<Block, u32>,
    /// 0 for debug instructions and the later members of a bundle.
    pub insts: SecondaryMap<Inst, u32>,
    pub end: u32,
}

impl GivenSlots {
    /// A gap is filled with entries, so a number is taken only up to what the longest function would need.
    pub const MAX: u32 = 32_000_000;
}

#[derive(Clone, Copy, Debug, Default)]
struct Links {
    block: PackedOption<Block>,
    previous: PackedOption<Inst>,
    next: PackedOption<Inst>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Ends {
    first: PackedOption<Inst>,
    last: PackedOption<Inst>,
}

#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub target: &'static Target,
    pub subtarget: Arc<Subtarget>,
    pub properties: Properties,
    pub layout: Vec<Block>,
    pub blocks: Arena<Block, BlockData>,
    /// Every instruction that ever existed; only the placed ones are part of the code.
    pub instrs: PrimaryMap<Inst, Instr>,
    pub virt_regs: Arena<VirtReg, VirtRegData>,
    pub frame: Frame,
    pub jump_tables: Vec<Vec<Block>>,
    /// Each `CustomRegMask`: the registers it preserves.
    pub custom_masks: Vec<FixedBitSet>,
    /// The function's `liveins:`: argument registers, and the virtual register each is copied to.
    pub live_ins: Vec<(PhysReg, Option<VirtReg>)>,
    /// Entries that passes added to lists in the header, as (key, entry): constants and debug substitutions.
    /// An entry is one YAML flow mapping, such as `{ id: 2, value: 'i32 0', alignment: 4 }`.
    pub added_entries: Vec<(&'static str, String)>,
    /// The number in the name of the next new virtual register.
    pub next_virt_number: u32,
    /// One more than the highest `id` among the file's `constants`; added entries do not count.
    pub constant_count: u32,
    pub given_slots: Option<GivenSlots>,
    pub texts: Texts,
    pub(super) document: Arc<Document>,
    links: SecondaryMap<Inst, Links>,
    ends: SecondaryMap<Block, Ends>,
}

impl Function {
    pub fn new(name: String, subtarget: Arc<Subtarget>) -> Self {
        Self {
            name,
            target: subtarget.target(),
            subtarget,
            properties: Properties::empty(),
            layout: Vec::new(),
            blocks: Arena::default(),
            instrs: PrimaryMap::new(),
            virt_regs: Arena::default(),
            frame: Frame::default(),
            jump_tables: Vec::new(),
            custom_masks: Vec::new(),
            live_ins: Vec::new(),
            added_entries: Vec::new(),
            next_virt_number: 0,
            constant_count: 0,
            given_slots: None,
            texts: Texts::default(),
            document: Arc::default(),
            links: SecondaryMap::new(),
            ends: SecondaryMap::new(),
        }
    }

    /// The class of a register. Passes only run on functions whose registers all have one.
    pub fn class(&self, reg: VirtReg) -> RegClass {
        self.try_class(reg).expect("the register has a class")
    }

    pub fn try_class(&self, reg: VirtReg) -> Option<RegClass> {
        if let RegKind::Class(class) = self.virt_regs[reg].kind { Some(class) } else { None }
    }

    pub fn clobbers(&self, mask: Mask, reg: PhysReg) -> bool {
        match mask {
            Mask::Named(mask) => self.target.mask_clobbers(mask, reg),
            Mask::Custom(index) => !self.custom_masks[index as usize].contains(reg.0.into()),
        }
    }

    pub fn is_placed(&self, inst: Inst) -> bool {
        self.links[inst].block.is_some()
    }

    /// The block of a placed instruction.
    pub fn block_of(&self, inst: Inst) -> Block {
        self.links[inst].block.expect("the instruction is in a block")
    }

    pub fn first(&self, block: Block) -> Option<Inst> {
        self.ends[block].first.expand()
    }

    pub fn last(&self, block: Block) -> Option<Inst> {
        self.ends[block].last.expand()
    }

    pub fn next(&self, inst: Inst) -> Option<Inst> {
        self.links[inst].next.expand()
    }

    pub fn previous(&self, inst: Inst) -> Option<Inst> {
        self.links[inst].previous.expand()
    }

    /// Every instruction of a block, bundle members and debug instructions included.
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> {
        successors(self.first(block), |&inst| self.next(inst))
    }

    pub fn insts_backward(&self, block: Block) -> impl Iterator<Item = Inst> {
        successors(self.last(block), |&inst| self.previous(inst))
    }

    pub fn all_insts(&self) -> impl Iterator<Item = Inst> {
        self.layout.iter().flat_map(|&block| self.insts(block))
    }

    /// The first instruction of the bundle that holds `inst`, or `inst` if it stands alone.
    pub fn bundle_start(&self, mut inst: Inst) -> Inst {
        while self[inst].is_bundled_with_previous() {
            inst = self.previous(inst).expect("a bundle has a first member");
        }
        inst
    }

    /// The whole bundle that holds `inst`, header included; just `inst` if it stands alone.
    pub fn bundle(&self, inst: Inst) -> impl Iterator<Item = Inst> {
        successors(Some(self.bundle_start(inst)), |&inst| self.next_in_bundle(inst))
    }

    pub fn next_in_bundle(&self, inst: Inst) -> Option<Inst> {
        self.next(inst).filter(|&next| self[next].is_bundled_with_previous())
    }

    pub fn is_bundled(&self, inst: Inst) -> bool {
        self[inst].is_bundled_with_previous() || self.next_in_bundle(inst).is_some()
    }

    /// Directly before `inst`, even inside a bundle.
    pub fn before(&self, inst: Inst) -> Place {
        Place { block: self.block_of(inst), before: Some(inst) }
    }

    /// After `inst` and the rest of its bundle.
    pub fn after(&self, inst: Inst) -> Place {
        let last = successors(Some(inst), |&inst| self.next_in_bundle(inst)).last().unwrap_or(inst);
        Place { block: self.block_of(inst), before: self.next(last) }
    }

    pub fn start_of(&self, block: Block) -> Place {
        Place { block, before: self.first(block) }
    }

    /// The instruction directly above a place.
    pub fn above(&self, place: Place) -> Option<Inst> {
        place.before.map_or(self.last(place.block), |inst| self.previous(inst))
    }

    pub fn place(&mut self, inst: Inst, place: Place) {
        let previous = self.above(place);
        self.links[inst] = Links { block: place.block.into(), previous: previous.into(), next: place.before.into() };
        self.join(place.block, previous, Some(inst));
        self.join(place.block, Some(inst), place.before);
    }

    /// Takes an instruction out of the code and returns where it was.
    pub fn unplace(&mut self, inst: Inst) -> Place {
        let place = Place { block: self.block_of(inst), before: self.next(inst) };
        self.join(place.block, self.previous(inst), place.before);
        self.links[inst] = Links::default();
        place
    }

    fn join(&mut self, block: Block, upper: Option<Inst>, lower: Option<Inst>) {
        match upper {
            Some(upper) => self.links[upper].next = lower.into(),
            None => self.ends[block].first = lower.into(),
        }
        match lower {
            Some(lower) => self.links[lower].previous = upper.into(),
            None => self.ends[block].last = upper.into(),
        }
    }
}

impl Index<Inst> for Function {
    type Output = Instr;

    fn index(&self, inst: Inst) -> &Instr {
        &self.instrs[inst]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl Index<VirtReg> for Function {
    type Output = VirtRegData;

    fn index(&self, reg: VirtReg) -> &VirtRegData {
        &self.virt_regs[reg]
    }
}
