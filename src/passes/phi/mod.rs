//! PHI elimination.

use crate::timeline::{Failure, Recorder};

pub fn run(_: &mut Recorder) -> Result<(), Failure> {
    Err(Failure::new("this pass is not built yet"))
}
