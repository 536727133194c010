//! The circuits to measure: a folder for each, with `circuit.circom` and `input.json`.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// Those in `CIRCUITS` whose name contains the benchmark's argument.
pub fn folders() -> Vec<PathBuf> {
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/circuits");
    let folder = env::var_os("CIRCUITS").map_or(own, PathBuf::from);
    let filter = env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    let mut cases: Vec<PathBuf> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    cases.retain(|case| case.file_name().unwrap().to_string_lossy().contains(&filter));
    cases.sort();
    cases
}

/// The circuit's LLZK twin, if it has one.
pub fn source(case: &Path) -> PathBuf {
    Some(case.join("circuit.llzk"))
        .filter(|twin| twin.exists())
        .unwrap_or_else(|| case.join("circuit.circom"))
}

pub fn libraries() -> Vec<PathBuf> {
    env::var_os("LIBRARIES").iter().flat_map(env::split_paths).collect()
}
