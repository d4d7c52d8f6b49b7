//! Tests of capture against LLVM.
