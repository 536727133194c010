//! The limits on what a program may do at compile time.

use llzk_ir::Span;

use crate::{Result, refuse};

/// The steps that a node of the tape counts as, for the memory that it and its ops take.
pub const NODE_STEPS: u64 = 64;
/// The same for an element of a large array.
pub const CELL_STEPS: u64 = 8;
/// How deep the calls in progress may nest, each counting as deep as its body nests.
const MAX_NESTING: usize = 100_000;

const ADVICE: &str = "`--limit-scale` raises the limit";

pub struct Budget {
    pub steps: u64,
    pub max_steps: u64,
    nesting: usize,
}

impl Budget {
    pub fn new(max_steps: u64) -> Self {
        Self { steps: 0, max_steps, nesting: 0 }
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps > self.max_steps
    }

    #[inline]
    pub fn spend(&mut self, steps: u64, span: Span) -> Result<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.is_exhausted() { self.too_many_steps(span) } else { Ok(()) }
    }

    #[cold]
    fn too_many_steps(&self, span: Span) -> Result<()> {
        let limit = self.max_steps;
        refuse(
            span,
            format!("the program takes more than {limit} steps; unless it is endless, {ADVICE}"),
        )
    }

    /// Pays for an array before it is made. A small one is soon freed, unless a deep recursion
    /// holds it, so only its time counts.
    pub fn allocate(&mut self, cells: u64, span: Span) -> Result<()> {
        let most = (self.max_steps / CELL_STEPS).min(i32::MAX as u64);
        if cells > most {
            return refuse(span, format!("the array has more than {most} elements; {ADVICE}"));
        }
        let is_transient = cells <= 4096 && self.nesting < MAX_NESTING / 50;
        self.spend(if is_transient { cells / 2 } else { cells * CELL_STEPS }, span)
    }

    pub fn descend(&mut self, levels: usize, span: Span) -> Result<()> {
        if self.nesting + levels > MAX_NESTING {
            return refuse(span, "the calls nest too deeply; is there an endless recursion?");
        }
        self.nesting += levels;
        Ok(())
    }

    pub fn ascend(&mut self, levels: usize) {
        self.nesting -= levels;
    }
}
