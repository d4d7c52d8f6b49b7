//! Live-range splitting.
