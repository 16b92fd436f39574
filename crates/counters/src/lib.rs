//! Samples hardware counters from outside a program.
//!
//! Internal to clscope; nothing here is a stable interface.
