//! Debug values.
