use llzk_ir::{AttrKind, Ir, OpView, Path, Scope, Type, TypeKind, Value, Verdict, require};

use super::{DERIVED, Member, New, Read, StructDef, Write};
use crate::function::{COMPUTE, CONSTRAIN, FuncDef, PRODUCT};
use crate::resolve::{self, Found};
use crate::type_rules::{FELT, VALUE, all_leaves, parameters};
use crate::unify::Unifier;
use crate::verif::Contract;
use crate::{checks, llzk, map_operands, poly};

pub fn definition(scope: &Scope<'_>, op: StructDef) -> Verdict {
    let ir = scope.ir;
    checks::no_arguments(scope, op)?;
    for child in ir.children(op.id()).filter(|&child| !ir.is::<Member>(child)) {
        let name = ir.cast::<FuncDef>(child).map(|function| &ir[function.name(ir)]);
        require!(
            Scope { op: child, ..*scope },
            matches!(name, Some(COMPUTE | CONSTRAIN | PRODUCT)),
            "cannot be in a struct, which holds members, `@compute`, `@constrain` and `@product`"
        );
    }
    let all = [COMPUTE, CONSTRAIN, PRODUCT].map(|name| op.function(ir, name));
    require!(
        scope,
        all[0].is_some() == all[1].is_some(),
        "needs both `@compute` and `@constrain`, or neither"
    );
    let inputs = |function: FuncDef| ir.signature(function.ty(ir)).0;
    let maker = match all.map(|it| it.filter(|it| ir.discardable_attr(it.id(), DERIVED).is_none()))
    {
        [Some(compute), Some(constrain), None] => {
            require!(
                Scope { op: constrain.id(), ..*scope },
                Unifier::new(ir).type_lists(inputs(compute), inputs(constrain).get(1..).unwrap_or_default()),
                "needs `@constrain` to take the struct and then the arguments of `@compute`";
                compute.id() => "`@compute` is defined here"
            );
            compute
        }
        [None, None, Some(product)] => product,
        _ => {
            return Err(scope.error(
                "needs either `@compute` and `@constrain`, or `@product`; any other must be `llzk.derived`",
            ));
        }
    };
    let main = scope.root.and_then(|root| llzk::main_type(ir, root));
    let main = main.and_then(|ty| resolve::struct_def(scope, ty).ok());
    if main.is_some_and(|main| main.symbol == op) {
        main_interface(scope, op, maker)
    } else {
        Ok(())
    }
}

/// The inputs and outputs of the entry point become wires, so they are made of field elements. An
/// output may also be a subcomponent.
fn main_interface(scope: &Scope<'_>, main: StructDef, maker: FuncDef) -> Verdict {
    let ir = scope.ir;
    for &input in ir.signature(maker.ty(ir)).0 {
        require!(
            Scope { op: maker.id(), ..*scope },
            is_felts(ir, input),
            "is in the main struct, so it takes only field elements, not `{}`",
            ir.show(input)
        );
    }
    let is_output = |leaf| matches!(ir[leaf], TypeKind::Felt { .. } | TypeKind::Struct { .. });
    for member in main.members(ir).filter(|member| member.is_public(ir)) {
        require!(
            scope,
            all_leaves(ir, member.ty(ir), &is_output),
            "is the main struct, so it cannot have an output of type `{}`", ir.show(member.ty(ir));
            member.id() => "the output is declared here"
        );
    }
    Ok(())
}

fn is_felts(ir: &Ir, ty: Type) -> bool {
    all_leaves(ir, ty, &|leaf| (FELT.accepts)(ir, leaf))
}

pub fn member(scope: &Scope<'_>, op: Member) -> Verdict {
    let (ir, ty) = (scope.ir, op.ty(scope.ir));
    checks::obeys(scope, "its type", ty, VALUE)?;
    require!(
        scope,
        !op.signal(ir) || is_felts(ir, ty),
        "is a `signal`, so it holds only field elements"
    );
    let is_column = |leaf| match ir[leaf] {
        TypeKind::Struct { .. } => resolve::struct_def(scope, leaf)
            .is_ok_and(|def| def.symbol.members(ir).any(|it| it.column(ir))),
        _ => matches!(ir[leaf], TypeKind::Felt { .. } | TypeKind::Var(_) | TypeKind::None),
    };
    require!(
        scope,
        !op.column(ir) || all_leaves(ir, ty, &is_column),
        "is a `column`, so it holds only field elements and structs with columns"
    );
    if let TypeKind::Struct { .. } = ir[ty] {
        let def = resolve::struct_def(scope, ty)?.symbol.id();
        require!(scope, ir.parent(op.id()) != Some(def), "makes its struct contain itself"; def => "the struct is defined here");
    }
    Ok(())
}

/// `ty` is the struct `own`, with its template's parameters as arguments.
pub fn is_self(scope: &Scope<'_>, own: StructDef, role: &str, ty: Type) -> Verdict {
    let ir = scope.ir;
    let arguments = parameters(ir, ty).iter().map(|&attr| poly::plain_symbol(ir, attr));
    require!(
        scope,
        matches!(ir[ty], TypeKind::Struct { .. })
            && resolve::struct_def(scope, ty)?.symbol == own
            && arguments.eq(resolve::params(scope, own.id()).map(|param| Some(param.name(ir)))),
        "needs {role} to be the enclosing struct with its own parameters, not `{}`", ir.show(ty);
        own.id() => "that struct is defined here"
    );
    Ok(())
}

pub fn new(scope: &Scope<'_>, op: New) -> Verdict {
    is_self(scope, checks::inside(scope)?, "its result", scope.ir.type_of(op.result(scope.ir)))
}

pub fn write(scope: &Scope<'_>, op: Write) -> Verdict {
    let ir = scope.ir;
    is_self(scope, checks::inside(scope)?, "the component", ir.type_of(op.component(ir)))?;
    access(scope, op.component(ir), op.member(ir), op.value(ir)).map(drop)
}

pub fn read(scope: &Scope<'_>, op: Read) -> Verdict {
    let ir = scope.ir;
    let (def, member) = access(scope, op.component(ir), op.member(ir), op.result(ir))?;
    let offset = op.table_offset(ir);
    if let Some(offset) = offset {
        require!(
            scope,
            matches!(
                ir[offset],
                AttrKind::Symbol(_)
                    | AttrKind::AffineMap(_)
                    | AttrKind::Integer { ty: Type::INDEX, .. }
            ),
            "needs `tableOffset` to be an `index`, a symbol or an affine map"
        );
        require!(scope, member.column(ir), "has a `tableOffset`, but the member is no `column`"; member.id() => "it is declared here");
    }
    let in_its_contract = || {
        let contract = ir.enclosing::<Contract>(op.id());
        contract.is_some_and(|it| {
            resolve::symbol(scope, it.target(ir))
                .is_ok_and(|target: Found<StructDef>| target.symbol == def)
        })
    };
    require!(
        scope,
        ir.enclosing(op.id()) == Some(def) || member.is_public(ir) || in_its_contract(),
        "reads a private member from outside its struct";
        member.id() => "it is declared here, without `llzk.pub`"
    );
    map_operands::check(scope, map_operands::maps_among(ir, offset.as_slice()))
}

fn access(
    scope: &Scope<'_>,
    component: Value,
    name: Path,
    value: Value,
) -> Verdict<(StructDef, Member)> {
    let ir = scope.ir;
    let Found { symbol: def, prefix } = resolve::struct_def(scope, ir.type_of(component))?;
    let member =
        scope.symbols.resolve_in(ir, def.id(), &ir[name]).and_then(|op| ir.cast::<Member>(op));
    let Some(member) = member else {
        let advice = resolve::suggest_symbol(ir, def.id(), ir.leaf(name));
        let error = scope.error(format_args!("finds no member `{}`{advice}", ir.show(name)));
        return Err(error.note(ir.span(def.id()), "in this struct"));
    };
    Found { symbol: member, prefix }.has_type(scope, member.ty(ir), value).map(|()| (def, member))
}
