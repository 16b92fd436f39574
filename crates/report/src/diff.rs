//! A comparison as text.
