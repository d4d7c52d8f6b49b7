//! A crate with a module for each of two codegen units.

pub mod sums {
    #[inline(never)]
    pub fn weighted(values: &[u32], weight: u32) -> u32 {
        values.iter().fold(0, |total, value| total.wrapping_mul(weight) ^ value)
    }
}

pub mod words {
    #[inline(never)]
    pub fn longest(text: &str) -> usize {
        text.split(' ').map(str::len).max().unwrap_or(0)
    }
}
