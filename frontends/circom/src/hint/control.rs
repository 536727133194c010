//! Statements, as branches and loops of LLZK.

use cranelift_entity::EntityRef;
use llzk_dialects::scf;
use llzk_ir::{BlockId, Span, Type, Value};

use super::arrays::Operand;
use super::code::{Condition, Term};
use super::variables::Register;
use super::{Ragged, Translator};
use crate::operators::Operations;
use crate::syntax::{Action, Block, Expr, LogItem, Loop, Statement, Target, Variable};
use crate::value::{Scalar, Truth};
use crate::{Result, emit, mistakes, refuse};

/// LLZK's text allows 100 levels, of which an op's types take some.
const DEEPEST: usize = 80;
/// The arms of a longer `else if` chain follow each other instead of nesting.
const MOST_NESTED_ARMS: usize = 4;
/// How many turns to unroll of a loop that decides a size.
const MOST_UNROLLED: usize = 1 << 12;
/// The steps that a statement counts as, for the memory that its ops take.
const STATEMENT_STEPS: u64 = 256;

/// One side of an `scf.if` that has no end yet.
pub struct Arm<T> {
    pub block: BlockId,
    pub outcome: T,
    /// What it leaves in the registers, and whatever else it is to yield.
    pub leaves: Vec<Term>,
}

impl Translator<'_, '_> {
    pub(super) fn block(&mut self, mut statements: &[Statement]) -> Result<()> {
        while let [first, ..] = statements {
            let count = match self.running(first.span) {
                Truth::Known(false) => break,
                Truth::Unknown(running) if !is_idle(first) => {
                    let guarded = &statements[..guarded_count(statements)];
                    self.guarded(running, guarded, first.span)?;
                    guarded.len()
                }
                _ => self.statement(first).map(|()| 1)?,
            };
            statements = &statements[count..];
        }
        Ok(())
    }

    fn guarded(&mut self, running: Value, statements: &[Statement], span: Span) -> Result<()> {
        let registers = self.prepare(statements, span)?;
        let may_return = registers.contains(&Register::Running);
        self.branch(running, &registers, span, |this, is_running| {
            this.variables.set_running(is_running);
            if is_running { this.block(statements) } else { Ok(()) }
        })?;
        if !may_return {
            *self.variables.register(Register::Running) = Scalar::Unknown(running);
        }
        Ok(())
    }

    fn statement(&mut self, Statement { span, action }: &Statement) -> Result<()> {
        let span = *span;
        self.code.spend(STATEMENT_STEPS, span)?;
        match action {
            Action::DeclareVariable(variable, sizes) => self.declare(*variable, sizes, span),
            Action::Assign(Target::Discard, source) => self.operand(source, None).map(drop),
            Action::Assign(Target::Variable(variable, indices), source) => {
                let destination =
                    self.variables.dims(*variable).get(indices.len()..).map(Vec::from);
                let source = self.operand(source, destination.as_deref())?;
                let indices = self.scalars(indices)?;
                self.write(*variable, &indices, source, span)
            }
            Action::Assign(Target::Signal(place, _), source) => {
                self.write_signal(place, source, span)
            }
            Action::Update(variable, indices, op, operand) => {
                let (operand, indices) = (self.scalar(operand)?, self.scalars(indices)?);
                let old = self.read(*variable, &indices, span)?;
                let old = self.require_scalar(old, span)?;
                let new = self.binary(*op, &old, &operand, span);
                self.write(*variable, &indices, Operand::Scalar(new), span)
            }
            Action::Fill(entries) => entries.iter(self.routines.arithmetic).try_for_each(|entry| {
                let value = Operand::Scalar(Scalar::Known(entry.value));
                self.write(entries.variable, &entry.indices, value, entry.span)
            }),
            Action::If(arms, otherwise) => self.conditional(arms, otherwise),
            Action::Loop(repeated) => self.repeat(repeated),
            Action::Return(value) => {
                let destination = self.own().destination.clone();
                let result = self.operand(value, destination.as_deref())?;
                self.write_result(result, value.span)
            }
            Action::Assert(condition) => {
                match self.condition(condition)? {
                    Truth::Known(true) => {}
                    Truth::Known(false) => self.fail(mistakes::FALSE_ASSERTION, span),
                    unknown => self.code.assert(unknown, mistakes::FALSE_ASSERTION, span),
                }
                Ok(())
            }
            Action::Log(items) => {
                let values = self.scalars(items.iter().filter_map(LogItem::value))?;
                let values: Vec<_> = values.iter().map(|it| self.code.as_felt(it, span)).collect();
                let ty = self.code.ty(&[values.len() as u32]);
                let format = emit::log_format(self.code.ir(), items);
                emit::log(&mut self.code.at(span), format, &values, ty);
                Ok(())
            }
            _ => unreachable!("the other statements are part of the circuit"),
        }
    }

    /// Makes the witness fail if it gets here.
    pub(super) fn fail(&mut self, message: &str, span: Span) {
        self.fails |= self.code.depth == 0;
        self.code.assert(Truth::Known(false), message, span);
    }

    fn conditional(&mut self, arms: &[(Expr, Block)], otherwise: &[Statement]) -> Result<()> {
        for (position, (test, block)) in arms.iter().enumerate() {
            let (later, span) = (&arms[position + 1..], test.span);
            let holds = match self.condition(test)? {
                Truth::Known(false) => continue,
                Truth::Known(true) => return self.block(block),
                Truth::Unknown(holds) => holds,
            };
            if later.len() >= MOST_NESTED_ARMS {
                return self.long_conditional(holds, block, later, otherwise, span);
            }
            let blocks = arms[position..].iter().flat_map(|(_, block)| block);
            let registers = self.prepare(blocks.chain(otherwise), span)?;
            return self.branch(holds, &registers, span, |this, taken| {
                if taken { this.block(block) } else { this.conditional(later, otherwise) }
            });
        }
        self.block(otherwise)
    }

    /// Each `later` arm is tried under a flag which says that none has been taken.
    fn long_conditional(
        &mut self,
        holds: Value,
        first: &[Statement],
        later: &[(Expr, Block)],
        otherwise: &[Statement],
        span: Span,
    ) -> Result<()> {
        let mut is_open = self.code.not(Truth::Unknown(holds), span);
        self.block_if(Truth::Unknown(holds), first, span)?;
        for (test, block) in later {
            let holds = self.connective(false, is_open, test, test.span)?;
            self.block_if(holds, block, test.span)?;
            let fails = self.code.not(holds, test.span);
            is_open = self.code.and(is_open, fails, test.span);
        }
        self.block_if(is_open, otherwise, span)
    }

    /// The condition implies that the function has not returned.
    fn block_if(&mut self, condition: Condition, block: &[Statement], span: Span) -> Result<()> {
        if condition == Truth::Known(false) {
            return Ok(());
        }
        let (holds, registers) = (self.code.as_bit(condition, span), self.prepare(block, span)?);
        let may_return = registers.contains(&Register::Running);
        let before = self.variables.register(Register::Running).clone();
        self.branch(holds, &registers, span, |this, taken| {
            this.variables.set_running(true);
            if taken {
                return this.block(block);
            }
            *this.variables.register(Register::Running) = before.clone();
            Ok(())
        })?;
        if !may_return {
            *self.variables.register(Register::Running) = before;
        }
        Ok(())
    }

    /// Writes an `scf.if` that may change the registers.
    fn branch(
        &mut self,
        condition: Value,
        registers: &[Register],
        span: Span,
        mut side: impl FnMut(&mut Self, bool) -> Result<()>,
    ) -> Result<()> {
        let yes = self.arm(registers, span, |this| side(this, true))?;
        let no = self.arm(registers, span, |this| side(this, false))?;
        let joined = self.join(condition, [yes, no], span);
        self.variables.set(registers, joined);
        Ok(())
    }

    /// Writes into a new block, and then restores the registers.
    pub(super) fn arm<T>(
        &mut self,
        registers: &[Register],
        span: Span,
        write: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Arm<T>> {
        let (before, block) = (self.variables.get(registers), self.code.ir().detached_block());
        let outcome = self.inside(block, span, write)?;
        if self.running(span) == Truth::Known(false) {
            // Nothing reads a variable after a `return`, so none needs yielding for this side.
            let count = registers.iter().filter(|it| matches!(it, Register::Variable(_))).count();
            self.variables.set(&registers[..count], before.iter().cloned());
        }
        let leaves = self.variables.get(registers);
        self.variables.set(registers, before);
        Ok(Arm { block, outcome, leaves })
    }

    fn inside<T>(
        &mut self,
        block: BlockId,
        span: Span,
        write: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        // Where results are padded, there is no other way to compile the function.
        if self.code.depth == DEEPEST && self.ragged == Ragged::Refused {
            return refuse(span, "this nests too deeply");
        }
        let outer = self.code.enter(block);
        let outcome = llzk_ir::stack::grow(|| write(self));
        self.code.leave(outer);
        outcome
    }

    /// Makes two arms an `scf.if`, and gives what the one that is taken leaves.
    pub(super) fn join<T>(&mut self, condition: Value, arms: [Arm<T>; 2], span: Span) -> Vec<Term> {
        let code = &mut self.code;
        let (mut joined, mut positions) = (arms[0].leaves.clone(), Vec::new());
        let mut yielded = [Vec::new(), Vec::new()];
        for (position, (yes, no)) in arms[0].leaves.iter().zip(&arms[1].leaves).enumerate() {
            let are_bits = code.is_bit(yes) && code.is_bit(no);
            match (yes, no) {
                _ if yes == no => continue,
                (Scalar::Known(yes), Scalar::Known(_)) if are_bits => {
                    let holds = Truth::Unknown(condition);
                    joined[position] =
                        if yes.is_zero() { code.not(holds, span) } else { holds }.into();
                    continue;
                }
                _ => positions.push(position),
            }
            for (arm, values) in arms.iter().zip(&mut yielded) {
                values.push(
                    code.inside(arm.block, |code| {
                        code.as_kind(&arm.leaves[position], are_bits, span)
                    }),
                );
            }
        }
        let is_empty = |arm: &Arm<T>| code.ir().first_op(arm.block).is_none();
        let [is_then_empty, is_else_empty] =
            arms.each_ref().map(is_empty).map(|it| it && positions.is_empty());
        if is_then_empty && is_else_empty {
            return joined;
        }
        let types: Vec<Type> = code.ir().types_of(&yielded[0]).collect();
        let op = scf::If::build(&mut code.at(span), condition, &types);
        let ir = code.ir();

        let regions = [Some(op.then_region(ir)), (!is_else_empty).then(|| op.else_region(ir))];
        for ((arm, values), region) in arms.iter().zip(&yielded).zip(regions.into_iter().flatten())
        {
            scf::Yield::build(&mut code.at(span).at_end(arm.block), values);
            code.ir().append_block(region, arm.block);
        }
        for (position, &result) in positions.into_iter().zip(op.results(code.ir())) {
            joined[position] = Scalar::Unknown(result);
        }
        joined
    }

    pub(super) fn repeat(&mut self, repeated: &Loop) -> Result<()> {
        if self.needs.has_condition(&repeated.condition) && repeated.condition.is_harmless() {
            for _ in 0..MOST_UNROLLED {
                match (self.running(repeated.condition.span), self.condition(&repeated.condition)?)
                {
                    (Truth::Known(false), _) | (_, Truth::Known(false)) => return Ok(()),
                    (_, Truth::Known(true)) => self.block(&repeated.body)?,
                    (_, Truth::Unknown(_)) => break,
                }
                self.code.spend(STATEMENT_STEPS, repeated.condition.span)?;
            }
        }
        self.write_loop(repeated)
    }

    fn write_loop(&mut self, Loop { condition, body, .. }: &Loop) -> Result<()> {
        let span = condition.span;
        let registers = self.prepare(body, span)?;
        let initial = self.carried(&registers, span);
        let types: Vec<Type> = self.code.ir().types_of(&initial).collect();
        let op = scf::While::build(&mut self.code.at(span), &initial, &types);
        let ir = self.code.ir();
        let [before, after] = [op.before(ir), op.after(ir)].map(|it| ir.add_block(it, &types));
        let outside = self.variables.register(Register::Running).clone();

        self.inside(before, span, |this| {
            let carried = this.code.ir().arguments(before).to_vec();
            this.receive(&registers, &carried);
            let running = this.running(span);
            let goes_on = this.connective(false, running, condition, span)?;
            let goes_on = this.code.as_bit(goes_on, span);
            scf::Condition::build(&mut this.code.at(span), goes_on, &carried);
            Ok(())
        })?;
        self.inside(after, span, |this| {
            let carried = this.code.ir().arguments(after).to_vec();
            this.receive(&registers, &carried);
            this.variables.set_running(true);
            this.block(body)?;
            let next = this.carried(&registers, span);
            scf::Yield::build(&mut this.code.at(span), &next);
            Ok(())
        })?;
        *self.variables.register(Register::Running) = outside;
        let results = op.results(self.code.ir()).to_vec();
        self.receive(&registers, &results);
        Ok(())
    }

    fn carried(&mut self, registers: &[Register], span: Span) -> Vec<Value> {
        let value = |&register: &Register| {
            let term = self.variables.register(register);
            self.code.as_kind(term, register == Register::Running, span)
        };
        registers.iter().map(value).collect()
    }

    fn receive(&mut self, registers: &[Register], values: &[Value]) {
        self.variables.set(registers, values.iter().copied().map(Scalar::Unknown));
    }
}

/// The variable that a statement sets, if that is all it does and nothing in it can fail.
fn idly_set(statement: &Statement) -> Option<Variable> {
    let (variable, indices, source) = match &statement.action {
        Action::Assign(Target::Variable(variable, indices), source) => (variable, indices, source),
        Action::Update(variable, indices, op, operand) if op.is_harmless() => {
            (variable, indices, operand)
        }
        _ => return None,
    };
    (indices.is_empty() && source.is_harmless()).then_some(*variable)
}

/// Whether a statement may as well run after a `return`. Left unguarded, the step of a `for` keeps
/// its counter known to whoever unrolls the loop.
fn is_idle(statement: &Statement) -> bool {
    matches!(statement.action, Action::DeclareVariable(_, ref sizes) if sizes.is_empty())
        || idly_set(statement).is_some()
}

/// How many statements go under one test of whether the function has returned. That is those up to
/// the next that may return, unless later ones could use what they declare.
fn guarded_count(statements: &[Statement]) -> usize {
    let declared = |statement: &Statement| match statement.action {
        Action::DeclareVariable(variable, _) => Some(variable),
        _ => None,
    };
    let next = statements.iter().position(Statement::may_return).map(|position| position + 1);
    let first_local = statements[..next.unwrap_or(statements.len())].iter().find_map(declared);
    if let (Some(count), None) = (next, first_local) {
        return count;
    }
    let is_outer = |it: Variable| first_local.is_none_or(|local| it.index() < local.index());
    let is_step = |statement: &&Statement| {
        let mut is_step = idly_set(statement).is_some_and(is_outer);
        statement.expressions(&mut |expr| {
            is_step = is_step && expr.all(|part| part.variable().is_none_or(is_outer));
        });
        is_step
    };
    statements.len() - statements.iter().rev().take_while(is_step).count()
}
