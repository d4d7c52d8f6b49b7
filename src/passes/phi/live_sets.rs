//! The virtual registers that are live at the edges of each block, in code that may have PHIs.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use crate::analysis::UseLists;
use crate::mir::{Block, Function, Inst, VirtReg};

/// A PHI's input is live out of its predecessor, and not into the PHI's block.
#[derive(Default)]
pub struct LiveSets {
    /// Sorted.
    entering: SecondaryMap<Block, Vec<VirtReg>>,
    leaving: SecondaryMap<Block, Vec<VirtReg>>,
}

impl LiveSets {
    /// Walks up from each read to the defs, a register at a time, which leaves every set sorted.
    pub fn compute(function: &Function, uses: &UseLists) -> Self {
        let mut positions = SecondaryMap::<Inst, u32>::with_capacity(function.instrs.len());
        for (inst, position) in function.all_insts().zip(0..) {
            positions[inst] = position;
        }
        let mut sets = Self::default();
        let mut first_defs = SecondaryMap::<Block, (PackedOption<VirtReg>, u32)>::new();
        let mut ends = Vec::new();
        for reg in function.virt_regs.keys() {
            for def in uses.defs(reg) {
                let (first, position) = (&mut first_defs[function.block_of(def.inst)], positions[def.inst]);
                *first = (reg.into(), if first.0 == reg.into() { first.1.min(position) } else { position });
            }
            for read in uses.operands(reg).iter().filter(|operand| operand.get(function).reads()) {
                let (instr, block) = (&function[read.inst], function.block_of(read.inst));
                let (defined, position) = first_defs[block];
                if instr.is_phi() {
                    ends.extend(instr.operands[read.index() + 1].block());
                } else if (defined != reg.into() || position >= positions[read.inst])
                    && add(&mut sets.entering[block], reg)
                {
                    ends.extend(&function[block].predecessors);
                }
            }
            while let Some(block) = ends.pop() {
                if add(&mut sets.leaving[block], reg)
                    && first_defs[block].0 != reg.into()
                    && add(&mut sets.entering[block], reg)
                {
                    ends.extend(&function[block].predecessors);
                }
            }
        }
        sets
    }

    pub fn leaving(&self, block: Block) -> &[VirtReg] {
        &self.leaving[block]
    }

    pub fn enters(&self, reg: VirtReg, block: Block) -> bool {
        self.entering[block].binary_search(&reg).is_ok()
    }

    /// A successor that needs the register for something other than its PHIs.
    pub fn needing_successor(&self, function: &Function, reg: VirtReg, block: Block) -> Option<Block> {
        function[block].successors.iter().copied().find(|&successor| self.enters(reg, successor))
    }

    /// A block on an edge passes on all that its successor needs, and the inputs of that block's PHIs.
    pub fn add_edge_block(&mut self, block: Block, successor: Block, mut inputs: Vec<VirtReg>) {
        inputs.extend(&self.entering[successor]);
        inputs.sort();
        self.entering[block] = inputs;
    }
}

/// Adds the highest register so far, and says whether it is new.
fn add(set: &mut Vec<VirtReg>, reg: VirtReg) -> bool {
    let is_new = set.last() != Some(&reg);
    if is_new {
        set.push(reg);
    }
    is_new
}
