//! Seeded property tests over generated circuits.

mod audit;
mod bits;
mod certificates;
mod circuits;
mod control_flow;
mod formal;
mod harness;
mod intervals;
mod lowering;
mod passes;
mod products;
mod rewrites;
mod side_conditions;
mod solutions;
mod systems;
