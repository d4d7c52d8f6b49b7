//! Spill weights and copy hints.
