//! Tests of bundles against LLVM.
