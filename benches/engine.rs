//! Benchmarks of the engine.

fn main() {
    divan::main();
}
