//! The data behind the page.
