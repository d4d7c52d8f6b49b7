//! Tests of checker against LLVM.
