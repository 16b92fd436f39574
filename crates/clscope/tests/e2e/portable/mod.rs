//! What holds on every driver with true timestamps.

mod recording;
