//! Counting the work that an evaluation does, against its limits.

use llzk_ir::{Diagnostic, Span};

use crate::error::{Error, Kind, Result};
use crate::limits::Limits;

/// The steps between two checks of the limits.
const INTERVAL: u64 = 1 << 14;

pub struct Budget {
    pub limits: Limits,
    /// The size of the largest instance so far, by its declaration.
    signals: u64,
    steps: u64,
    /// Limits are checked when `steps` passes this.
    next_check: u64,
    /// The nodes outside the graph that is being built, with other records weighed as nodes.
    nodes: u64,
    depth: u64,
}

#[cold]
pub fn past_limit(span: Span, what: impl std::fmt::Display) -> Error {
    Error::new(Kind::Limit, Diagnostic::error(span, format!("{what}; {}", Limits::ADVICE)))
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        Self { limits, signals: 0, steps: 0, next_check: 0, nodes: 0, depth: 0 }
    }

    pub fn signals(&self) -> u64 {
        self.signals
    }

    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Raises the limits to suit this many signals.
    pub fn make_room_for(&mut self, signals: u64) {
        self.signals = self.signals.max(signals);
    }

    #[inline]
    pub fn spend(&mut self, steps: u64) {
        self.steps = self.steps.saturating_add(steps);
    }

    #[inline]
    pub fn hold(&mut self, nodes: u64) {
        self.nodes += nodes;
    }

    #[inline]
    pub fn release(&mut self, nodes: u64) {
        self.nodes -= nodes;
    }

    #[inline]
    pub fn is_check_due(&self) -> bool {
        self.steps > self.next_check
    }

    pub fn check_steps(&self, span: Span) -> Result<()> {
        let most = self.limits.steps(self.signals);
        if self.steps > most {
            return Err(past_limit(
                span,
                format_args!("evaluation has not ended after {most} steps"),
            ));
        }
        Ok(())
    }

    /// `building` is the weight of the graph that is being built.
    #[cold]
    pub fn check(&mut self, building: u64, span: Span) -> Result<()> {
        self.check_steps(span)?;
        let most = self.limits.nodes(self.signals);
        if self.nodes + building > most {
            return Err(past_limit(
                span,
                format_args!("evaluation has left more than {most} operations"),
            ));
        }
        self.next_check = self.steps + INTERVAL;
        Ok(())
    }

    #[inline]
    pub fn descend(&mut self, span: Span) -> Result<()> {
        if self.depth >= self.limits.call_depth() {
            return Err(self.calls_too_deep(span));
        }
        self.depth += 1;
        Ok(())
    }

    #[inline]
    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    #[cold]
    pub fn calls_too_deep(&self, span: Span) -> Error {
        past_limit(span, format_args!("calls nest more than {} deep", self.limits.call_depth()))
    }
}
