//! What allocation asks of x86.

use super::X86;
use crate::rules::AllocationRules;

impl AllocationRules for X86 {}
