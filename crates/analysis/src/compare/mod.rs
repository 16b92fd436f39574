//! Compares runs.
