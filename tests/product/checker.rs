//! Tests of checker.
