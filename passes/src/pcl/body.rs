//! The ops of one function, as `pcl` ops.

use llzk_dialects::boolean::Predicate;
use llzk_dialects::function::{self, CONSTRAIN, FuncDef};
use llzk_dialects::pcl::{self, Role};
use llzk_dialects::type_rules::parameters;
use llzk_dialects::{arith, array, boolean, cast, constrain, felt, func, global, llzk, structs};
use llzk_ir::field::Felt;
use llzk_ir::{
    Attr, Builder, Diagnostic, Ir, Name, OpDef, OpId, OpView, Position, Type, TypeKind,
    UniqueNames, Value, Verdict, match_op,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Program, public_members, refuse, refuse_unlowered};
use crate::support::fold;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Component {
    Itself,
    /// The subcomponent in this member.
    Child(Name),
}

struct Body<'a> {
    at: Builder<'a>,
    program: &'a mut Program,
    /// A `!pcl.bool` for an `i1`, and a `!pcl.felt` for any other scalar.
    scalars: FxHashMap<Value, Value>,
    components: FxHashMap<Value, Component>,
    signals: FxHashMap<(Component, Name), Value>,
    constrained: FxHashSet<Component>,
    names: UniqueNames,
    outputs: Vec<Value>,
}

/// Gives `target` the body of `source`.
pub fn lower(ir: &mut Ir, program: &mut Program, source: FuncDef, target: func::Func) -> Verdict {
    let &[entry] = ir.blocks(source.body(ir)) else {
        return Err(refuse(ir, source.id(), "a function whose body is not one block"));
    };
    let inputs = ir.signature(target.ty(ir)).0.to_vec();
    let block = ir.add_block(target.body(ir), &inputs);
    let own = source.self_value(ir);
    let arguments = ir.arguments(entry).iter().copied().filter(|&value| Some(value) != own);
    let scalars = arguments.zip(ir.arguments(block).iter().copied()).collect();
    let public = source.parent_struct(ir).map_or(Vec::new(), |def| public_members(ir, def));
    let (ops, span) = (Vec::from_iter(ir.ops(entry)), ir.span(source.id()));
    let mut body = Body {
        at: Builder::new(ir, Position::End(block), span),
        program,
        scalars,
        components: own.into_iter().map(|own| (own, Component::Itself)).collect(),
        signals: FxHashMap::default(),
        constrained: FxHashSet::default(),
        names: UniqueNames::default(),
        outputs: Vec::new(),
    };
    for member in public {
        let output = body.signal(Component::Itself, member.name(body.at.ir), Role::Output);
        body.outputs.push(output);
    }
    ops.into_iter().try_for_each(|op| body.op(op))
}

impl Body<'_> {
    fn op(&mut self, op: OpId) -> Verdict {
        let ir = &*self.at.ir;
        self.at.span = ir.span(op);
        for ty in ir.types_of(ir.results(op)).filter(|&ty| matches!(ir[ty], TypeKind::Felt { .. }))
        {
            self.program.require_felt(ir, op, "a value", ty)?;
        }
        match_op!(ir, op, {
            structs::Read(read) => self.read(read),
            function::Call(call) => self.call(call),
            function::Return(_) => {
                let results = self.felts(op, ir.operands(op).to_vec())?;
                self.outputs.extend(results);
                func::Return::build(&mut self.at, &self.outputs);
                Ok(())
            },
            constrain::EmitEq(equal) => {
                let sides = [equal.lhs(ir), equal.rhs(ir)];
                if ir.type_of(sides[0]) != Type::I1 {
                    self.program.require_felt(ir, op, "a constraint", ir.type_of(sides[0]))?;
                }
                let sides = self.felts(op, sides)?;
                pcl::Assert::equal(&mut self.at, sides[0], sides[1]);
                Ok(())
            },
            global::Read(read) => {
                let value = self.constant_global(read).ok_or_else(|| self.unsupported(op))?;
                let result = read.result(ir);
                if let (TypeKind::Felt { .. }, Some(number)) =
                    (&ir[ir.type_of(result)], fold::number(ir, value))
                {
                    let constant = self.constant(self.program.field.element(number));
                    self.scalars.insert(result, constant);
                }
                Ok(())
            },
            array::Read(read) => {
                let entry = self.table_entry(read).ok_or_else(|| self.unsupported(op))?;
                let (result, constant) = (read.result(ir), self.constant(entry));
                self.scalars.insert(result, constant);
                Ok(())
            },
            boolean::Assert(_) => {
                let message = "this assertion adds no constraint, so Picus will not see it";
                self.program.warnings.push(Diagnostic::warning(self.at.span, message));
                Ok(())
            },
            _ => {
                let Some(term) = self.term(op) else { return Err(self.unsupported(op)) };
                self.scalars.insert(self.at.ir.results(op)[0], term);
                Ok(())
            },
        })
    }

    /// What an op with one scalar result computes, if PCL can say it.
    fn term(&mut self, op: OpId) -> Option<Value> {
        let (ir, field) = (&*self.at.ir, self.program.field);
        let &[result] = ir.results(op) else { return None };
        let operands = ir.operands(op).iter().map(|value| self.scalars.get(value).copied());
        let operands: SmallVec<[Value; 2]> = operands.collect::<Option<_>>()?;
        let constant = |value| Some(field.element(fold::number(ir, fold::constant(ir, value)?)?));
        Some(match_op!(ir, op, {
            felt::Const(_) => self.constant(constant(result)?),
            arith::Constant(_) => match (ir.type_of(result), constant(result)?) {
                (Type::I1, Felt::ZERO) => self.at.apply(pcl::False::def(), &[]),
                (Type::I1, _) => self.at.apply(pcl::True::def(), &[]),
                (_, value) => self.constant(value),
            },
            llzk::NonDet(_) => match ir[ir.type_of(result)] {
                TypeKind::Felt { .. } => self.variable("_nondet", Role::Internal),
                _ => return None,
            },
            felt::Add(_) => self.at.apply(pcl::Add::def(), &operands),
            felt::Sub(_) => self.at.apply(pcl::Sub::def(), &operands),
            felt::Mul(_) => self.at.apply(pcl::Mul::def(), &operands),
            felt::Neg(_) => self.at.apply(pcl::Neg::def(), &operands),
            felt::Div(quotient) => {
                let divisor = constant(quotient.rhs(ir)).filter(|divisor| !divisor.is_zero())?;
                let inverse = self.constant(field.inv(divisor));
                self.at.apply(pcl::Mul::def(), &[operands[0], inverse])
            },
            cast::ToFelt(_) => self.as_felt(operands[0]),
            boolean::And(_) => self.at.apply(pcl::And::def(), &operands),
            boolean::Or(_) => self.at.apply(pcl::Or::def(), &operands),
            boolean::Not(_) => self.at.apply(pcl::Not::def(), &operands),
            boolean::Xor(_) => self.negated(pcl::Iff::def(), &operands),
            boolean::Cmp(comparison) => match comparison.predicate(ir) {
                Predicate::Eq => self.at.apply(pcl::Eq::def(), &operands),
                Predicate::Ne => self.negated(pcl::Eq::def(), &operands),
                Predicate::Lt => self.at.apply(pcl::Lt::def(), &operands),
                Predicate::Le => self.at.apply(pcl::Le::def(), &operands),
                Predicate::Gt => self.at.apply(pcl::Gt::def(), &operands),
                Predicate::Ge => self.at.apply(pcl::Ge::def(), &operands),
            },
            _ => return None,
        }))
    }

    fn constant_global(&self, read: global::Read) -> Option<Attr> {
        let ir = &*self.at.ir;
        let def = self.program.symbols.resolve(ir, read.id(), read.global(ir))?;
        ir.cast::<global::GlobalDef>(def).filter(|def| def.constant(ir))?.initial_value(ir)
    }

    /// An element of a constant global. The copy cannot have changed, since every write is refused.
    fn table_entry(&self, read: array::Read) -> Option<Felt> {
        let (ir, table) = (&*self.at.ir, read.array(self.at.ir));
        let entries = ir.elements(self.constant_global(ir.cast(ir.defining_op(table)?)?)?);
        let mut position = 0;
        for (&size, &index) in parameters(ir, ir.type_of(table)).iter().zip(read.indices(ir)) {
            let (size, index) = (ir.integer(size)?, fold::integer(ir, index)?);
            position = position * size + (0..size).contains(&index).then_some(index)?;
        }
        let number = fold::number(ir, *entries.get(position as usize)?)?;
        let is_felt = matches!(ir[ir.type_of(read.result(ir))], TypeKind::Felt { .. });
        is_felt.then(|| self.program.field.element(number))
    }

    fn read(&mut self, read: structs::Read) -> Verdict {
        let ir = &*self.at.ir;
        if read.table_offset(ir).is_some() {
            return Err(refuse(ir, read.id(), "a read from another row of a table"));
        }
        let (member, result) = (ir.leaf(read.member(ir)), read.result(ir));
        match (self.components.get(&read.component(ir)), &ir[ir.type_of(result)]) {
            (Some(Component::Itself), TypeKind::Struct { .. }) => {
                self.components.insert(result, Component::Child(member));
            }
            (Some(&component), TypeKind::Felt { .. }) => {
                let signal = self.signal(component, member, Role::Internal);
                self.scalars.insert(result, signal);
            }
            _ => return Err(self.unsupported(read.id())),
        }
        Ok(())
    }

    fn call(&mut self, call: function::Call) -> Verdict {
        let (ir, op) = (&*self.at.ir, call.id());
        let callee = call.target(ir, &self.program.symbols).ok_or_else(|| self.unsupported(op))?;
        let (args, results) = (call.args(ir).to_vec(), call.results(ir).to_vec());
        let Some(def) = callee.parent_struct(ir) else {
            let outputs = self.instantiate(op, callee, args, results.len())?;
            for (result, mut output) in results.into_iter().zip(outputs) {
                if self.at.ir.type_of(result) == Type::I1 {
                    let zero = self.constant(Felt::ZERO);
                    output = self.negated(pcl::Eq::def(), &[output, zero]);
                }
                self.scalars.insert(result, output);
            }
            return Ok(());
        };
        let child = args.first().and_then(|own| self.components.get(own));
        let child = child.filter(|_| callee.is_struct_function(ir, CONSTRAIN));
        let &child = child.ok_or_else(|| self.unsupported(op))?;
        // Each call in PCL has private signals of its own, where these two would share them.
        if !self.constrained.insert(child) {
            return Err(refuse_unlowered(ir, op, "a subcomponent that is constrained twice"));
        }
        let public = public_members(ir, def);
        let outputs = self.instantiate(op, callee, args[1..].to_vec(), public.len())?;
        for (member, output) in public.into_iter().zip(outputs) {
            let signal = self.signal(child, member.name(self.at.ir), Role::Internal);
            pcl::Assert::equal(&mut self.at, signal, output);
        }
        Ok(())
    }

    /// Calls the callee's module, and returns its outputs.
    fn instantiate(
        &mut self,
        call: OpId,
        callee: FuncDef,
        args: Vec<Value>,
        outputs: usize,
    ) -> Verdict<Vec<Value>> {
        let (args, name) = (self.felts(call, args)?, self.program.module_of(self.at.ir, callee));
        let (path, outputs) = (self.at.ir.path(&[name]), vec![self.program.felt; outputs]);
        Ok(func::Call::build(&mut self.at, &args, path, &outputs).results(self.at.ir).to_vec())
    }

    fn signal(&mut self, component: Component, member: Name, role: Role) -> Value {
        if let Some(&known) = self.signals.get(&(component, member)) {
            return known;
        }
        let ir = &*self.at.ir;
        let name = match component {
            Component::Itself => ir[member].to_owned(),
            Component::Child(child) => format!("{}.{}", &ir[child], &ir[member]),
        };
        let signal = self.variable(&name, role);
        self.signals.insert((component, member), signal);
        signal
    }

    fn variable(&mut self, name: &str, role: Role) -> Value {
        let name = self.at.ir.name(&self.names.fresh(name));
        pcl::Var::build(&mut self.at, name, role).result(self.at.ir)
    }

    fn felts(
        &mut self,
        user: OpId,
        values: impl IntoIterator<Item = Value>,
    ) -> Verdict<Vec<Value>> {
        let felt = |value| {
            let &scalar = self.scalars.get(&value).ok_or_else(|| self.unsupported(user))?;
            Ok(self.as_felt(scalar))
        };
        values.into_iter().map(felt).collect()
    }

    fn as_felt(&mut self, scalar: Value) -> Value {
        match self.at.ir[self.at.ir.type_of(scalar)] {
            TypeKind::PclBool => self.at.apply(pcl::AsFelt::def(), &[scalar]),
            _ => scalar,
        }
    }

    fn constant(&mut self, value: Felt) -> Value {
        pcl::Const::build(&mut self.at, value.into()).result(self.at.ir)
    }

    fn negated(&mut self, operator: &'static OpDef, operands: &[Value]) -> Value {
        let opposite = self.at.apply(operator, operands);
        self.at.apply(pcl::Not::def(), &[opposite])
    }

    fn unsupported(&self, op: OpId) -> Diagnostic {
        refuse_unlowered(self.at.ir, op, format_args!("this `{}`", self.at.ir.def(op).name))
    }
}
