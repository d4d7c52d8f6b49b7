//! Greedy and the rewriter beside `llc-22`'s, on the programs in `$REGSCOPE_IR`.

mod common;

use common::{GREEDY, Program, Usage, largest_function, open, read, run};

fn main() {
    for program in Program::all() {
        let input = program.before("greedy");
        let mut llc = program.llc(&input, &format!("-run-pass={GREEDY}"));
        let theirs = Usage::median(3, llc.args(["-time-passes", "-o", "/dev/null"]));
        let ours = |passes| Usage::median(11, &mut run(&input, passes).0);
        let (whole, module) = (ours(GREEDY), read(&input));
        let opening = Usage::median(11, &mut open(&input, largest_function(&module)));
        println!("{}", program.name);
        for (what, ours, theirs) in [
            ("the passes, CPU time", whole.cpu - ours("none").cpu, theirs.pass_time()),
            ("the whole file, wall time", whole.wall, theirs.wall),
            ("open, record and rewind the largest function, wall time", opening.wall, theirs.wall),
        ] {
            println!("  {what}: {:.0} ms, llc {:.0} ms, {:.1}x", ours * 1e3, theirs * 1e3, theirs / ours);
        }
    }
}
