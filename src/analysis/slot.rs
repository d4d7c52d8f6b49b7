//! Program points.

use std::fmt;
use std::str::FromStr;

/// A point in the code: an index entry and one of its four slots B, e, r, d.
///
/// It is an order key that never changes, so ranges compare as plain integers and survive renumbering.
/// The number that LLVM would print, which decides range sizes, is looked up in [`super::Slots`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub u64);

impl Slot {
    /// Sorts after every real slot.
    pub const NONE: Self = Self(u64::MAX);

    /// The B slot of the same entry.
    pub fn base(self) -> Self {
        Self(self.0 & !3)
    }

    pub fn early(self) -> Self {
        Self(self.0 & !3 | 1)
    }

    pub fn register(self) -> Self {
        Self(self.0 & !3 | 2)
    }

    pub fn dead(self) -> Self {
        Self(self.0 | 3)
    }

    /// Where a def begins.
    pub fn for_def(self, early_clobber: bool) -> Self {
        if early_clobber { self.early() } else { self.register() }
    }

    pub fn is_block(self) -> bool {
        self == self.base()
    }

    pub fn is_dead(self) -> bool {
        self == self.dead()
    }

    pub fn same_instr(self, other: Self) -> bool {
        self.base() == other.base()
    }

    pub fn earlier_instr(self, other: Self) -> bool {
        self.base() < other.base()
    }

    /// Compares like the slot before this one. Before a B slot that is no real entry, so it is good for
    /// range queries and `block_of` only; [`super::Slots::previous_slot`] gives the real one.
    pub fn just_before(self) -> Self {
        Self(self.0.saturating_sub(1))
    }
}

impl Default for Slot {
    fn default() -> Self {
        Self::NONE
    }
}

/// A slot as LLVM prints it, such as `48r`: the entry's number plus 0 to 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SlotNumber(pub u32);

const LETTERS: [char; 4] = ['B', 'e', 'r', 'd'];

impl fmt::Display for SlotNumber {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", self.0 & !3, LETTERS[self.0 as usize & 3])
    }
}

impl FromStr for SlotNumber {
    type Err = String;

    /// A bare number means its B slot.
    fn from_str(text: &str) -> Result<Self, String> {
        let letter = LETTERS.iter().position(|&letter| text.ends_with(letter));
        match text[..text.len() - usize::from(letter.is_some())].parse::<u32>() {
            Ok(number) if number % 4 == 0 => Ok(Self(number + letter.unwrap_or(0) as u32)),
            _ => Err(format!("`{text}` is not a slot; slots are multiples of 4, such as 48 or 48r")),
        }
    }
}
