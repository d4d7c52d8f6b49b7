//! What lowering asks of x86.

use super::X86;
use crate::rules::LoweringRules;

impl LoweringRules for X86 {}
