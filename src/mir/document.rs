//! What a function keeps of the text that it was read from, so that it can be printed in the same form.

use rustc_hash::FxHashMap;

use super::Text;
use crate::target::Opcode;

#[derive(Debug, Default)]
pub(super) struct Document {
    /// The comments that llc puts after some immediates, by opcode, operand index and value.
    pub comments: FxHashMap<(Opcode, usize, i64), Text>,
}
