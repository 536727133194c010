//! Solving for type variables, given pairs of types that must be the same.

use indexmap::IndexMap;
use llzk_dialects::unify::{Binding, Side, Unifier, types_unify};
use llzk_dialects::{poly, scf};
use llzk_ir::{Attr, AttrKind, Diagnostic, Ir, Name, OpId, Type, TypeKind};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::substitute::{Bindings, substitute_type};
use super::types::{names_in, plain_symbol};

/// Pairs of types, each with the first op that needs them to be the same.
#[derive(Default)]
pub struct Equations(IndexMap<[Type; 2], OpId, FxBuildHasher>);

/// A template argument as a type, if it can be one.
pub fn as_type(ir: &mut Ir, arg: Attr) -> Option<Type> {
    match ir[arg] {
        AttrKind::Type(ty) => Some(ty),
        _ => plain_symbol(ir, arg).map(|name| ir.ty(TypeKind::Var(name))),
    }
}

/// Whether `op` is a cast that runs only on some branch. Its types need not suit every caller.
pub fn is_guarded_cast(ir: &Ir, op: OpId) -> bool {
    ir.is::<poly::UnifiableCast>(op) && ir.enclosing::<scf::If>(op).is_some()
}

pub fn cast_types(ir: &Ir, cast: OpId) -> [Type; 2] {
    [ir.operands(cast)[0], ir.results(cast)[0]].map(|value| ir.type_of(value))
}

impl Equations {
    pub fn add(&mut self, sides: [Type; 2], op: OpId) {
        self.0.entry(sides).or_insert(op);
    }

    pub fn add_cast(&mut self, ir: &Ir, cast: OpId) {
        self.add(cast_types(ir, cast), cast);
    }

    pub fn drop_guarded_casts(&mut self, ir: &Ir) {
        self.0.retain(|_, &mut op| !is_guarded_cast(ir, op));
    }

    /// `None` if the argument is no type.
    pub fn add_argument(&mut self, ir: &mut Ir, arg: Attr, ty: Type, op: OpId) -> Option<()> {
        if arg != Attr::WILDCARD {
            self.add([as_type(ir, arg)?, ty], op);
        }
        Some(())
    }

    /// Adds to `known` each of the `variables` that must be a type with none of them in it.
    pub fn solve(
        &self,
        ir: &mut Ir,
        variables: &FxHashSet<Name>,
        known: &mut Bindings,
    ) -> Result<(), Diagnostic> {
        let mut users: FxHashMap<Name, Vec<usize>> = FxHashMap::default();
        for (at, sides) in self.0.keys().enumerate() {
            let names = sides.iter().flat_map(|&side| names_in(ir, side));
            names.for_each(|name| users.entry(name).or_default().push(at));
        }
        let mut pending: Vec<_> = (0..self.0.len()).rev().collect();
        while let Some((sides, &op)) = pending.pop().and_then(|at| self.0.get_index(at)) {
            let [left, right] = sides.map(|side| substitute_type(ir, side, known));
            let is_closed = |ty| !names_in(ir, ty).any(|name| variables.contains(&name));
            if is_closed(left) && is_closed(right) && !types_unify(ir, left, right) {
                let (left, right) = (ir.show(left), ir.show(right));
                let why = format!("this needs a type to be both `{left}` and `{right}`");
                return Err(Diagnostic::error(ir.span(op), why));
            }
            let mut unifier = Unifier::new(ir).recording();
            if !unifier.types(left, right) {
                // A variable that stands for an array may yet make the ranks agree.
                continue;
            }
            let names = [(Side::Left, left), (Side::Right, right)].into_iter();
            let names = names.flat_map(|(side, ty)| names_in(ir, ty).map(move |name| (side, name)));
            let solved = names.filter_map(|(side, name)| match unifier.binding(side, name)? {
                Binding::Type(ty) if variables.contains(&name) && is_closed(ty) => Some((name, ty)),
                _ => None,
            });
            for (name, ty) in Vec::from_iter(solved) {
                known.entry(name).or_insert_with(|| ir.attr(AttrKind::Type(ty)));
                pending.extend(users.remove(&name).into_iter().flatten());
            }
        }
        Ok(())
    }
}
