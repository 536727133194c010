//! Warnings of constraints that a circuit's author probably forgot.

mod mentions;

pub use mentions::unmentioned;
