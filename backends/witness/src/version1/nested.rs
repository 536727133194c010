//! Decoding recursive data without letting a file choose how deep the stack grows.

use std::cell::Cell;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// Leaves room for the deepest subcomponents, each inside an array of three dimensions.
const MAX_DEPTH: u32 = 4096;

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}

/// For `#[serde(deserialize_with)]`, on a field through which a type contains itself.
pub fn nested<'de, T: Deserialize<'de>, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    let depth = DEPTH.get();
    if depth == MAX_DEPTH {
        return Err(D::Error::custom("the data is nested too deeply"));
    }
    DEPTH.set(depth + 1);
    let value = T::deserialize(from);
    DEPTH.set(depth);
    value
}
