//! Greedy and the rewriter beside `llc-22`'s, on the programs in `$REGSCOPE_IR`.

mod common;

use common::{GREEDY, Program, Usage, largest_function, open, read, run};

/// A shared machine's speed drifts, so the two sides take turns, and each figure is that of its median round.
const ROUNDS: usize = 5;

const FIGURES: [&str; 3] =
    ["the passes, CPU time", "the whole file, wall time", "open, record and rewind the largest function, wall time"];

fn main() {
    for program in Program::all() {
        let input = program.before("greedy");
        let module = read(&input);
        let round = |_| {
            let mut llc = program.llc(&input, &format!("-run-pass={GREEDY}"));
            let theirs = Usage::of(llc.args(["-time-passes", "-o", "/dev/null"]));
            let [whole, idle] = [GREEDY, "none"].map(|passes| Usage::median(3, &mut run(&input, passes).0));
            let opening = Usage::median(3, &mut open(&input, largest_function(&module)));
            [(whole.cpu - idle.cpu, theirs.pass_time()), (whole.wall, theirs.wall), (opening.wall, theirs.wall)]
        };
        let rounds: [_; ROUNDS] = std::array::from_fn(round);
        println!("{}", program.name);
        for (index, what) in FIGURES.iter().enumerate() {
            let mut times = rounds.map(|round| round[index]).map(|(ours, theirs)| (theirs / ours, ours, theirs));
            times.sort_by(|one, other| one.0.total_cmp(&other.0));
            let [(least, ..), .., (most, ..)] = times;
            let (ratio, ours, theirs) = times[ROUNDS / 2];
            println!(
                "  {what}: {:.0} ms, llc {:.0} ms, {ratio:.1}x ({least:.1} to {most:.1})",
                ours * 1e3,
                theirs * 1e3
            );
        }
    }
}
