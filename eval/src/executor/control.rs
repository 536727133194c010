//! Regions and branches.

use llzk_dialects::scalar::{ScalarOp, Sort};

use super::Executor;
use super::frame::Frame;
use super::jumps::end_of_turn;
use super::loops::{LoopCode, Running};
use crate::builder::Phase;
use crate::code::{Block, Control, ControlKind, Cycles, Edge, End, Instr, Reg, Region};
use crate::error::{Kind, Result};
use crate::graph::NodeId;
use crate::value::{Value, Values};

impl<'code> Executor<'_, 'code> {
    pub fn run_region(
        &mut self,
        frame: &mut Frame,
        region: &'code Region,
        values: &mut Values,
    ) -> Result<()> {
        match region.first() {
            Some(entry) => self.run_from(frame, region, entry, values, None),
            None => Ok(()),
        }
    }

    /// Runs from `block` to the end of the region. `values` are its arguments, then what it yields.
    /// Given `cycles`, it runs to the end of a turn, and leaves the loop's state.
    pub fn run_from(
        &mut self,
        frame: &mut Frame,
        region: &'code Region,
        mut block: &'code Block,
        values: &mut Values,
        cycles: Option<&Cycles>,
    ) -> Result<()> {
        loop {
            self.builder.charge(block.instrs.len() as u64 + 2)?;
            block.args.iter().zip(values.drain(..)).for_each(|(&arg, value)| frame[arg] = value);
            for (instr, span) in &block.instrs {
                self.builder.env.span = *span;
                self.execute(frame, instr)?;
            }
            let edge = match &block.end {
                End::Yield(regs) => {
                    self.pass(frame, regs, values);
                    if let Some(cycles) = cycles {
                        *values = end_of_turn(frame, cycles, None, values);
                    }
                    return Ok(());
                }
                End::Jump(edge) => edge,
                End::Branch { condition, edges, span } => {
                    match self.builder.condition(&frame[*condition])? {
                        NodeId::ONE => &edges[0],
                        NodeId::ZERO => &edges[1],
                        condition => {
                            self.builder.env.span = *span;
                            *values = match cycles {
                                Some(_) => {
                                    self.fork_blocks(frame, region, condition, edges, cycles)?
                                }
                                None => self.jump_on_signal(frame, region, condition, edges)?,
                            };
                            return Ok(());
                        }
                    }
                }
            };
            let Some(next) = self.follow(frame, region, edge, values, cycles) else {
                return Ok(());
            };
            block = next;
        }
    }

    /// The block at the end of an edge, with its arguments in `values`. `None` if a turn ends there.
    fn follow(
        &mut self,
        frame: &mut Frame,
        region: &'code Region,
        edge: &Edge,
        values: &mut Values,
        cycles: Option<&Cycles>,
    ) -> Option<&'code Block> {
        let block = &region[edge.block as usize];
        self.pass(frame, &edge.args, values);
        let Some((cycles, header)) = cycles.and_then(|it| Some((it, it.header(edge.block)?)))
        else {
            return Some(block);
        };
        block.args.iter().zip(values.drain(..)).for_each(|(&arg, value)| frame[arg] = value);
        header.needs.iter().for_each(|&reg| _ = self.share(frame, reg));
        *values = end_of_turn(frame, cycles, Some(header), &[]);
        None
    }

    /// Follows each edge to the end of the region, or of the turn.
    pub fn fork_blocks(
        &mut self,
        frame: &mut Frame,
        region: &'code Region,
        condition: NodeId,
        edges: &'code [Edge; 2],
        cycles: Option<&Cycles>,
    ) -> Result<Values> {
        // An arm can run earlier blocks again, so each starts from the registers as they are now.
        let saved = self.share_all(frame)?;
        self.fork(frame, condition, |this, frame, taken| {
            frame.registers.clone_from(&saved);
            let (edge, mut values) = (&edges[usize::from(!taken)], Values::new());
            if let Some(block) = this.follow(frame, region, edge, &mut values, cycles) {
                this.run_from(frame, region, block, &mut values, cycles)?;
            }
            Ok(values)
        })
    }

    pub fn control(
        &mut self,
        frame: &mut Frame,
        control: &'code Control,
        instr: &'code Instr,
    ) -> Result<()> {
        let mut values = Values::new();
        let running =
            Running { code: LoopCode::Structured(instr, control), span: self.builder.env.span };
        match &control.kind {
            ControlKind::Once(body) => self.run_region(frame, body, &mut values)?,
            ControlKind::If { condition, arms } => {
                if !self.branch(frame, *condition, arms, instr, &mut values)? {
                    values = self.dead_branch(frame, instr, control)?;
                }
            }
            ControlKind::For { bounds, inits, body } => {
                self.pass(frame, inits, &mut values);
                self.count(frame, running, *bounds, body, &mut values)?;
            }
            ControlKind::While { inits, before, .. } => {
                let gauge = self.gauge();
                self.pass(frame, inits, &mut values);
                let enters = self.test(frame, before, &mut values)?;
                self.repeat(frame, running, gauge, enters, &mut values)?;
            }
            ControlKind::Quantify { array, op, unit, body } => {
                values.push(self.quantify(frame, *array, *op, *unit, body)?);
            }
        }
        control.results.iter().zip(values).for_each(|(&(result, _), value)| frame[result] = value);
        Ok(())
    }

    /// Returns whether it could be evaluated.
    fn branch(
        &mut self,
        frame: &mut Frame,
        condition: Reg,
        arms: &'code [Region; 2],
        instr: &'code Instr,
        values: &mut Values,
    ) -> Result<bool> {
        if matches!(frame[condition], Value::Blank(..))
            && self.builder.trace.phase == Phase::Constrain
            && self.deeds(instr).constrains
        {
            self.warn("unwritten-condition", "nothing has written this condition, so it is false and not the prover's choice; only the constraints on that side apply");
        }
        let condition = match self.builder.condition(&frame[condition])? {
            NodeId::ONE => return self.run_region(frame, &arms[0], values).map(|()| true),
            NodeId::ZERO => return self.run_region(frame, &arms[1], values).map(|()| true),
            signal => signal,
        };
        let span = self.builder.env.span;
        let forked = self.fork(frame, condition, |this, frame, taken| {
            let mut values = Values::new();
            this.run_region(frame, &arms[usize::from(!taken)], &mut values).map(|()| values)
        });
        match forked {
            Ok(results) => {
                *values = results;
                Ok(true)
            }
            // Dead code in `@constrain` may fail on an arm that is never taken.
            Err(error)
                if error.kind() == Kind::Trap
                    && self.builder.trace.phase == Phase::Constrain
                    && !self.deeds(instr).constrains =>
            {
                self.builder.env.span = span;
                Ok(false)
            }
            Err(error) => Err(error),
        }
    }

    fn quantify(
        &mut self,
        frame: &mut Frame,
        array: Reg,
        op: ScalarOp,
        unit: bool,
        body: &'code Region,
    ) -> Result<Value> {
        let array = self.builder.load(&frame[array], &[])?;
        let mut verdict = Value::Small(Sort::BOOL, unit.into());
        for element in self.builder.open(&array)?.items.iter() {
            let mut values = Values::from_elem(element.clone(), 1);
            self.run_region(frame, body, &mut values)?;
            verdict = self.builder.operate(
                op,
                Sort::BOOL,
                &verdict,
                values.first().unwrap_or(&Value::EMPTY),
            )?;
        }
        Ok(verdict)
    }
}
