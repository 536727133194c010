//! Tracing regions, branches, loops and calls.
//!
//! A loop is unrolled while its course is known and the budget lasts. From there on, everything
//! that it carries or may write is forgotten.

use llzk_dialects::function::{COMPUTE, CONSTRAIN, Call, FuncDef};
use llzk_dialects::scalar::Sort;
use llzk_dialects::{arith, array, cf, pod, poly, scf, structs};
use llzk_ir::{Ir, OpId, OpView, RegionId, Trait, TypeKind, Value, Verdict, match_op};
use rustc_hash::FxHashSet;

use super::memory::{Content, Handle};
use super::shapes::{ScopeId, Shape};
use super::trace::{Held, Trace, Values};
use crate::analysis::references::Selector;
use crate::support::symbols::member_of;

/// Whether `op` can give another name to an aggregate that it takes.
fn aliases(ir: &Ir, op: OpId) -> bool {
    let may_be_pod = |it: array::Read| {
        matches!(ir[ir.type_of(it.result(ir))], TypeKind::Pod { .. } | TypeKind::Var(_))
    };
    !ir.regions(op).is_empty()
        || ir.def(op).has(Trait::Terminator)
        || ir.is::<arith::Select>(op)
        || ir.is::<poly::UnifiableCast>(op)
        || ir.cast(op).is_some_and(may_be_pod)
}

impl Trace<'_, '_> {
    fn may_go_on(&mut self, op: OpId, steps: u64) -> bool {
        self.analysis.budget.allows(steps, &self.terms, self.ir.span(op))
    }

    /// Runs a region, and gives what it yields. `None` if its jumps cannot be followed.
    pub fn region(&mut self, region: RegionId, mut arguments: Values) -> Verdict<Option<Values>> {
        let ir = self.ir;
        let Some(mut block) = ir.entry(region) else { return Ok(Some(Values::new())) };
        loop {
            self.hold_all(ir.arguments(block), arguments);
            let end = ir.last_op(block).filter(|&op| ir.def(op).has(Trait::Terminator));
            for op in ir.ops(block).filter(|&op| Some(op) != end) {
                self.op(op)?;
            }
            self.analysis.budget.spend(1);
            let Some(end) = end else { return Ok(Some(Values::new())) };
            let (target, passed) = match_op!(ir, end, {
                cf::Br(jump) => (0, jump.args(ir)),
                cf::CondBr(branch) => match self.known(branch.condition(ir)) {
                    Some(holds) if holds.is_zero() => (1, branch.false_args(ir)),
                    Some(_) => (0, branch.true_args(ir)),
                    None => return Ok(None),
                },
                _ => return Ok(ir.successors(end).is_empty().then(|| self.held(ir.operands(end)))),
            });
            if !self.may_go_on(end, 1) {
                return Ok(None);
            }
            (block, arguments) = (ir.successors(end)[target], self.held(passed));
        }
    }

    pub fn control(&mut self, op: OpId) -> Verdict {
        let ir = self.ir;
        let results = llzk_ir::stack::grow(|| {
            match_op!(ir, op, {
                scf::If(branch) => self.branch(branch),
                scf::For(counted) => self.counted(counted),
                scf::While(repeated) => self.repeated(repeated),
                scf::ExecuteRegion(once) => self.region(once.body(ir), Values::new()),
                _ => Ok(None),
            })
        })?;
        match results {
            Some(results) => self.hold_all(ir.results(op), results),
            None => self.give_up(op),
        }
        Ok(())
    }

    fn branch(&mut self, branch: scf::If) -> Verdict<Option<Values>> {
        let ir = self.ir;
        let (condition, regions) =
            (self.term(branch.condition(ir)), [branch.then_region(ir), branch.else_region(ir)]);
        if let Some(holds) = self.terms.value(condition) {
            return self.region(regions[usize::from(holds.is_zero())], Values::new());
        }
        let was_certain = std::mem::replace(&mut self.is_certain, false);
        let [(first, first_arm), (second, second_arm)] = regions.map(|region| {
            self.memory.begin_arm();
            (self.region(region, Values::new()), self.memory.end_arm(&mut self.terms))
        });
        self.is_certain = was_certain;
        let Some((first, second)) = first?.zip(second?) else { return Ok(None) };
        self.with_memory(|memory, chooser| {
            memory.join(condition, [first_arm, second_arm], chooser)
        });
        for (&result, arms) in branch.results(ir).iter().zip(first.into_iter().zip(second)) {
            self.hold_choice(result, condition, arms.into());
        }
        Ok(Some(self.held(branch.results(ir))))
    }

    fn counted(&mut self, counted: scf::For) -> Verdict<Option<Values>> {
        let ir = self.ir;
        let Some(Sort::Int(width)) = self.sort(counted.lower(ir)) else { return Ok(None) };
        let bounds = [counted.lower(ir), counted.upper(ir), counted.step(ir)].map(|bound| {
            let bits = self.known(bound)?.low_word();
            Some(if counted.is_unsigned(ir) {
                i128::from(bits)
            } else {
                width.sign_extend(bits).into()
            })
        });
        let [Some(mut counter), Some(upper), Some(step @ 1..)] = bounds else { return Ok(None) };
        let mut carried = self.held(counted.inits(ir));
        while counter < upper {
            if !self.may_go_on(counted.id(), ((upper - counter) / step) as u64) {
                return Ok(None);
            }
            carried.insert(
                0,
                Held::Scalar(self.terms.constant(width.truncate(counter as u64).into())),
            );
            let Some(yielded) = self.region(counted.body(ir), carried)? else { return Ok(None) };
            (carried, counter) = (yielded, counter + step);
        }
        Ok(Some(carried))
    }

    fn repeated(&mut self, repeated: scf::While) -> Verdict<Option<Values>> {
        let ir = self.ir;
        let mut carried = self.held(repeated.inits(ir));
        while self.may_go_on(repeated.id(), 1) {
            let Some(mut passed) = self.region(repeated.before(ir), carried)? else { break };
            let Held::Scalar(condition) = passed.remove(0) else { break };
            let Some(holds) = self.terms.value(condition) else { break };
            if holds.is_zero() {
                return Ok(Some(passed));
            }
            let Some(yielded) = self.region(repeated.after(ir), passed)? else { break };
            carried = yielded;
        }
        Ok(None)
    }

    /// Accounts for any number of further runs of the regions of `op`.
    fn give_up(&mut self, op: OpId) {
        let ir = self.ir;
        let arguments =
            ir.cast::<FuncDef>(op).and_then(|it| ir.entry(it.body(ir))).map(|it| ir.arguments(it));
        let ops = ir.descendants(op);
        self.analysis.budget.spend(ops.len());
        let blocks =
            ops.iter().flat_map(|&op| ir.blocks_of(op)).flat_map(|block| ir.arguments(block));
        let inner: Vec<Value> =
            blocks.chain(ops.iter().flat_map(|&op| ir.results(op))).copied().collect();
        let mut inside = FxHashSet::from_iter(inner.iter().copied());
        arguments.unwrap_or_default().iter().for_each(|argument| _ = inside.remove(argument));
        let outer = |value: &Value| match &self.analysis.registers[*value] {
            Held::Aggregate(handle) if !inside.contains(value) => Some(handle.clone()),
            _ => None,
        };

        let passed = ops.iter().filter(|&&op| aliases(ir, op)).flat_map(|&op| ir.operands(op));
        let shared = Handle::within(&passed.filter_map(outer).collect::<Vec<_>>());
        let (mut written, mut is_shared_written) = (Vec::new(), false);
        for &write in &ops {
            let selector = match_op!(ir, write, {
                array::Write(_) => None,
                array::Insert(_) => None,
                pod::Write(it) => Some(Selector::Record(it.record(ir))),
                structs::Write(_) => member_of(ir, self.analysis.symbols, write).map(Selector::Member),
                _ => continue,
            });
            let target = ir.operands(write)[0];
            match outer(&target) {
                Some(handle) => written.push(handle.part(&[selector], &self.memory)),
                None => {
                    is_shared_written |= ir.defining_op(target).is_none_or(|it| aliases(ir, it))
                }
            }
        }
        written.extend(is_shared_written.then(|| shared.clone()));
        for handle in &written {
            self.memory.forget(handle, &mut self.terms);
            self.memory.cut_loose(handle);
        }

        // Only a report on each value has a use for the terms inside.
        let values = if self.history.is_some() { &inner[..] } else { ir.results(op) };
        for &value in values.iter().filter(|value| inside.contains(value)) {
            match self.sort(value) {
                Some(_) => self.define_vaguely(value),
                None => self.hold(value, Held::Aggregate(shared.clone())),
            }
        }
    }

    /// Makes a scalar any value that its op can give.
    fn define_vaguely(&mut self, value: Value) {
        let ir = self.ir;
        let is_scalar_op = |&op: &OpId| {
            crate::support::fold::constant(ir, value).is_some()
                || llzk_dialects::scalar::Operation::of(ir, op).is_some()
        };
        // In a region of several blocks, an operand's definition may come later in the text.
        let is_in_order = |&op: &OpId| {
            ir.ancestors(op).all(|it| ir.regions(it).iter().all(|&it| ir.blocks(it).len() <= 1))
        };
        match ir.defining_op(value).filter(is_scalar_op).filter(is_in_order) {
            Some(op) => _ = self.op(op),
            None => self.define_unknown(value),
        }
    }

    /// The scope in which a callee runs.
    fn callee_scope(&mut self, call: Call, callee: FuncDef) -> ScopeId {
        let ir = self.ir;
        let Some(parent) = callee.parent_struct(ir) else {
            let arguments = call.template_args(ir).map_or(&[][..], |list| ir.elements(list));
            return self.analysis.shapes.scope(callee.id(), arguments, self.scope);
        };
        let shape = call.self_value(ir, self.analysis.symbols).map(|value| self.shape(value));
        match shape.map(|shape| &self.analysis.shapes[shape]) {
            Some(&Shape::Struct { def, scope }) if def == parent => scope,
            _ => self.analysis.shapes.generic_scope(callee.id()),
        }
    }

    pub fn call(&mut self, call: Call) -> Verdict {
        let ir = self.ir;
        let callee =
            call.target(ir, self.analysis.symbols).filter(|it| ir.entry(it.body(ir)).is_some());
        let results = match callee.filter(|&it| self.analysis.may_enter(it.id())) {
            Some(callee) => llzk_ir::stack::grow(|| self.enter(call, callee))?,
            None => None,
        };
        match results {
            Some(results) => call
                .results(ir)
                .iter()
                .zip(results)
                .for_each(|(&it, content)| self.define(it, content)),
            None => call.results(ir).iter().for_each(|&result| self.define_unknown(result)),
        }
        Ok(())
    }

    /// A struct's function is replaced by its summary, and any other is traced in place.
    fn enter(&mut self, call: Call, callee: FuncDef) -> Verdict<Option<Vec<Content>>> {
        let ir = self.ir;
        let scope = self.callee_scope(call, callee);
        let arguments: Vec<_> =
            call.args(ir).iter().map(|&argument| self.content(argument)).collect();
        if [COMPUTE, CONSTRAIN].iter().any(|name| callee.is_struct_function(ir, name)) {
            let result = Content::unknown(&mut self.terms);
            if self.is_certain {
                let summary = self.analysis.summary(callee, scope)?;
                summary.apply(&arguments, &result, &mut self.terms);
                self.analysis.budget.check(&self.terms, ir.span(call.id()))?;
            }
            return Ok(Some(vec![result]));
        }
        if !self.may_go_on(call.id(), 1) {
            return Ok(None);
        }
        let (outer, history) = (self.scope, self.history.take());
        let results = self.function(callee, scope, arguments);
        (self.scope, self.history) = (outer, history);
        results
    }

    /// Runs a function's body, and gives its results if they can be followed.
    pub fn function(
        &mut self,
        function: FuncDef,
        scope: ScopeId,
        arguments: Vec<Content>,
    ) -> Verdict<Option<Vec<Content>>> {
        let ir = self.ir;
        self.analysis.prepare(scope)?;
        self.scope = scope;
        let parameters = ir.entry(function.body(ir)).map_or(&[][..], |entry| ir.arguments(entry));
        parameters.iter().zip(arguments).for_each(|(&value, content)| self.define(value, content));
        self.analysis.active.insert(function.id());
        let returned = self.region(function.body(ir), self.held(parameters));
        self.analysis.active.remove(&function.id());
        let Some(returned) = returned? else {
            self.give_up(function.id());
            return Ok(None);
        };
        let results = returned.iter().zip(ir.signature(function.ty(ir)).1).map(|(held, &ty)| {
            let shape = self.analysis.shapes.of(ty, scope);
            self.copy(held, shape)
        });
        Ok(Some(results.collect()))
    }
}
