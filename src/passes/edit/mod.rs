//! The live-range edit.
