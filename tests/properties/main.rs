//! Seeded property tests over generated circuits.

mod circuits;
mod control_flow;
mod harness;
mod lowering;
mod solutions;
