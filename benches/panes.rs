//! Benchmarks of the panes.

fn main() {
    divan::main();
}
