//! Structs and their constraints in zkLean, op by op.

use llzk_dialects::builtin::Module;
use llzk_dialects::function::{ALLOW_CONSTRAINT, CONSTRAIN, FuncDef};
use llzk_dialects::structs::StructDef;
use llzk_dialects::{boolean, cast, constrain, felt, func, function, structs, zklean};
use llzk_ir::{
    BlockId, Builder, Diagnostic, Ir, Name, OpDef, OpId, OpView, Position, Symbols, Type, TypeKind,
    UniqueNames, Value, Verdict, match_op,
};
use rustc_hash::FxHashMap;

use super::Parameter;
use crate::support::symbols::{definitions, struct_of};

pub fn lower(ir: &mut Ir, symbols: &Symbols, module: Module, block: BlockId) -> Verdict {
    let (expression, mut names) = (ir.ty(TypeKind::ZkExpr), UniqueNames::default());
    let mut flat_name = |ir: &mut Ir, symbol: OpId| {
        let path: Vec<&str> = ir.qualified_name(symbol).iter().map(|&name| &ir[name]).collect();
        let name = names.fresh(&path.join("__"));
        ir.name(&name)
    };
    let mut structures = FxHashMap::<StructDef, Name>::default();
    for def in definitions::<StructDef>(ir, module.id()) {
        if def.function(ir, CONSTRAIN).is_none() {
            return Err(refuse(ir, def.id(), "a struct without `@constrain`"));
        }
        let (name, span) = (flat_name(ir, def.id()), ir.span(def.id()));
        let at = &mut Builder::new(ir, Position::End(block), span);
        let body = zklean::Structure::build(at, name).body(at.ir);
        at.position = Position::End(at.ir.add_block(body, &[]));
        for member in def.members(at.ir).collect::<Vec<_>>() {
            if !matches!(at.ir[member.ty(at.ir)], TypeKind::Felt { .. }) {
                return Err(refuse(at.ir, member.id(), "a member that is not a field element"));
            }
            zklean::Member::build(at, member.name(at.ir), expression);
        }
        structures.insert(def, name);
    }

    let mut functions = definitions::<FuncDef>(ir, module.id());
    functions.retain(|function| match function.parent_struct(ir) {
        Some(_) => function.is_struct_function(ir, CONSTRAIN),
        None => function.allows(ir, ALLOW_CONSTRAINT) && ir.entry(function.body(ir)).is_some(),
    });
    if functions.is_empty() {
        return Err(Diagnostic::error(ir.span(module.id()), "no function here may constrain"));
    }
    for source in functions {
        let op = source.id();
        let &[entry] = ir.blocks(source.body(ir)) else {
            return Err(refuse(ir, op, "a function of several blocks"));
        };
        let mut parameters = Parameter::all(ir, source.ty(ir), source.arg_attrs(ir));
        for Parameter { ty, .. } in &mut parameters {
            let name = struct_of(ir, symbols, op, *ty).and_then(|def| structures.get(&def));
            if let Some(&name) = name {
                let path = ir.path(&[name]);
                *ty = ir.ty(TypeKind::LeanStruct(path));
            } else if !matches!(ir[*ty], TypeKind::Felt { .. }) && *ty != Type::I1 {
                return Err(refuse(ir, op, format_args!("an argument of type `{}`", ir.show(*ty))));
            }
        }
        let (name, span) = (flat_name(ir, op), ir.span(op));
        let (_, body) =
            super::function(&mut Builder::new(ir, Position::End(block), span), name, &parameters);
        let values = ir.arguments(entry).iter().copied().zip(ir.arguments(body).to_vec()).collect();
        let ops: Vec<OpId> = ir.ops(entry).collect();
        let mut body = Body { at: Builder::new(ir, Position::End(body), span), expression, values };
        ops.into_iter().try_for_each(|op| body.op(op))?;
    }
    Ok(())
}

fn refuse(ir: &Ir, op: OpId, what: impl std::fmt::Display) -> Diagnostic {
    let why =
        format!("zkLean cannot express {what}; with `llzk.main`, it would be lowered to rows");
    Diagnostic::error(ir.span(op), why)
}

struct Body<'a> {
    at: Builder<'a>,
    expression: Type,
    /// A field element that is an argument becomes an expression at its first use.
    values: FxHashMap<Value, Value>,
}

impl Body<'_> {
    fn op(&mut self, op: OpId) -> Verdict {
        self.at.span = self.at.ir.span(op);
        let made = self.convert(op).ok_or_else(|| {
            refuse(self.at.ir, op, format_args!("this `{}`", self.at.ir.def(op).name))
        })?;
        let [old, new] = [op, made].map(|op| self.at.ir.results(op).iter().copied());
        self.values.extend(old.zip(new));
        Ok(())
    }

    fn convert(&mut self, op: OpId) -> Option<OpId> {
        let ir = &*self.at.ir;
        match_op!(ir, op, {
            felt::Add(_) => self.on_expressions(zklean::Add::def(), op),
            felt::Sub(_) => self.on_expressions(zklean::Sub::def(), op),
            felt::Mul(_) => self.on_expressions(zklean::Mul::def(), op),
            felt::Neg(_) => self.on_expressions(zklean::Neg::def(), op),
            constrain::EmitEq(_) => self.on_expressions(zklean::ConstrainEq::def(), op),
            felt::Const(constant) => {
                let value = constant.value(ir);
                let value = felt::Const::build(&mut self.at, value).result(self.at.ir);
                Some(zklean::Literal::build(&mut self.at, value).id())
            },
            structs::Read(read) => {
                let component = read.table_offset(ir).is_none().then(|| self.values[&read.component(ir)])?;
                let member = self.at.ir.path(&[self.at.ir.leaf(read.member(self.at.ir))]);
                Some(zklean::Accessor::build(&mut self.at, component, member, self.expression).id())
            },
            boolean::Cmp(comparison) => {
                let predicate = boolean::Predicate::DEF.cases[comparison.predicate(ir) as usize];
                let args = self.expressions(op)?;
                Some(self.call(&format!("{}{predicate}", zklean::COMPARE), &args, Type::I1))
            },
            cast::ToFelt(_) => {
                let truth = self.values[&ir.operands(op)[0]];
                Some(self.call(zklean::TO_FELT, &[truth], self.expression))
            },
            function::Return(_) => ir.operands(op).is_empty().then(|| func::Return::build(&mut self.at, &[]).id()),
            _ => None,
        })
    }

    fn call(&mut self, callee: &str, args: &[Value], result: Type) -> OpId {
        let callee = self.at.ir.name(callee);
        let callee = self.at.ir.path(&[callee]);
        zklean::Call::build(&mut self.at, args, callee, &[result]).id()
    }

    fn on_expressions(&mut self, def: &'static OpDef, op: OpId) -> Option<OpId> {
        let operands = self.expressions(op)?;
        Some(self.at.build(def, &[&operands], &[], &[]))
    }

    fn expressions(&mut self, op: OpId) -> Option<Vec<Value>> {
        let operands = self.at.ir.operands(op).to_vec();
        let expression = |operand: Value| {
            let value = self.values.get_mut(&operand)?;
            if let TypeKind::Felt { .. } = self.at.ir[self.at.ir.type_of(*value)] {
                *value = self.at.apply(zklean::Literal::def(), &[*value]);
            }
            (self.at.ir.type_of(*value) == self.expression).then_some(*value)
        };
        operands.into_iter().map(expression).collect()
    }
}
