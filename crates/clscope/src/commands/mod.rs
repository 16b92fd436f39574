//! One module for each command. Each `main` gives the exit status.

pub mod calls;
pub mod check;
pub mod completions;
pub mod counters;
pub mod demo;
pub mod devices;
pub mod diff;
pub mod doctor;
pub mod dump;
pub mod env;
pub mod explain;
pub mod export;
pub mod man;
pub mod occupancy;
pub mod rcprof;
pub mod replay;
pub mod replay_worker;
pub mod report;
pub mod run;
pub mod sanitize;
pub mod scale;
pub mod tune;
pub mod view;
