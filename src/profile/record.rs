//! A profile that outlives its build, as JSON, and what differs between two.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use llzk_ir::Span;
use serde::{Deserialize, Serialize};

use crate::build::Build;

const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct ProfileRecord {
    version: u32,
    pub constraints: u32,
    pub wires: u32,
    pub components: Vec<RecordedComponent>,
    pub sites: Vec<RecordedSite>,
}

/// A [`Cost`](super::Cost).
#[derive(Debug, Serialize, Deserialize)]
pub struct RecordedComponent {
    pub name: String,
    pub place: Option<SourceLine>,
    pub copies: u64,
    pub own: u64,
    pub total: u64,
}

/// A [`Site`](super::Site).
#[derive(Debug, Serialize, Deserialize)]
pub struct RecordedSite {
    pub name: String,
    pub parent: String,
    pub place: Option<SourceLine>,
    pub copies: u64,
    pub total: u64,
    pub is_share: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
}

/// How many more copies and constraints the components of one name have than before.
#[derive(Debug, Default, Serialize)]
pub struct Change<'a> {
    pub name: &'a str,
    pub place: Option<&'a SourceLine>,
    pub copies: i128,
    pub own: i128,
    pub total: i128,
}

impl Build {
    pub fn profile_record(&self) -> ProfileRecord {
        let (profile, counts) = (self.profile(), self.system.counts);
        let place = |span: Span| {
            let file = self.sources().file_of(span)?;
            Some(SourceLine { file: file.name.clone(), line: file.line_column(span).line })
        };
        let components = profile.costs().into_iter().map(|it| {
            let super::Cost { name, span, copies, own, total } = it;
            RecordedComponent { name: name.to_string(), place: place(span), copies, own, total }
        });
        let sites = profile.sites().into_iter().filter(|it| it.total > 0).map(|it| {
            let super::Site { span, name, parent, copies, total, is_share, .. } = it;
            RecordedSite {
                name: name.to_string(),
                parent: parent.to_string(),
                place: place(span),
                copies,
                total,
                is_share,
            }
        });
        let (components, sites) = (components.collect(), sites.collect());
        ProfileRecord {
            version: VERSION,
            constraints: counts.constraints,
            wires: counts.wires,
            components,
            sites,
        }
    }
}

impl ProfileRecord {
    pub fn from_json(json: &[u8]) -> Result<Self, serde_json::Error> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        match serde_json::from_slice(json)? {
            Versioned { version: VERSION } => serde_json::from_slice(json),
            Versioned { version } => Err(serde::de::Error::custom(format_args!(
                "it is of version {version}, and this release reads version {VERSION}"
            ))),
        }
    }

    /// The components that differ, with those first whose own constraints differ most.
    pub fn changes_since<'a>(&'a self, before: &'a Self) -> Vec<Change<'a>> {
        let mut changes = BTreeMap::new();
        for (record, sign) in [(self, 1), (before, -1)] {
            for RecordedComponent { name, place, copies, own, total } in &record.components {
                let change = changes.entry(name).or_insert(Change {
                    name,
                    place: place.as_ref(),
                    ..Change::default()
                });
                change.copies += sign * i128::from(*copies);
                change.own += sign * i128::from(*own);
                change.total += sign * i128::from(*total);
            }
        }
        let mut changes = Vec::from_iter(
            changes.into_values().filter(|it| [it.copies, it.own, it.total] != [0; 3]),
        );
        changes.sort_by_key(|it| Reverse((it.own.abs(), it.total.abs())));
        changes
    }
}
