//! Which 64-bit constants are quick to make.

const PERIODS: [u32; 6] = [64, 32, 16, 8, 4, 2];

/// Whether two instructions are enough: moves of 16-bit chunks, and logical operations with bit patterns.
pub fn takes_two_instructions(value: u64) -> bool {
    let chunks = [0, 16, 32, 48].map(|shift| 0xffff_u64 << shift);
    let has_two_empty_chunks = |value: u64| chunks.iter().filter(|&&chunk| value & chunk == 0).count() >= 2;
    let is_patched_pattern = |chunk: u64| {
        [0, u64::MAX, value.rotate_left(32)].iter().any(|filler| is_pattern(value & !chunk | filler & chunk))
    };
    has_two_empty_chunks(value)
        || has_two_empty_chunks(!value)
        || chunks.into_iter().any(is_patched_pattern)
        || is_union_of_two_patterns(value)
        || is_union_of_two_patterns(!value)
        || repeating_patterns().any(|pattern| is_pattern(value ^ pattern))
}

/// Whether a logical instruction can hold the value: one rotated run of ones, repeated at some period.
fn is_pattern(value: u64) -> bool {
    let runs = (value & !value.rotate_left(1)).count_ones();
    runs.is_power_of_two() && value.rotate_left(64 / runs) == value
}

fn repeating_patterns() -> impl Iterator<Item = u64> {
    PERIODS[1..].iter().flat_map(|&period| {
        let starts = u64::MAX / ((1 << period) - 1);
        (1..period).flat_map(move |ones| (0..period).map(move |turn| (starts * ((1 << ones) - 1)).rotate_left(turn)))
    })
}

fn is_union_of_two_patterns(value: u64) -> bool {
    let value = value.rotate_right(value.trailing_ones());
    let without_lowest_pattern = |left: u64| {
        let above = value.checked_shr(left.trailing_zeros()).unwrap_or(0);
        let run = (above & !above.wrapping_add(1)).checked_shl(left.trailing_zeros()).unwrap_or(0);
        let doubled = PERIODS.iter().scan(run, |pattern, &period| {
            *pattern |= pattern.rotate_left(period);
            Some(*pattern)
        });
        left & !doubled.take_while(|pattern| pattern & !value == 0).last().unwrap_or(run)
    };
    without_lowest_pattern(without_lowest_pattern(value)) == 0
}

#[cfg(test)]
mod tests {
    use super::takes_two_instructions;

    #[test]
    fn chunks_and_patterns_are_quick_and_arbitrary_bits_are_not() {
        for quick in [0, 0x1234_0000_5678, 0xffff_1234_ffff_5678, 0x5555_5555_5555_5555, 0xcccc_cccc_cccc_cccd] {
            assert!(takes_two_instructions(quick), "{quick:#x}");
        }
        for slow in [0x1234_5678_9abc, 0x9e37_79b1_85eb_ca87] {
            assert!(!takes_two_instructions(slow), "{slow:#x}");
        }
    }
}
