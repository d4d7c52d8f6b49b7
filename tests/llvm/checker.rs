//! The value checker against llc's own allocations.

use regscope::check::{Outcome, values};

use crate::reading::{MACHINES, crowded_loop, llc, read};

#[test]
fn an_allocation_is_proved_until_a_spill_is_lost() {
    for machine in MACHINES {
        let (before, _) = llc(machine, "-stop-before=greedy", &crowded_loop());
        let (after, _) = llc(machine, "-x mir -run-pass=greedy,virtregrewriter -stress-regalloc=64", &before);
        let verdict = values(&read(&before), &read(&after));
        assert_eq!(verdict.outcome, Outcome::Ok, "{machine:?}: {}", verdict.reason);

        let is_spill = |line: &&str| line.contains("into %stack.") && !line.contains("(load");
        let spill = after.lines().rfind(is_spill).expect("the loop spills");
        assert_eq!(values(&read(&before), &read(&after.replace(spill, ""))).outcome, Outcome::Wrong, "{machine:?}");
    }
}
