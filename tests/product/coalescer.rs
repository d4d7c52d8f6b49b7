//! Tests of coalescer.
