//! `convert-zklean-to-llzk`: structures become structs again, with constraints and no witness code.

use llzk_dialects::builtin::Module;
use llzk_dialects::function::{
    ALLOW_CONSTRAINT, ALLOW_NON_NATIVE, COMPUTE, CONSTRAIN, Call, FuncDef, Return,
};
use llzk_dialects::structs::{self, StructDef};
use llzk_dialects::zklean::{self, Structure};
use llzk_dialects::{boolean, cast, constrain, felt, func, llzk};
use llzk_ir::{
    Attr, AttrKind, BlockId, Builder, Diagnostic, Ir, Name, OpId, OpView, Path, Position, Property,
    Trait, Type, TypeKind, UniqueNames, Value, Verdict, match_op,
};
use rustc_hash::FxHashMap;

use super::{Parameter, replace_contents, scratch_block};
use crate::{Context, pass};

/// Each call has witnesses of its own, so a few functions can stand for any number.
const MAX_WITNESSES: usize = 1 << 24;

pass! {
    /// Raises the zkLean dialects to structs and their constraints.
    ///
    /// `@S__constrain` becomes the `@constrain` of `@S`, whose `@compute` writes nothing. A witness
    /// that it allocates becomes a member. In any other function it becomes one more argument, which
    /// each call supplies.
    FromZkLean = "convert-zklean-to-llzk" {}
    run: |_, context| raise(context).map_err(|error| vec![error])
}

/// A function that is not a struct's.
#[derive(Clone, Copy)]
struct Raised {
    /// The number of arguments that it had in zkLean.
    arguments: usize,
    witnesses: usize,
}

struct Raiser<'a> {
    ir: &'a mut Ir,
    felt: Type,
    /// Where definitions go.
    block: BlockId,
    structs: FxHashMap<Name, StructDef>,
    functions: FxHashMap<Path, Raised>,
}

fn raise(context: &mut Context<'_>) -> Verdict {
    let (ir, module) = (&mut *context.ir, context.module);
    let (block, felt) = (scratch_block(ir, module), felt_type(ir, module));
    let ops: Vec<OpId> = ir.children(module.id()).collect();
    let (structs, functions) = Default::default();
    let mut raiser = Raiser { ir, felt, block, structs, functions };
    for &op in &ops {
        match raiser.ir.cast(op) {
            Some(structure) => raiser.structure(structure),
            None if raiser.ir.is::<func::Func>(op) => {}
            None => return Err(refuse(raiser.ir, op)),
        }
    }
    for &op in &ops {
        raiser.ir.cast(op).map_or(Ok(()), |function| raiser.function(function, module))?;
    }
    for def in raiser.structs.values().copied().collect::<Vec<_>>() {
        if def.function(raiser.ir, CONSTRAIN).is_none() {
            let own = Parameter { ty: raiser.struct_type(def.name(raiser.ir)), attributes: None };
            let (_, body) = raiser.struct_functions(def, &[own]);
            let span = raiser.ir.span(def.id());
            Return::build(&mut Builder::new(raiser.ir, Position::End(body), span), &[]);
        }
    }
    if ir.discardable_attr(module.id(), llzk::LANG).is_none() {
        ir.set_discardable_attr(module.id(), llzk::LANG, Some(Attr::UNIT));
    }
    replace_contents(ir, module, "LLZK", block);
    Ok(())
}

/// The first field that the module names.
fn felt_type(ir: &Ir, module: Module) -> Type {
    let values = ir.descendants(module.id()).into_iter().flat_map(|op| ir.operands(op));
    let mut types = values.map(|&value| ir.type_of(value));
    types.find(|&ty| matches!(ir[ty], TypeKind::Felt { field: Some(_) })).unwrap_or(Type::FELT)
}

fn refuse(ir: &Ir, op: OpId) -> Diagnostic {
    Diagnostic::error(ir.span(op), format!("LLZK cannot express this `{}`", ir.def(op).name))
}

impl Raiser<'_> {
    fn at_end(&mut self, block: BlockId, source: OpId) -> Builder<'_> {
        let span = self.ir.span(source);
        Builder::new(self.ir, Position::End(block), span)
    }

    fn struct_type(&mut self, name: Name) -> Type {
        let name = self.ir.path(&[name]);
        self.ir.ty(TypeKind::Struct { name, params: None })
    }

    fn structure(&mut self, structure: Structure) {
        let (name, felt) = (structure.name(self.ir), self.felt);
        let at = &mut self.at_end(self.block, structure.id());
        let def = StructDef::build(at, name);
        at.position = Position::End(at.ir.add_block(def.body(at.ir), &[]));
        for member in structure.members(at.ir).collect::<Vec<_>>() {
            structs::Member::build(at, member.name(at.ir), felt, false, false);
        }
        self.structs.insert(name, def);
    }

    /// Builds a function, and gives its empty block.
    fn define(
        &mut self,
        owner: OpId,
        name: Name,
        parameters: &[Parameter],
        results: &[Type],
    ) -> (FuncDef, BlockId) {
        let (ty, attributes) = Parameter::signature(self.ir, parameters, results);
        let (inputs, block) = (self.ir.signature(ty).0.to_vec(), self.ir.blocks_of(owner)[0]);
        let function = FuncDef::build(&mut self.at_end(block, owner), name, ty, attributes, None);
        self.ir.set_discardable_attr(function.id(), ALLOW_CONSTRAINT, Some(Attr::UNIT));
        function.spell_out_permissions(self.ir);
        (function, self.ir.add_block(function.body(self.ir), &inputs))
    }

    /// Builds `@compute`, and the start of `@constrain`.
    fn struct_functions(&mut self, def: StructDef, parameters: &[Parameter]) -> (FuncDef, BlockId) {
        let [compute, constrain] = [COMPUTE, CONSTRAIN].map(|name| self.ir.name(name));
        let (_, body) = self.define(def.id(), compute, &parameters[1..], &[parameters[0].ty]);
        let at = &mut self.at_end(body, def.id());
        let instance = structs::New::build(at, parameters[0].ty).result(at.ir);
        Return::build(at, &[instance]);
        self.define(def.id(), constrain, parameters, &[])
    }

    fn function(&mut self, source: func::Func, module: Module) -> Verdict {
        let (op, name) = (source.id(), source.name(self.ir));
        let entry = self.ir.entry(source.body(self.ir)).ok_or_else(|| refuse(self.ir, op))?;
        let (mut parameters, mut owner) =
            (Parameter::all(self.ir, source.ty(self.ir), source.arg_attrs(self.ir)), None);
        for (position, Parameter { ty, .. }) in parameters.iter_mut().enumerate() {
            *ty = match self.ir[*ty] {
                TypeKind::ZkExpr => self.felt,
                TypeKind::LeanStruct(path) => {
                    let structure = self.ir.leaf(path);
                    let def = self.structs.get(&structure).ok_or_else(|| {
                        Diagnostic::error(
                            self.ir.span(op),
                            format!("there is no structure `{}`", self.ir.show(path)),
                        )
                    })?;
                    let is_own =
                        self.ir[name].strip_suffix("__constrain") == Some(&self.ir[structure]);
                    owner = owner.or((position == 0 && is_own).then_some(*def));
                    self.struct_type(structure)
                }
                _ => *ty,
            };
        }

        let (ops, arguments) = (Vec::from_iter(self.ir.ops(entry)), parameters.len());
        let witnesses = self.witnesses(&ops)?;
        let (function, block) = match owner {
            Some(def) => self.struct_functions(def, &parameters),
            None => {
                parameters.resize(
                    arguments + witnesses.len(),
                    Parameter { ty: self.felt, attributes: None },
                );
                let path = self.ir.path(&[name]);
                self.functions.insert(path, Raised { arguments, witnesses: witnesses.len() });
                self.define(self.ir.owner(self.ir.region_of(self.block)), name, &parameters, &[])
            }
        };
        let mut passed = self.ir.arguments(block).to_vec();
        if let Some(def) = owner {
            if self.ir.discardable_attr(op, zklean::ROWS).is_some() {
                make_main(self.ir, module, def, parameters[0].ty);
            }
            passed.extend(self.add_members(def, block, &witnesses));
        }

        let witnesses = passed.split_off(arguments).into_iter();
        let values = self.ir.arguments(entry).iter().copied().zip(passed).collect();
        let at = Builder::new(self.ir, Position::End(block), llzk_ir::Span::UNKNOWN);
        let mut body = Body { at, felt: self.felt, functions: &self.functions, values, witnesses };
        ops.into_iter().try_for_each(|op| body.op(op).ok_or_else(|| refuse(body.at.ir, op)))?;
        let is_non_native = self.ir.ops(block).any(|op| self.ir.def(op).has(Trait::NotFieldNative));
        self.ir.set_discardable_attr(
            function.id(),
            ALLOW_NON_NATIVE,
            is_non_native.then_some(Attr::UNIT),
        );
        Ok(())
    }

    /// The witnesses that the ops allocate, themselves or in calls, with the names that they have.
    fn witnesses(&self, ops: &[OpId]) -> Verdict<Vec<Option<Name>>> {
        let (ir, mut all) = (&*self.ir, Vec::new());
        for &op in ops {
            if ir.is::<zklean::AllocWitness>(op) {
                all.push(Name::read(ir, ir.discardable_attr(op, zklean::SIGNAL)));
            }
            let callee =
                ir.cast::<zklean::Call>(op).and_then(|it| self.functions.get(&it.callee(ir)));
            all.resize(all.len() + callee.map_or(0, |callee| callee.witnesses), None);
            if all.len() > MAX_WITNESSES {
                return Err(Diagnostic::error(
                    ir.span(op),
                    "this allocates more than 2^24 witnesses",
                ));
            }
        }
        Ok(all)
    }

    /// Gives a struct a member for each witness, and reads them in `block`.
    fn add_members(
        &mut self,
        def: StructDef,
        block: BlockId,
        witnesses: &[Option<Name>],
    ) -> Vec<Value> {
        let (ir, mut taken) = (&mut *self.ir, UniqueNames::default());
        ir.children(def.id())
            .filter_map(|op| ir.symbol_name(op))
            .for_each(|it| taken.reserve(&ir[it]));
        let (compute, own) =
            (def.function(ir, COMPUTE).expect("it was built"), ir.arguments(block)[0]);
        let member = |name: &Option<Name>| {
            let name = taken.fresh(name.map_or("witness", |name| &ir[name]));
            let at = &mut Builder::before(ir, compute.id());
            let name = at.ir.name(&name);
            structs::Member::build(at, name, self.felt, false, false);
            structs::Read::of(&mut at.at_end(block), own, name, self.felt).result(ir)
        };
        witnesses.iter().map(member).collect()
    }
}

/// Makes a struct the module's main, and its members the outputs.
fn make_main(ir: &mut Ir, module: Module, def: StructDef, ty: Type) {
    let main = ir.attr(AttrKind::Type(ty));
    ir.set_discardable_attr(module.id(), llzk::MAIN, Some(main));
    for member in def.members(ir).collect::<Vec<_>>() {
        ir.set_discardable_attr(member.id(), llzk::PUB, Some(Attr::UNIT));
    }
}

struct Body<'a> {
    at: Builder<'a>,
    felt: Type,
    functions: &'a FxHashMap<Path, Raised>,
    values: FxHashMap<Value, Value>,
    /// In the order in which the ops ask for them.
    witnesses: std::vec::IntoIter<Value>,
}

impl Body<'_> {
    /// `None` if LLZK cannot express the op.
    fn op(&mut self, op: OpId) -> Option<()> {
        let operands = self.at.ir.operands(op).iter().map(|it| self.values.get(it).copied());
        let (operands, at): (Vec<Value>, _) = (operands.collect::<Option<_>>()?, &mut self.at);
        at.span = at.ir.span(op);
        let result = match_op!(at.ir, op, {
            felt::Const(constant) => felt::Const::build(at, constant.value(at.ir)).result(at.ir),
            zklean::Literal(_) => operands[0],
            zklean::AllocWitness(_) => self.witnesses.next()?,
            zklean::Add(_) => at.apply(felt::Add::def(), &operands),
            zklean::Sub(_) => at.apply(felt::Sub::def(), &operands),
            zklean::Mul(_) => at.apply(felt::Mul::def(), &operands),
            zklean::Neg(_) => at.apply(felt::Neg::def(), &operands),
            zklean::Accessor(read) => {
                let member = at.ir.leaf(read.member(at.ir));
                structs::Read::of(at, operands[0], member, self.felt).result(at.ir)
            },
            zklean::ConstrainEq(_) => return Some(_ = constrain::EmitEq::build(at, operands[0], operands[1])),
            zklean::ConstrainR1cs(_) => {
                let product = at.apply(felt::Mul::def(), &operands[..2]);
                return Some(_ = constrain::EmitEq::build(at, product, operands[2]));
            },
            zklean::Call(call) => return self.call(call, operands),
            func::Return(_) => return operands.is_empty().then(|| _ = Return::build(at, &[])),
            _ => return None,
        });
        self.values.insert(self.at.ir.results(op)[0], result);
        Some(())
    }

    fn call(&mut self, call: zklean::Call, mut args: Vec<Value>) -> Option<()> {
        let (path, at) = (call.callee(self.at.ir), &mut self.at);
        let &[result] = call.results(at.ir) else {
            let callee = self.functions.get(&path).filter(|it| it.arguments == args.len())?;
            args.extend(self.witnesses.by_ref().take(callee.witnesses));
            return call
                .results(at.ir)
                .is_empty()
                .then(|| _ = Call::to_symbol(at, path, &args, &[], &[], &[]));
        };
        let &[name] = &at.ir[path] else { return None };
        let predicates = boolean::Predicate::DEF;
        let predicate = at.ir[name].strip_prefix(zklean::COMPARE);
        let case = predicates.cases.iter().position(|&case| Some(case) == predicate);
        let value = match (case, &args[..]) {
            (Some(case), &[_, _]) => {
                let predicate = at.ir.attr(AttrKind::Enum { def: predicates, case: case as u32 });
                at.build(boolean::Cmp::def(), &[&args], &[Some(predicate)], &[])
            }
            (None, &[truth]) if &at.ir[name] == zklean::TO_FELT => {
                cast::ToFelt::build(at, truth, None, self.felt).id()
            }
            _ => return None,
        };
        self.values.insert(result, at.ir.results(value)[0]);
        Some(())
    }
}
