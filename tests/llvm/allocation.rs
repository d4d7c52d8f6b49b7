//! Tests of allocation against LLVM.
