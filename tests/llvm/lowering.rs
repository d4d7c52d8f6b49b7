//! Tests of lowering against LLVM.
