//! What a target needs code for. Rules propose; passes apply.
