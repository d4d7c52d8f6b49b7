//! What allocation asks of RISC-V.

use super::RiscV;
use crate::rules::AllocationRules;

impl AllocationRules for RiscV {}
