//! What lowering asks of AArch64.

use super::AArch64;
use crate::rules::LoweringRules;

impl LoweringRules for AArch64 {}
