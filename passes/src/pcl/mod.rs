//! The way to Picus: `llzk-to-pcl`, and a pass on what it leaves.
//!
//! Picus proves one module at a time and takes ranges as comparisons. So the lowering goes op by op
//! and keeps structs, calls and comparisons, all of which the evaluator would dissolve. Any circuit
//! that this cannot express is written from its rows instead.

mod body;
mod rows;
mod trim;

use indexmap::IndexMap;
use llzk_dialects::builtin::Module;
use llzk_dialects::function::{ALLOW_CONSTRAINT, CONSTRAIN, FuncDef, VISIBILITY};
use llzk_dialects::structs::{Member, StructDef};
use llzk_dialects::{func, llzk, pcl, r1cs};
use llzk_ir::field::Field;
use llzk_ir::{
    Builder, Diagnostic, Ir, Name, OpId, OpView, Position, Span, Symbols, Type, TypeKind,
    UniqueNames, Verdict,
};

pub use self::trim::TrimExpressionSize;
use crate::support::call_graph::CallGraph;
use crate::support::fold::Folder;
use crate::support::symbols::definitions;
use crate::{Context, choice, pass};

choice! {
    /// What becomes of a free function that PCL cannot express.
    Mode { Full = "full", Stubbed = "stubbed", }
}

pass! {
    /// Lowers each struct, and each function that its constraints call, to a module of Picus.
    ///
    /// The arguments of `@constrain` are the inputs, and the public members are the outputs. If PCL
    /// cannot express some op, each instance under `llzk.main` becomes a module of the rows that
    /// `llzk build -O0` gives it. Without `llzk.main`, such an op is refused.
    ToPcl = "llzk-to-pcl" {
        /// `stubbed` only declares a free function that cannot be expressed and may not constrain.
        mode "mode": Mode = Mode::Full,
        /// Whether to make one module of all the rows, for a circuit whose parts are safe only together.
        flat "flat": bool = false,
    }
    run: |options, context| lower(options, context).map_err(|error| vec![error])
}

/// The modules of Picus, not yet in the IR.
struct Lowered {
    field: Field,
    modules: Vec<func::Func>,
    warnings: Vec<Diagnostic>,
}

/// What the lowerings of all functions share.
struct Program {
    symbols: Symbols,
    folder: Folder,
    field: Field,
    felt: Type,
    /// The functions that are needed so far, with the names of their modules.
    modules: IndexMap<FuncDef, Name>,
    module_names: UniqueNames,
    warnings: Vec<Diagnostic>,
}

fn lower(options: &ToPcl, context: &mut Context<'_>) -> Verdict {
    let symbols = context.symbols();
    let (ir, module) = (&mut *context.ir, context.module);
    let Lowered { field, modules, warnings } = match options.flat {
        true => rows::flat(ir, module, context.limits)?,
        false => op_by_op(ir, symbols, module, options.mode).or_else(|refusal| {
            llzk::main_type(ir, module.id()).ok_or(refusal)?;
            rows::by_instance(ir, module, context.limits)
        })?,
    };

    let is_source = |&op: &OpId| !ir.is::<func::Func>(op) && !ir.is::<r1cs::Circuit>(op);
    let replaced: Vec<OpId> = ir.children(module.id()).filter(is_source).collect();
    replaced.into_iter().for_each(|op| ir.detach(op));
    modules.into_iter().for_each(|function| ir.insert(function.id(), module.block(ir), None));
    for key in [llzk::LANG, llzk::MAIN, llzk::FIELDS] {
        ir.set_discardable_attr(module.id(), key, None);
    }
    let prime = pcl::prime_attr(ir, &field.prime().into());
    ir.set_discardable_attr(module.id(), pcl::PRIME, Some(prime));
    context.warnings.extend(warnings);
    Ok(())
}

fn op_by_op(ir: &mut Ir, symbols: Symbols, module: Module, mode: Mode) -> Verdict<Lowered> {
    let (calls, folder) = (CallGraph::new(ir, &symbols, module.id()), Folder::new(ir, module));
    let mut program = Program {
        field: first_field(ir, &folder, module.id())?,
        felt: ir.ty(TypeKind::PclFelt),
        symbols,
        folder,
        modules: IndexMap::new(),
        module_names: UniqueNames::default(),
        warnings: Vec::new(),
    };
    for def in definitions::<StructDef>(ir, module.id()) {
        let function = def.function(ir, CONSTRAIN);
        let function =
            function.ok_or_else(|| refuse(ir, def.id(), "a struct without `@constrain`"))?;
        program.module_of(ir, function);
    }
    if program.modules.is_empty() {
        return Err(Diagnostic::error(ir.span(module.id()), "there is no struct to lower"));
    }

    let mut lowered = Vec::new();
    while let Some((&function, &name)) = program.modules.get_index(lowered.len()) {
        let (needed, header) = (program.modules.len(), program.declare(ir, function, name)?);
        let outcome = match calls.is_recursive(function) {
            true => Err(refuse(ir, function.id(), "recursion")),
            false => body::lower(ir, &mut program, function, header),
        };
        lowered.push(match outcome {
            Ok(()) => header,
            Err(_) if mode == Mode::Stubbed && !function.allows(ir, ALLOW_CONSTRAINT) => {
                program.modules.truncate(needed);
                program.stub(ir, function, name)?
            }
            Err(error) => return Err(error),
        });
    }
    Ok(Lowered { field: program.field, modules: lowered, warnings: program.warnings })
}

/// The first field that a struct's signals name, or else that anything names.
fn first_field(ir: &Ir, folder: &Folder, module: OpId) -> Verdict<Field> {
    let structs = definitions::<StructDef>(ir, module);
    let signals = structs.iter().flat_map(|def| {
        let inputs = def.function(ir, CONSTRAIN).map_or(&[][..], |it| ir.signature(it.ty(ir)).0);
        def.members(ir).map(|member| member.ty(ir)).chain(inputs.iter().copied())
    });
    let name = signals.map(|ty| &ir[ty]).chain(ir.all_types()).find_map(|ty| match ty {
        TypeKind::Felt { field } => *field,
        _ => None,
    });
    name.map_or(Ok(Field::BN254), |name| {
        let unusable = || refuse(ir, module, format!("the field `{}`", &ir[name]));
        folder.named_field(name).ok_or_else(unusable)
    })
}

impl Program {
    /// The name of the function's module, which is needed from now on.
    fn module_of(&mut self, ir: &mut Ir, function: FuncDef) -> Name {
        *self.modules.entry(function).or_insert_with(|| {
            let symbol = function.parent_struct(ir).map_or(function.id(), OpView::id);
            let path: Vec<&str> = ir.qualified_name(symbol).iter().map(|&name| &ir[name]).collect();
            let name = self.module_names.fresh(&path.join("::"));
            ir.name(&name)
        })
    }

    /// A detached `func.func` with the function's interface and no body.
    fn declare(&self, ir: &mut Ir, function: FuncDef, name: Name) -> Verdict<func::Func> {
        let (mut inputs, results) = ir.signature(function.ty(ir));
        let mut outputs = results.len();
        if let Some(def) = function.parent_struct(ir) {
            for member in def.members(ir) {
                if member.is_public(ir) || !matches!(ir[member.ty(ir)], TypeKind::Struct { .. }) {
                    self.require_felt(ir, member.id(), "a member", member.ty(ir))?;
                }
            }
            (inputs, outputs) = (&inputs[1..], public_members(ir, def).len());
        }
        let results = results.iter().filter(|&&ty| ty != Type::I1);
        for &ty in inputs.iter().chain(results) {
            self.require_felt(ir, function.id(), "an input or output", ty)?;
        }
        let (inputs, span) = (inputs.len(), ir.span(function.id()));
        Ok(declare(ir, name, span, inputs, outputs))
    }

    fn stub(&mut self, ir: &mut Ir, function: FuncDef, name: Name) -> Verdict<func::Func> {
        let (stub, private) = (self.declare(ir, function, name)?, ir.string_attr("private"));
        ir.set_discardable_attr(stub.id(), VISIBILITY, Some(private));
        let message = "this function becomes a stub, so Picus will not know what it computes";
        self.warnings.push(Diagnostic::warning(ir.span(function.id()), message));
        Ok(stub)
    }

    fn require_felt(&self, ir: &Ir, op: OpId, role: &str, ty: Type) -> Verdict {
        match ir[ty] {
            TypeKind::Felt { field: Some(name) }
                if self.folder.named_field(name) != Some(self.field) =>
            {
                Err(refuse(ir, op, format!("a second field, `{}`", &ir[name])))
            }
            TypeKind::Felt { .. } => Ok(()),
            _ => Err(refuse_unlowered(ir, op, format!("{role} of type `{}`", ir.show(ty)))),
        }
    }
}

/// A detached `func.func` with no body.
fn declare(ir: &mut Ir, name: Name, span: Span, inputs: usize, outputs: usize) -> func::Func {
    let felt = ir.ty(TypeKind::PclFelt);
    let ty = ir.function_type(&vec![felt; inputs], &vec![felt; outputs]);
    func::Func::build(&mut Builder::new(ir, Position::Detached, span), name, ty, None, None)
}

fn public_members(ir: &Ir, def: StructDef) -> Vec<Member> {
    def.members(ir).filter(|member| member.is_public(ir)).collect()
}

fn refuse(ir: &Ir, op: OpId, what: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(ir.span(op), format!("PCL cannot express {what}"))
}

/// Refuses something that the evaluator may be able to remove.
fn refuse_unlowered(ir: &Ir, op: OpId, what: impl std::fmt::Display) -> Diagnostic {
    refuse(ir, op, format_args!("{what}; with `llzk.main`, it would be lowered to rows"))
}
