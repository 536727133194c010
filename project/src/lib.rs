//! `llzk.toml`, which says where a project's libraries and main files are.

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use llzk_ir::{Diagnostic, Sources, Span};
use serde::Deserialize;
use toml::Spanned;

pub const FILE_NAME: &str = "llzk.toml";
const VERSION: u32 = 1;
const MOST_BYTES: u64 = 1 << 20;

#[derive(Debug, Default)]
pub struct Project {
    /// Where the file is, if there is one.
    pub folder: Option<PathBuf>,
    pub libraries: Vec<PathBuf>,
    pub mains: Vec<PathBuf>,
}

/// Read first, since a later version may have other keys.
#[derive(Deserialize)]
struct Versioned {
    version: Spanned<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(default)]
    libraries: Vec<Spanned<PathBuf>>,
    #[serde(default)]
    mains: Vec<Spanned<PathBuf>>,
}

#[derive(Debug)]
pub struct Mistake {
    pub bytes: Range<usize>,
    pub message: String,
}

impl From<toml::de::Error> for Mistake {
    fn from(error: toml::de::Error) -> Self {
        Self { bytes: error.span().unwrap_or_default(), message: error.message().to_owned() }
    }
}

impl Project {
    /// Reads the nearest project file, from the folder of `source` upwards. With none, the project is
    /// empty. An error points into `sources`.
    pub fn of(source: &Path, sources: &mut Sources) -> Result<Self, Diagnostic> {
        let folder = Path::new(".").join(source.parent().unwrap_or(source)).canonicalize();
        let mut files = folder.iter().flat_map(|it| it.ancestors()).map(|it| it.join(FILE_NAME));
        let Some(file) = files.find(|file| file.is_file()) else { return Ok(Self::default()) };
        // Libraries' paths reach messages and witness programs, which need not name the machine's.
        let here = std::env::current_dir().unwrap_or_default();
        let file = file.strip_prefix(here).unwrap_or(&file);
        let text = read(file).map_err(|why| {
            Diagnostic::error(Span::UNKNOWN, format!("cannot read {}: {why}", file.display()))
        })?;
        let text = text.trim_start_matches('\u{feff}');
        Self::parse(text, file.parent().unwrap_or(file)).map_err(|Mistake { bytes, message }| {
            let file = sources.add(file.display().to_string(), text.to_owned());
            Diagnostic::error(file.map_or(Span::UNKNOWN, |file| file.span(bytes)), message)
        })
    }

    /// Reads the text of a project file that lies in `folder`.
    pub fn parse(text: &str, folder: &Path) -> Result<Self, Mistake> {
        let Versioned { version } = toml::from_str(text)?;
        if *version.get_ref() != VERSION {
            let message = format!("this release reads only version {VERSION} of `{FILE_NAME}`");
            return Err(Mistake { bytes: version.span(), message });
        }
        let Keys { libraries, mains, .. } = toml::from_str(text)?;
        let find = |paths: Vec<Spanned<PathBuf>>, is_right: fn(&Path) -> bool, kind: &str| {
            let find_one = |written: Spanned<PathBuf>| match folder.join(written.get_ref()) {
                path if is_right(&path) => Ok(path),
                path => Err(Mistake {
                    bytes: written.span(),
                    message: format!("there is no {kind} {path:?}"),
                }),
            };
            paths.into_iter().map(find_one).collect::<Result<_, _>>()
        };
        Ok(Self {
            folder: Some(Path::new(".").join(folder)),
            libraries: find(libraries, Path::is_dir, "folder")?,
            mains: find(mains, Path::is_file, "file")?,
        })
    }
}

/// The folders that are `given` on a command line, and then those of the project of `source`.
pub fn search_path(
    source: &Path,
    given: &[PathBuf],
    sources: &mut Sources,
) -> Result<Vec<PathBuf>, Vec<Diagnostic>> {
    let project = Project::of(source, sources).map_err(|error| vec![error])?;
    Ok([given, &project.libraries].concat())
}

fn read(file: &Path) -> std::io::Result<String> {
    let mut text = String::new();
    match std::fs::File::open(file)?.take(MOST_BYTES + 1).read_to_string(&mut text)? as u64 {
        ..=MOST_BYTES => Ok(text),
        _ => Err(std::io::Error::other("it is larger than 1 MiB")),
    }
}
