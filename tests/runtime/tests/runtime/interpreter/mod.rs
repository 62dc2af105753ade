//! The interpreter gives what XLA does, at sizes that take several tiles and threads.

mod case;
mod control;
mod folds;
mod functions;
mod fusion;
mod movement;
mod products;
