//! A time-travel debugger for LLVM register allocation.
