//! Loops, which unroll for as long as that is possible and pays.

use llzk_dialects::scalar::{IntOp, ScalarOp, Sort};
use llzk_ir::Span;

use super::Executor;
use super::frame::Frame;
use super::staging::Gauge;
use super::staging::Need;
use crate::builder::Phase;
use crate::code::{Control, ControlKind, Deeds, Instr, Reg, Region, Summaries};
use crate::error::{Kind, Result};
use crate::graph::NodeId;
use crate::value::{Value, Values};

/// A loop in a routine that a signal can end early is still unrolled, if its counter ends it within
/// this many turns.
const MOST_GUARDED_TURNS: u64 = 64;

/// A loop that is being evaluated.
#[derive(Clone, Copy)]
pub struct Running<'code> {
    pub code: LoopCode<'code>,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum LoopCode<'code> {
    /// A `for` or a `while`, and the instruction that holds it.
    Structured(&'code Instr, &'code Control),
    /// A region with cycles.
    Jumps(&'code Region),
}

impl LoopCode<'_> {
    /// Identifies the loop while the code is borrowed.
    pub fn address(self) -> *const () {
        match self {
            Self::Structured(instr, _) => std::ptr::from_ref(instr).cast(),
            Self::Jumps(region) => region.as_ptr().cast(),
        }
    }

    pub fn deeds(self, summaries: &Summaries) -> Deeds {
        match self {
            Self::Structured(instr, _) => summaries.deeds(instr),
            Self::Jumps(region) => summaries.region_deeds(region),
        }
    }
}

/// Removes the flag in front of what a loop carries, which says whether it goes on.
#[inline]
pub fn take_flag(carried: &mut Values) -> Value {
    if carried.is_empty() { Value::EMPTY } else { carried.remove(0) }
}

impl<'code> Executor<'_, 'code> {
    /// Runs a `for`, whose `carried` values get the counter in front while it runs.
    pub fn count(
        &mut self,
        frame: &mut Frame,
        running: Running<'code>,
        bounds: [Reg; 3],
        body: &'code Region,
        carried: &mut Values,
    ) -> Result<()> {
        let sort = frame[bounds[0]].sort().unwrap_or(Sort::INDEX);
        let Sort::Int(width) = sort else {
            return Err(self.builder.env.unexpected(&frame[bounds[0]], "an integer"));
        };
        let [lower, upper, step] = bounds.map(|bound| frame[bound].clone());
        let known =
            [self.builder.word(&lower)?, self.builder.word(&upper)?, self.builder.word(&step)?];
        let [Some(first), Some(end), Some(stride)] =
            known.map(|bits| Some(width.sign_extend(bits?)))
        else {
            let is_below = ScalarOp::Int(IntOp::LtS, width);
            if self.builder.trace.phase == Phase::Compute {
                let advances =
                    self.builder.operate(is_below, Sort::BOOL, &Value::Small(sort, 0), &step)?;
                self.assert(&advances, "a loop's step must be positive")?;
            }
            let enters = self.builder.operate(is_below, Sort::BOOL, &lower, &upper)?;
            let enters = self.builder.node(&enters)?;
            carried.insert(0, lower);
            *carried = self.leave_loop(frame, running, Need::Must, enters, carried)?;
            carried.remove(0);
            return Ok(());
        };
        if stride <= 0 {
            return Err(self
                .builder
                .env
                .error(Kind::Trap, format!("a loop's step must be positive, but it is {stride}")));
        }
        let mut gauge = self.gauge();
        for counter in (first..end).step_by(stride.try_into().unwrap_or(usize::MAX)) {
            carried.insert(0, Value::Small(sort, width.truncate(counter as u64)));
            if self.leaves_long_loop(frame, running, &mut gauge, carried)? {
                carried.remove(0);
                break;
            }
            self.run_region(frame, body, carried)?;
        }
        Ok(())
    }

    /// Runs the first region of a `while`, and gives whether the loop goes on.
    #[inline]
    pub fn test(
        &mut self,
        frame: &mut Frame,
        before: &'code Region,
        carried: &mut Values,
    ) -> Result<Value> {
        self.run_region(frame, before, carried)?;
        Ok(take_flag(carried))
    }

    /// Runs one turn of a loop that has been entered, and gives whether it goes on.
    #[inline]
    pub fn turn(
        &mut self,
        frame: &mut Frame,
        code: LoopCode<'code>,
        carried: &mut Values,
    ) -> Result<Value> {
        let control = match code {
            LoopCode::Structured(_, control) => control,
            LoopCode::Jumps(region) => return self.turn_of_jumps(frame, region, carried),
        };
        match &control.kind {
            ControlKind::While { before, after, .. } => {
                self.run_region(frame, after, carried)?;
                self.test(frame, before, carried)
            }
            ControlKind::For { bounds: [_, upper, step], body, .. } => {
                let counter = carried[0].clone();
                let sort = counter.sort().or(frame[*step].sort()).unwrap_or(Sort::INDEX);
                let Sort::Int(width) = sort else {
                    return Err(self.builder.env.unexpected(&counter, "an integer"));
                };
                self.run_region(frame, body, carried)?;
                // The distance is exact as an unsigned number, while the next count may overflow.
                let left = self.builder.operate(
                    ScalarOp::Int(IntOp::Sub, width),
                    sort,
                    &frame[*upper],
                    &counter,
                )?;
                carried.insert(
                    0,
                    self.builder.operate(
                        ScalarOp::Int(IntOp::Add, width),
                        sort,
                        &counter,
                        &frame[*step],
                    )?,
                );
                self.builder.operate(ScalarOp::Lt, Sort::BOOL, &frame[*step], &left)
            }
            _ => unreachable!("only loops have turns"),
        }
    }

    /// Runs a `while` on from a test that gave `goes_on`.
    pub fn repeat(
        &mut self,
        frame: &mut Frame,
        running: Running<'code>,
        mut gauge: Gauge,
        mut goes_on: Value,
        carried: &mut Values,
    ) -> Result<()> {
        let enters = loop {
            self.builder.charge(1)?;
            match self.builder.condition(&goes_on)? {
                NodeId::ZERO => return Ok(()),
                NodeId::ONE if self.leaves_long_loop(frame, running, &mut gauge, carried)? => {
                    return Ok(());
                }
                NodeId::ONE => goes_on = self.turn(frame, running.code, carried)?,
                signal => break signal,
            }
        };
        self.builder.env.span = running.span;
        let ends_soon = self.builder.trace.is_routine()
            && self
                .distance(frame, running.code, carried)
                .is_some_and(|left| left.saturating_add(gauge.turns) <= MOST_GUARDED_TURNS)
            && !self.is_too_long(&mut gauge, frame, running.code, carried);
        *carried = match ends_soon {
            false => self.leave_loop(frame, running, Need::Must, enters, carried)?,
            // The later turns nest inside this one, where the counter is still known.
            true => self.fork(frame, enters, |this, frame, taken| {
                let mut carried = carried.clone();
                if taken {
                    let goes_on = this.turn(frame, running.code, &mut carried)?;
                    this.repeat(frame, running, gauge, goes_on, &mut carried)?;
                }
                Ok(carried)
            })?,
        };
        Ok(())
    }

    /// Leaves the turns from this one on to the witness program if they are too many, and says whether.
    #[inline]
    fn leaves_long_loop(
        &mut self,
        frame: &mut Frame,
        running: Running<'code>,
        gauge: &mut Gauge,
        carried: &mut Values,
    ) -> Result<bool> {
        if !self.is_too_long(gauge, frame, running.code, carried) {
            return Ok(false);
        }
        let rest = self.if_sizes_allow(|this| {
            this.leave_loop(frame, running, Need::May, NodeId::ONE, carried)
        })?;
        Ok(rest.map(|rest| *carried = rest).is_some())
    }
}
