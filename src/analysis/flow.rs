//! What the shape of the control flow says: dominators, loops and how often each block runs.

use cranelift_entity::SecondaryMap;

use super::{Dominators, Loops, frequency};
use crate::mir::{Block, Function};

#[derive(Clone, Debug, Default)]
pub struct Flow {
    pub dominators: Dominators,
    pub loops: Loops,
    frequencies: SecondaryMap<Block, u64>,
    entry_frequency: u64,
}

impl Flow {
    pub fn compute(function: &Function) -> Self {
        Self::over(function, Dominators::compute(function))
    }

    /// For a caller that has the dominators already.
    pub fn over(function: &Function, dominators: Dominators) -> Self {
        let loops = Loops::compute(function, &dominators);
        let frequencies = frequency::compute(function, &dominators, &loops);
        let entry_frequency = function.layout.first().map_or(1, |&entry| frequencies[entry]);
        Self { dominators, loops, frequencies, entry_frequency }
    }

    /// LLVM's integer: about 2^54 for the hottest block, and 0 for an unreachable one.
    pub fn frequency(&self, block: Block) -> u64 {
        self.frequencies[block]
    }

    pub fn entry_frequency(&self) -> u64 {
        self.entry_frequency
    }

    /// How often the block runs for each run of the entry block.
    pub fn relative(&self, block: Block) -> f64 {
        self.per_entry(self.frequency(block))
    }

    /// A frequency, or a sum of them, as a multiple of the entry block's.
    pub fn per_entry(&self, frequency: u64) -> f64 {
        frequency as f64 / self.entry_frequency as f64
    }
}
