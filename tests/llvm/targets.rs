//! Tests of targets against LLVM.
