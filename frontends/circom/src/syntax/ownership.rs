//! Telling the author's own files from those of libraries, for warnings.

use std::path::{Path, PathBuf};

pub struct Ownership {
    main: PathBuf,
    /// The folders of the search path, except for those that hold the main file.
    libraries: Vec<PathBuf>,
}

impl Ownership {
    pub fn new(main: &Path, search_path: &[PathBuf]) -> Self {
        let main = main.canonicalize().or_else(|_| std::path::absolute(main)).unwrap_or_default();
        let folders = search_path.iter().filter_map(|folder| folder.canonicalize().ok());
        Self { libraries: folders.filter(|folder| !main.starts_with(folder)).collect(), main }
    }

    /// Takes a path with no links in it.
    pub fn is_library(&self, file: &Path) -> bool {
        let is_package = |folder: &Path| folder.ends_with("node_modules");
        self.libraries.iter().any(|folder| file.starts_with(folder))
            || file.ancestors().any(|folder| is_package(folder) && !self.main.starts_with(folder))
    }
}
