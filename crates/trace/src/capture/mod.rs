//! What a captured launch needs.
