//! Positive reals with a 64-bit significand. Block frequencies must round as LLVM's do, and `f64` is too short.

use std::ops::{Div, Mul};

/// `digits` × 2^`exponent`. The top bit of `digits` is set, so the derived order is the numeric one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Real {
    exponent: i32,
    digits: u64,
}

impl Real {
    pub const fn power_of_two(exponent: i32) -> Self {
        Self { exponent: exponent - 63, digits: 1 << 63 }
    }

    /// A share of the whole, where `u64::MAX` stands for 1.
    pub fn of_mass(mass: u64) -> Self {
        Self::rounded(u128::from(mass) + 1, -64)
    }

    /// Halves round upward.
    fn rounded(wide: u128, exponent: i32) -> Self {
        let zeros = wide.leading_zeros();
        let (top, exponent) = (wide << zeros, exponent + 64 - zeros as i32);
        match ((top >> 64) as u64).checked_add((top >> 63) as u64 & 1) {
            Some(digits) => Self { exponent, digits },
            None => Self::power_of_two(exponent + 64),
        }
    }

    /// The number must be below 2^64.
    pub fn floor(self) -> u64 {
        self.digits.checked_shr(self.exponent.unsigned_abs()).unwrap_or(0)
    }
}

impl Mul for Real {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::rounded(u128::from(self.digits) * u128::from(other.digits), self.exponent + other.exponent)
    }
}

impl Div for Real {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let (dividend, divisor) = (u128::from(self.digits) << 64, u128::from(other.digits));
        // One bit beyond the 64 is all that rounding looks at.
        let quotient = ((dividend / divisor) << 1) | u128::from(2 * (dividend % divisor) >= divisor);
        Self::rounded(quotient, self.exponent - other.exponent - 65)
    }
}
