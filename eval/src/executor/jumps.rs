//! Loops that are made of jumps.
//!
//! Once a signal decides a jump, a region with cycles runs in turns, like any other loop. A turn
//! starts at a header and ends at the next, or at the end of the region. The loop carries a flag for
//! each header, the registers that headers need, and what the region yields. Whatever has no meaning
//! where a turn ends is [`Value::EMPTY`].

use llzk_dialects::scalar::Sort;

use super::Executor;
use super::frame::Frame;
use super::loops::{LoopCode, Running, take_flag};
use crate::builder::Phase;
use crate::code::{Cycles, Edge, Header, Region};
use crate::error::Result;
use crate::graph::NodeId;
use crate::value::{Value, Values};

/// Whether the loop goes on, and then what it carries, when a turn ends at `next` or with `results`.
pub fn end_of_turn(
    frame: &Frame,
    cycles: &Cycles,
    next: Option<&Header>,
    results: &[Value],
) -> Values {
    let flag = |holds: bool| Value::Small(Sort::BOOL, holds.into());
    let is_next = |header: &Header| next.is_some_and(|next| next.block == header.block);
    let mut state = Values::from_elem(flag(next.is_some()), 1);
    state.extend(cycles.headers.iter().map(|header| flag(is_next(header))));
    state.extend(cycles.carried.iter().map(|&reg| match next {
        Some(header) if header.needs.contains(&reg) => frame[reg].clone(),
        _ => Value::EMPTY,
    }));
    state.extend((0..cycles.results).map(|at| results.get(at).cloned().unwrap_or(Value::EMPTY)));
    state
}

impl<'code> Executor<'_, 'code> {
    /// Runs the rest of a region from a branch on a signal, and gives what it yields.
    pub fn jump_on_signal(
        &mut self,
        frame: &mut Frame,
        region: &'code Region,
        condition: NodeId,
        edges: &'code [Edge; 2],
    ) -> Result<Values> {
        let cycles = self.staging.cycles(region);
        // Constraints may depend on a loop that its counter ends, so in `@constrain` it unrolls.
        if cycles.headers.is_empty() || self.builder.trace.phase == Phase::Constrain {
            return self.fork_blocks(frame, region, condition, edges, None);
        }
        let running = Running { code: LoopCode::Jumps(region), span: self.builder.env.span };
        let (gauge, saved) = (self.gauge(), self.share_all(frame)?);
        let outcome = self.fork_blocks(frame, region, condition, edges, Some(&cycles)).and_then(
            |mut carried| {
                let goes_on = take_flag(&mut carried);
                self.repeat(frame, running, gauge, goes_on, &mut carried)?;
                Ok(carried.into_iter().skip(cycles.headers.len() + cycles.carried.len()).collect())
            },
        );
        // The turns have also set registers of the code around the region.
        frame.registers = saved;
        outcome
    }

    /// Runs one turn, and gives whether the loop goes on.
    pub fn turn_of_jumps(
        &mut self,
        frame: &mut Frame,
        region: &'code Region,
        carried: &mut Values,
    ) -> Result<Value> {
        let cycles = self.staging.cycles(region);
        let mut starts = Vec::new();
        for (header, flag) in cycles.headers.iter().zip(carried.iter()) {
            starts.push((self.builder.condition(flag)?, header));
        }
        starts.retain(|&(flag, _)| flag != NodeId::ZERO);
        let registers = &carried[cycles.headers.len()..];
        *carried = self.start_turn(frame, region, &cycles, &starts, registers)?;
        Ok(take_flag(carried))
    }

    /// Runs from the first header whose flag holds, or else from the last.
    fn start_turn(
        &mut self,
        frame: &mut Frame,
        region: &'code Region,
        cycles: &Cycles,
        starts: &[(NodeId, &Header)],
        registers: &[Value],
    ) -> Result<Values> {
        match *starts {
            [] => Ok(end_of_turn(frame, cycles, None, &[])),
            [(_, header)] | [(NodeId::ONE, header), ..] => {
                cycles.carried.iter().zip(registers).for_each(|(&reg, it)| frame[reg] = it.clone());
                let (block, mut values) = (&region[header.block as usize], Values::new());
                self.run_from(frame, region, block, &mut values, Some(cycles)).map(|()| values)
            }
            [(flag, _), ..] => self.fork(frame, flag, |this, frame, taken| {
                let starts = if taken { &starts[..1] } else { &starts[1..] };
                this.start_turn(frame, region, cycles, starts, registers)
            }),
        }
    }
}
