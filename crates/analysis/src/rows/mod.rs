//! A trace as tables.
