//! Following values through one function, with the summaries of its callees in place of their code.

use cranelift_entity::PrimaryMap;
use llzk_dialects::function::{self, Call, FuncDef};
use llzk_dialects::scalar::{Operand, Operation};
use llzk_dialects::{arith, array, constrain, felt, global, llzk, pod, poly, scf, structs};
use llzk_eval::Limits;
use llzk_ir::field::Felt;
use llzk_ir::field::Field;
use llzk_ir::{
    AttrKind, Interner, Ir, OpId, OpView, RegionId, Symbols, Trait, Type, TypeKind, Value, Verdict,
    match_op,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::flows::{Constant, ConstantId, Flow, FlowId, Flows, Inputs, Search};
use super::sets::{self, Set};
use crate::analysis::references::{Reference, References, Selector, Spelling, check_size};
use crate::support::fold;
use crate::support::objects::{is_aggregate, written_by};
use crate::support::symbols::member_of;

pub struct Summary {
    pub references: References,
    pub connected: Vec<Set>,
    pub constants_by_signal: Option<Vec<Set>>,
    results: Vec<Returned>,
}

enum Returned {
    Itself(Reference),
    MadeFrom(Vec<Reference>),
}

pub struct Summaries<'a> {
    pub ir: &'a Ir,
    pub symbols: &'a Symbols,
    pub limits: Limits,
    pub field: Field,
    /// Whether the constraints of callees are left out.
    pub intraprocedural: bool,
    /// Whether the private members that a callee constrains are.
    pub public_only: bool,
    pub constants: Interner<ConstantId, Constant>,
    pub finished: FxHashMap<FuncDef, Summary>,
}

impl Summaries<'_> {
    /// A callee that has no summary yet, which only recursion brings about, counts as external.
    pub fn add(&mut self, function: FuncDef) -> Verdict {
        let (ir, limits, span) = (self.ir, self.limits, self.ir.span(function.id()));
        let Some(entry) = ir.entry(function.body(ir)) else { return Ok(()) };
        let (values, known, constraints) = Default::default();
        let mut walk =
            Walk { ir, all: self, function, flows: Flows::new(), values, known, constraints };
        ir.arguments(entry).iter().for_each(|&argument| walk.define_root(argument));
        let result_count = ir.signature(function.ty(ir)).1.len();
        let results: Inputs = (0..result_count).map(|_| walk.flows.open_union()).collect();
        walk.region(function.body(ir), &[&results])?;

        let Walk { mut flows, constraints, .. } = walk;
        flows.settle(limits, span)?;
        let mut search = Search::default();
        let results = results.into_iter().map(|result| match *flows.inputs(result) {
            [only] if let Flow::Signal(signal) = flows.nodes[only] => Returned::Itself(signal),
            _ => Returned::MadeFrom(Set::of(&flows, search.reach(&flows, [result])).signals),
        });
        let summary = Summary {
            results: results.collect(),
            connected: sets::connected(&flows, &constraints),
            constants_by_signal: sets::constants_by_signal(&flows, &constraints),
            references: flows.references,
        };
        self.finished.insert(function, summary);
        Ok(())
    }
}

struct Walk<'a, 'b> {
    ir: &'a Ir,
    all: &'b mut Summaries<'a>,
    function: FuncDef,
    flows: Flows,
    values: FxHashMap<Value, FlowId>,
    /// The scalars that constants decide, for the sake of indices and conditions.
    known: FxHashMap<Value, Felt>,
    constraints: Vec<FlowId>,
}

impl Walk<'_, '_> {
    /// A value of a later block is a union that its definition will join.
    fn flow(&mut self, value: Value) -> FlowId {
        *self.values.entry(value).or_insert_with(|| self.flows.open_union())
    }

    fn flows_of(&mut self, values: &[Value]) -> Inputs {
        values.iter().map(|&value| self.flow(value)).collect()
    }

    fn define(&mut self, value: Value, flow: FlowId) {
        let earlier = *self.values.entry(value).or_insert(flow);
        if earlier != flow {
            self.flows.join(earlier, flow);
        }
    }

    fn define_root(&mut self, value: Value) {
        let root = self.flows.references.root(Selector::Root(value));
        let mut flow = self.flows.signal(root);
        if self.ir.defining_op(value).is_some() && is_aggregate(self.ir, self.ir.type_of(value)) {
            flow = self.flows.nodes.push(Flow::Union([flow].into_iter().collect()));
        }
        self.define(value, flow);
    }

    fn pass(&mut self, values: &[Value], unions: &[FlowId]) {
        for (flow, &union) in self.flows_of(values).into_iter().zip(unions) {
            self.flows.join(union, flow);
        }
    }

    /// What the region yields joins each list of `exits`.
    fn region(&mut self, region: RegionId, exits: &[&[FlowId]]) -> Verdict {
        let ir = self.ir;
        for op in ir.blocks(region).iter().flat_map(|&block| ir.ops(block)) {
            if !ir.def(op).has(Trait::Terminator) {
                self.op(op)?;
                continue;
            }
            let skipped = ir.is::<scf::Condition>(op) || ir.successors(op).len() > 1;
            let mut values = &ir.operands(op)[usize::from(skipped)..];
            for &target in ir.successors(op) {
                let unions = self.flows_of(ir.arguments(target));
                self.pass(values.split_off(..unions.len()).unwrap_or_default(), &unions);
            }
            exits.iter().for_each(|unions| self.pass(values, unions));
        }
        Ok(())
    }

    fn arguments(&mut self, region: RegionId) -> Inputs {
        self.flows_of(self.ir.entry(region).map_or(&[], |entry| self.ir.arguments(entry)))
    }

    fn control(&mut self, op: OpId) -> Verdict {
        let ir = self.ir;
        let results = self.flows_of(ir.results(op));
        match_op!(ir, op, {
            scf::If(branch) => {
                let holds = self.known.get(&branch.condition(ir)).map(|it| !it.is_zero());
                for (side, arm) in [(true, branch.then_region(ir)), (false, branch.else_region(ir))] {
                    if holds != Some(!side) {
                        self.region(arm, &[&results])?;
                    }
                }
                Ok(())
            },
            scf::For(counted) => {
                let carried = &self.arguments(counted.body(ir))[1..];
                self.pass(counted.inits(ir), carried);
                self.pass(counted.inits(ir), &results);
                self.region(counted.body(ir), &[carried, &results])
            },
            scf::While(repeated) => {
                let [tested, carried] = [repeated.before(ir), repeated.after(ir)].map(|it| self.arguments(it));
                self.pass(repeated.inits(ir), &tested);
                self.region(repeated.before(ir), &[&carried, &results])?;
                self.region(repeated.after(ir), &[&tested])
            },
            _ => ir.regions(op).iter().try_for_each(|&body| {
                // A quantifier's argument is any element of its array.
                for (argument, &array) in self.arguments(body).into_iter().zip(ir.operands(op)) {
                    let (whole, any) = (self.flow(array), self.any_index(ir.type_of(array), 0));
                    let element = self.flows.part(whole, any);
                    self.flows.join(argument, element);
                }
                self.region(body, &[&results])
            }),
        })
    }

    fn op(&mut self, op: OpId) -> Verdict {
        let ir = self.ir;
        if !ir.regions(op).is_empty() {
            return self.control(op);
        }
        if let Some(call) = ir.cast::<function::Call>(op) {
            return self.call(call);
        }
        if ir.is::<constrain::EmitEq>(op) || ir.is::<constrain::EmitIn>(op) {
            let sides = self.flows_of(ir.operands(op));
            self.constraints.push(self.flows.union(sides));
        }
        if let (Some(object), [_, indices @ .., value]) = (written_by(ir, op), ir.operands(op)) {
            let mut path = self.subscripts(object, indices);
            path.extend(ir.cast::<pod::Write>(op).map(|write| Selector::Record(write.record(ir))));
            path.extend(member_of(ir, self.all.symbols, op).map(Selector::Member));
            let (object, value) = (self.flow(object), self.flow(*value));
            self.flows.write(object, &path, value);
        }
        for &result in ir.results(op) {
            match self.result(op, result) {
                Some(flow) => self.define(result, flow),
                None => self.define_root(result),
            }
        }
        Ok(())
    }

    /// `None` for a value that has a name of its own.
    fn result(&mut self, op: OpId, result: Value) -> Option<FlowId> {
        let ir = self.ir;
        Some(match_op!(ir, op, {
            structs::Read(read) => {
                let member = member_of(ir, self.all.symbols, op)?;
                self.part(read.component(ir), [Selector::Member(member)])
            },
            pod::Read(read) => self.part(read.pod(ir), [Selector::Record(read.record(ir))]),
            array::Read(read) => self.element(read.array(ir), read.indices(ir)),
            array::Extract(extract) => self.element(extract.array(ir), extract.indices(ir)),
            array::New(new) => self.array(new.elements(ir), ir.type_of(result))?,
            felt::Const(_) => self.literal(result),
            arith::Constant(_) => self.literal(result),
            poly::ReadConst(read) => {
                let text = Spelling::parameter(ir, self.function.parent_struct(ir), ir.leaf(read.name(ir)));
                self.constant(Constant::Parameter(text))
            },
            pod::New(_) => return None,
            structs::New(_) => return None,
            llzk::NonDet(_) => return None,
            global::Read(_) => return None,
            _ => {
                let folded = self.fold(op);
                self.known.extend(folded.map(|value| (result, value)));
                let operands = self.flows_of(ir.operands(op));
                self.flows.union(operands)
            },
        }))
    }

    fn fold(&self, op: OpId) -> Option<Felt> {
        let Operation { op, operands, .. } = Operation::of(self.ir, op)?;
        let [a, b] = operands.map(|operand| match operand {
            Operand::Value(value) => self.known.get(&value).copied(),
            Operand::Word(word) => Some(word.into()),
        });
        op.apply(&self.all.field, a?, b?).ok()
    }

    fn literal(&mut self, result: Value) -> FlowId {
        let ir = self.ir;
        let Some(attr) = fold::constant(ir, result) else { return FlowId::NOTHING };
        self.known.extend(fold::scalar_of(ir, attr, &self.all.field).map(|value| (result, value)));
        match &ir[attr] {
            AttrKind::Felt { value, .. } => self.constant(Constant::Felt(value.clone())),
            AttrKind::Integer { value, ty: Type::INDEX } => {
                self.constant(Constant::Index(value.clone()))
            }
            _ => FlowId::NOTHING,
        }
    }

    fn constant(&mut self, constant: Constant) -> FlowId {
        self.flows.constant(self.all.constants.intern(constant))
    }

    fn array(&mut self, elements: &[Value], ty: Type) -> Option<FlowId> {
        let TypeKind::Array { dims, .. } = &self.ir[ty] else { return None };
        let mut level = self.flows_of(elements);
        for &dim in dims.iter().rev() {
            let length =
                usize::try_from(self.ir.integer(dim)?).ok().filter(|&length| length > 0)?;
            level = level
                .chunks(length)
                .map(|row| self.flows.nodes.push(Flow::Array(row.into())))
                .collect();
        }
        level.first().copied()
    }

    fn part(&mut self, whole: Value, path: impl IntoIterator<Item = Selector>) -> FlowId {
        let whole = self.flow(whole);
        path.into_iter().fold(whole, |flow, selector| self.flows.part(flow, selector))
    }

    fn any_index(&self, array: Type, dimension: usize) -> Selector {
        let TypeKind::Array { dims, .. } = &self.ir[array] else { return Selector::AnyIndex(None) };
        Selector::AnyIndex(
            self.ir.integer(dims[dimension]).and_then(|length| length.try_into().ok()),
        )
    }

    fn element(&mut self, array: Value, indices: &[Value]) -> FlowId {
        self.part(array, self.subscripts(array, indices))
    }

    fn subscripts(&self, array: Value, indices: &[Value]) -> SmallVec<[Selector; 2]> {
        let path =
            indices.iter().enumerate().map(|(dimension, index)| match self.known.get(index) {
                Some(index) => Selector::Index(index.low_word()),
                None => self.any_index(self.ir.type_of(array), dimension),
            });
        path.collect()
    }

    fn call(&mut self, call: Call) -> Verdict {
        let ir = self.ir;
        let args = self.flows_of(call.args(ir));
        let callee = call.target(ir, self.all.symbols);
        let Some((callee, summary)) = callee.and_then(|it| Some((it, self.all.finished.get(&it)?)))
        else {
            call.results(ir).iter().for_each(|&result| self.define_root(result));
            return Ok(());
        };
        if self.all.intraprocedural && call.results(ir).is_empty() {
            return Ok(());
        }
        let parameters = ir.entry(callee.body(ir)).map_or(&[][..], |entry| ir.arguments(entry));
        let args: FxHashMap<Value, FlowId> = parameters.iter().copied().zip(args).collect();
        let (flows, mut ours) = (&mut self.flows, PrimaryMap::<Reference, FlowId>::new());
        for (_, link) in summary.references.links() {
            ours.push(match (link.whole, link.selector) {
                (_, selector) if self.all.public_only && selector.is_private(ir) => FlowId::NOTHING,
                (Some(whole), selector) => flows.part(ours[whole], selector),
                (None, Selector::Root(value)) => {
                    args.get(&value).copied().unwrap_or(FlowId::NOTHING)
                }
                (None, _) => FlowId::NOTHING,
            });
        }
        for set in summary.connected.iter().filter(|_| !self.all.intraprocedural) {
            let mut members: Inputs = set.signals.iter().map(|&signal| ours[signal]).collect();
            members.extend(set.constants.iter().map(|&constant| flows.constant(constant)));
            self.constraints.push(flows.union(members));
        }
        let results = summary.results.iter().map(|result| match result {
            Returned::Itself(signal) => ours[*signal],
            Returned::MadeFrom(all) => {
                flows.nodes.push(Flow::Blend(all.iter().map(|&it| ours[it]).collect()))
            }
        });
        for (&result, flow) in call.results(ir).iter().zip(results.collect::<Inputs>()) {
            self.define(result, flow);
        }
        check_size(self.flows.nodes.len(), self.all.limits, ir.span(call.id()))
    }
}
