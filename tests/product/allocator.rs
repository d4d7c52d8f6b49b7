//! Tests of allocator.
