//! Replays, tunes and instruments captured kernels.
//!
//! Internal to clscope; nothing here is a stable interface.
