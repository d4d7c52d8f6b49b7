//! Tests of reading against LLVM.
