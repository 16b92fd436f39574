//! What every stage needs. Nothing here knows a stage.

pub mod binding;
pub mod call;
pub mod calling;
pub mod exit;
pub mod features;
pub mod guard;
pub mod handle_map;
pub mod host_bytes;
pub mod loader;
pub mod memory;
pub mod message;
pub mod process;
pub mod settings;
pub mod thread;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic of ours under a lock must not become the program's.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Builds a B-tree map or set. `collect` would sort the items first, and a stable sort takes 4 KiB
/// of the program's stack, which may have only 16.
pub fn tree_of<T, Tree: Default + Extend<T>>(items: impl IntoIterator<Item = T>) -> Tree {
    let mut tree = Tree::default();
    tree.extend(items);
    tree
}
