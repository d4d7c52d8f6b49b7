//! Bundle headers.

use crate::timeline::{Failure, Recorder};

pub fn finalize(_: &mut Recorder) -> Result<(), Failure> {
    Err(Failure::new("this pass is not built yet"))
}

pub fn unpack(_: &mut Recorder) -> Result<(), Failure> {
    Err(Failure::new("this pass is not built yet"))
}

pub fn apply_edits(_: &mut Recorder) -> Result<(), Failure> {
    Err(Failure::new("this pass is not built yet"))
}
