//! Tests of spilling.
