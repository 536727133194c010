//! How much unrolling and inlining one run of the analysis may do.

use llzk_eval::Limits;
use llzk_ir::{Span, Verdict};

use super::terms::Terms;
use crate::analysis::references::check_size;

pub struct Budget {
    pub limits: Limits,
    steps: u64,
    /// The first place where precision was given up for it.
    pub exceeded_at: Option<Span>,
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        Self { limits, steps: limits.scale(100_000_000), exceeded_at: None }
    }

    pub fn spend(&mut self, steps: usize) {
        self.steps = self.steps.saturating_sub(steps as u64);
    }

    /// The steps that are left, or the terms that one function may still add, whichever is less.
    pub fn room(&self, terms: &Terms) -> u64 {
        let most = self.limits.scale(1 << 24).min(Limits::LARGEST_SIZE / 2);
        self.steps.min(most.saturating_sub(size(terms) as u64))
    }

    pub fn allows(&mut self, steps: u64, terms: &Terms, span: Span) -> bool {
        let allows = steps < self.room(terms);
        self.exceeded_at = self.exceeded_at.or((!allows).then_some(span));
        allows
    }

    /// Refuses what no loss of precision would make fit.
    pub fn check(&self, terms: &Terms, span: Span) -> Verdict {
        check_size(size(terms), self.limits, span)
    }
}

fn size(terms: &Terms) -> usize {
    terms.all.len().max(terms.references.len())
}
