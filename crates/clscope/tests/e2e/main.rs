//! The `clscope` binary, on real programs and real drivers.
//!
//! Tests under `portable` hold on any driver, and run on the one that `TEST_DRIVER` names.

mod support;

mod clusters;
mod counters;
mod diff;
mod explain;
mod export;
mod findings;
mod inside;
mod page;
mod rcprof;
mod replay;
mod resources;
mod sanitize;
mod stacks;

mod portable;

mod attaching;
mod command_line;
mod damage;
mod doctor;
mod drivers;
mod indexes;
mod neighbours;
mod nothing_lost;
mod packages;
mod schema;
mod scope;
mod selection;
mod survival;
mod tutorial;
mod untouched;
mod vendors;
mod windows;
