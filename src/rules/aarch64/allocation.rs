//! What allocation asks of AArch64.

use super::AArch64;
use crate::rules::AllocationRules;

impl AllocationRules for AArch64 {}
