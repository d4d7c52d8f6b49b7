//! Damaged files end in a result or a message, never a panic.
//! `REGSCOPE_FUZZ_SEEDS=0..1000000` runs more.

use std::panic::catch_unwind;

use regscope::check;
use regscope::mir::{LoadOptions, Module};
use regscope::passes::default_passes;
use regscope::timeline::Plan;

use super::random::Random;
use super::{PICK, PICK_ALLOCATED, PICK_DUMP, code, print};

const SAMPLES: [(&str, &str); 8] = [
    ("x86_64", PICK),
    ("x86_64", PICK_ALLOCATED),
    ("x86_64", PICK_DUMP),
    ("x86_64", include_str!("../../cases/early-clobber.mir")),
    ("x86_64", include_str!("../../cases/phi-swap.mir")),
    ("x86_64", include_str!("../../cases/fold-as-load.mir")),
    ("amdgcn", include_str!("../../cases/lanes-undef.mir")),
    ("x86_64", include_str!("../../cases/bundles-unfinalized.mir")),
];

const FRAGMENTS: &str = "% $ . : , ( ) { } [ ] < > \" ' # ; ! = - _ \n \t é :: /* */ 0 4294967295 18446744073709551615 \
    %0 %bb.0 %stack.0 %jump-table.0 $noreg $rsp .sub_8bit :gr64 :_(s32) (tied-def\t0) undef\t def\t implicit\t \
    early-clobber\t internal\t \n--- \n... \n\tbb.9:\n &a *a COPY PHI KILL BUNDLE INLINEASM STATEPOINT REG_SEQUENCE";

fn mutate(text: &mut String, random: &mut Random) {
    let separator = *random.pick(&["", " ", ", ", "\n"]);
    let mut pieces: Vec<&str> = text.split(separator).collect();
    // Most of a file is header, but most of the reader is for the code.
    let place = |random: &mut Random| random.below(pieces.len()).max(random.below(pieces.len()));
    let (at, other) = (place(random), place(random));
    let fragment = *random.pick(&FRAGMENTS.split(' ').collect::<Vec<_>>());
    match random.below(11) {
        0 => pieces.truncate(at),
        1 | 2 => _ = pieces.remove(at),
        3 | 4 => pieces.swap(at, other),
        5 | 6 => pieces[at] = pieces[other],
        7 | 8 => pieces[at] = fragment,
        _ => pieces.insert(at, fragment),
    }
    *text = pieces.join(separator);
}

fn exercise(triple: &str, original: &str, text: &str) {
    let options = LoadOptions { triple: Some(triple.into()), ..Default::default() };
    let read = |text: &str| {
        let module = Module::parse("fuzz.mir", text.into(), &options)?;
        (0..module.len())
            .map(|index| module.function(index).inspect(|_| drop(module.excerpt(index))))
            .collect::<Result<Vec<_>, _>>()
    };
    let functions = match read(text) {
        Ok(functions) => functions,
        Err(error) => return assert!(error.to_string().starts_with("fuzz.mir:")),
    };
    let original = &read(original).unwrap()[0];
    for function in &functions {
        check::structure(function).iter().for_each(|fault| drop(fault.describe(function)));
        check::values(original, function);
        check::values(function, original);
        let plan = Plan { event_budget: 100_000, ..Plan::default() };
        let timeline = check::run_if_valid(function.clone(), &default_passes(function), &plan);
        let failure = timeline.failure().map(|failure| failure.headline(timeline.state())).unwrap_or_default();
        assert!(!failure.contains("internal error"), "{failure}");
        let printed = print(function);
        let again = read(&printed).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(code(&again[0]), code(function));
    }
}

#[test]
fn damaged_files_never_panic() {
    let fails = |&seed: &u64| {
        let mut random = Random::new(seed);
        let &(triple, original) = random.pick(&SAMPLES);
        let mut text = original.to_owned();
        (0..=random.below(3)).for_each(|_| mutate(&mut text, &mut random));
        catch_unwind(|| exercise(triple, original, &text)).inspect_err(|_| eprintln!("seed {seed}:\n{text}")).is_err()
    };
    assert_eq!(Random::seeds(0..600).filter(fails).take(10).collect::<Vec<_>>(), [0; 0]);
}
