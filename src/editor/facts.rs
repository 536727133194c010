//! Costs and ranges, in the words that an editor shows.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use indicatif::HumanCount;
use llzk_eval::Circuit;
use llzk_ir::{Sources, Span};
use llzk_lsp::job::{Fact, Place};
use llzk_r1cs::System;

use super::place;
use crate::Profile;

const MOST_DETAILS: usize = 12;

pub fn ranges(circuit: &Circuit, system: &System, sources: &Sources) -> Vec<Fact> {
    let fact = |(span, proved): (Span, llzk_lint::Proved)| {
        Some(Fact {
            place: place(sources.file_of(span)?, span),
            summary: proved.to_string(),
            details: Vec::new(),
        })
    };
    llzk_lint::ranges(circuit, system).filter_map(fact).collect()
}

/// For each place, what it costs in one copy of each instance that it is in.
#[derive(Default)]
pub struct Costs(HashMap<Place, BTreeMap<Arc<str>, Amount>>);

#[derive(Default)]
struct Amount {
    constraints: f64,
    /// How many components the place makes, if it is not a definition.
    components: Option<f64>,
    /// Of the instance, in the whole circuit.
    copies: u64,
    is_average: bool,
}

impl Costs {
    /// What an earlier profile said of an instance stands.
    pub fn add(&mut self, profile: &Profile, sources: &Sources) {
        let mut amounts = BTreeMap::<(Span, Arc<str>), Amount>::new();
        for cost in profile.all_costs() {
            let (constraints, copies) = (cost.total as f64 / cost.copies as f64, cost.copies);
            amounts.insert(
                (cost.span, cost.name),
                Amount { constraints, copies, ..Amount::default() },
            );
        }
        for site in profile.sites() {
            let amount = amounts.entry((site.span, site.parent)).or_default();
            amount.copies = site.parent_copies;
            amount.constraints += site.total as f64 / site.parent_copies as f64;
            *amount.components.get_or_insert(0.0) += site.copies as f64 / site.parent_copies as f64;
            amount.is_average |= site.is_share && site.total > 0;
        }
        for ((span, name), amount) in amounts {
            if let Some(file) = sources.file_of(span) {
                self.0.entry(place(file, span)).or_default().entry(name).or_insert(amount);
            }
        }
    }

    pub fn facts(self) -> Vec<Fact> {
        let fact = |(place, amounts): (Place, BTreeMap<Arc<str>, Amount>)| {
            let mut amounts = Vec::from_iter(amounts);
            amounts.sort_by(|a, b| b.1.constraints.total_cmp(&a.1.constraints));
            let (most, least) = (&amounts.first()?.1, &amounts.last()?.1);
            let summary = match least.count() == most.count() {
                true => most.to_string(),
                false => format!("{} to {} constraints", least.count(), most.count()),
            };
            let detail = |(name, amount): &(Arc<str>, Amount)| {
                let copies = if amount.copies == 1 {
                    String::new()
                } else {
                    format!(", {} times", HumanCount(amount.copies))
                };
                format!("- `{}`: {amount}{copies}", name.replace(['`', '\n'], "_"))
            };
            Some(Fact {
                place,
                summary,
                details: amounts.iter().take(MOST_DETAILS).map(detail).collect(),
            })
        };
        self.0.into_iter().filter_map(fact).collect()
    }
}

impl Amount {
    fn count(&self) -> String {
        let about = if self.is_average || self.constraints.fract() != 0.0 { "~" } else { "" };
        format!("{about}{}", HumanCount(self.constraints.round() as u64))
    }
}

impl std::fmt::Display for Amount {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            out,
            "{} constraint{}",
            self.count(),
            if self.constraints.round() == 1.0 { "" } else { "s" }
        )?;
        match self.components.filter(|&count| count > 1.0) {
            Some(count) => write!(out, " in {} components", HumanCount(count.round() as u64)),
            None => Ok(()),
        }
    }
}
