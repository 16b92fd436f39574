//! What holds on every driver with true timestamps.

mod invisibility;
mod recording;
mod sudden_ends;
