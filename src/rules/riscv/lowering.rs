//! What lowering asks of RISC-V.

use super::RiscV;
use crate::rules::LoweringRules;

impl LoweringRules for RiscV {}
