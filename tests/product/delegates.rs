//! Tests of delegates.
