//! Seeded randomness, the same on every machine.

use std::ops::Range;

/// SplitMix64.
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// The seeds for a test: `usual`, or those that `REGSCOPE_FUZZ_SEEDS=FROM..TO` asks for.
    pub fn seeds(usual: Range<u64>) -> Range<u64> {
        let Ok(asked) = std::env::var("REGSCOPE_FUZZ_SEEDS") else { return usual };
        let (from, to) = asked.split_once("..").expect("the seeds are FROM..TO");
        from.parse().unwrap()..to.parse().unwrap()
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % limit as u64) as usize
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }
}
