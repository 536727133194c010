//! Template arguments: binding them at calls, and substituting them into types.

use std::sync::Arc;

use cranelift_entity::{EntityRef, entity_impl};
use llzk_dialects::scalar::Sort;
use llzk_ir::{AffineMap, Interner};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Env;
use crate::code::{Slot, StructId, TemplateId};
use crate::error::{Kind, Result};
use crate::types::{Arg, Ty, TyId};
use crate::value::Value;

/// A template with its arguments, or the world outside any.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ScopeId(u32);
entity_impl!(ScopeId, "scope");

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Scope {
    pub template: Option<TemplateId>,
    pub args: Box<[Arg]>,
}

#[derive(Default)]
pub struct Templates {
    scopes: Interner<ScopeId, Scope>,
    exprs: FxHashMap<(ScopeId, Slot), Arg>,
    resolved: FxHashMap<(ScopeId, TyId), TyId>,
}

pub type MapOperands = SmallVec<[i64; 4]>;

pub const UNDEFINED_MAP: &str = "an affine map overflows or divides by zero";

/// What a cache entry weighs, in nodes.
const ENTRY_WEIGHT: u64 = 16;

impl Env<'_> {
    /// The type of the struct `def` in the scope of its definition.
    pub fn struct_type(&mut self, def: StructId, scope: ScopeId) -> TyId {
        self.types.intern(Ty::Struct(def, self.templates.scopes[scope].args.clone()))
    }

    /// A struct with the arguments of its template, as messages show it.
    pub fn title(&self, def: StructId, scope: ScopeId) -> Arc<str> {
        let (def, args) = (&self.code.structs[def], &self.templates.scopes[scope].args);
        let show = |arg: &Arg| match arg {
            Arg::Int(number) => number.to_string(),
            Arg::Felt(number) => number.to_string(),
            &Arg::Type(ty) if let Ty::Struct(def, _) = self.types[ty] => {
                self.code.structs[def].name.to_string()
            }
            _ => "_".into(),
        };
        def.remarks.written.clone().unwrap_or_else(|| match args.len() {
            0 => def.name.clone(),
            _ => {
                format!("{}<{}>", def.name, Vec::from_iter(args.iter().map(show)).join(", ")).into()
            }
        })
    }

    pub fn scope(&mut self, template: Option<TemplateId>, args: Box<[Arg]>) -> ScopeId {
        let scopes = &mut self.templates.scopes;
        let known = scopes.items().len();
        let id = scopes.intern(Scope { template, args });
        self.budget.hold(if id.index() == known { ENTRY_WEIGHT } else { 0 });
        id
    }

    /// The scope of a struct type's definition.
    pub fn struct_scope(&mut self, ty: TyId) -> Result<(StructId, ScopeId)> {
        let Ty::Struct(def, args) = &self.types[ty] else {
            return Err(self.refuse("the type of this value is not known"));
        };
        let (def, args) = (*def, args.clone());
        Ok((def, self.scope(self.code.structs[def].template, args)))
    }

    fn slot(&mut self, scope: ScopeId, slot: Slot) -> Result<Arg> {
        let Scope { template: Some(template), args } = &self.templates.scopes[scope] else {
            return Ok(Arg::Unknown);
        };
        let template = &self.code.templates[*template];
        let Some(position) = slot.index().checked_sub(template.params.len()) else {
            return Ok(args.get(slot.index()).cloned().unwrap_or(Arg::Unknown));
        };
        if let Some(known) = self.templates.exprs.get(&(scope, slot)) {
            return Ok(known.clone());
        }
        let Some(&expr) = template.exprs.get(position) else { return Ok(Arg::Unknown) };
        let span = self.span;
        let values = (self.run_expr)(self, &self.code.functions[expr], scope);
        self.span = span;
        let arg = match values?.first() {
            Some(Value::Small(Sort::INDEX, bits)) => Arg::Int(*bits as i64),
            other => other.and_then(Value::as_known).map_or(Arg::Unknown, Arg::felt),
        };
        self.templates.exprs.insert((scope, slot), arg.clone());
        Ok(arg)
    }

    pub fn read_param(&mut self, scope: ScopeId, slot: Slot, ty: TyId) -> Result<Value> {
        let ty = self.resolve(scope, ty)?;
        let sort = match self.types[ty] {
            Ty::Scalar(sort) => sort,
            _ => Sort::Felt,
        };
        match (self.slot(scope, slot)?, sort) {
            (Arg::Int(value), Sort::Felt) => {
                Ok(Value::known(sort, self.field.small_element(value)))
            }
            (Arg::Int(value), Sort::BOOL) => Ok(Value::Small(sort, (value != 0).into())),
            (Arg::Int(value), Sort::Int(width)) => {
                Ok(Value::Small(sort, width.truncate(value as u64)))
            }
            (Arg::Felt(value), Sort::Felt) => Ok(Value::known(sort, value)),
            (Arg::Felt(value), _) => {
                Err(self.refuse(format!("the template argument {value} does not fit an integer")))
            }
            _ => {
                let template = self.templates.scopes[scope].template;
                match template
                    .and_then(|template| self.code.templates[template].params.get(slot.index()))
                {
                    Some(name) => Err(self.refuse(format!(
                        "nothing gives the template parameter `@{name}` a number"
                    ))),
                    None => Ok(Value::Blank(ty, self.span)),
                }
            }
        }
    }

    /// Substitutes the scope's arguments. Affine maps become unknown.
    #[inline]
    pub fn resolve(&mut self, scope: ScopeId, ty: TyId) -> Result<TyId> {
        if self.types.is_resolved(ty) {
            return Ok(ty);
        }
        if let Some(&known) = self.templates.resolved.get(&(scope, ty)) {
            return Ok(known);
        }
        let resolved = self.substitute(scope, ty, &mut |_, _| Ok(Arg::Unknown))?;
        self.templates.resolved.insert((scope, ty), resolved);
        Ok(resolved)
    }

    /// Like [`Self::resolve`], and applies the type's affine maps in order to the operand groups.
    /// A group is `None` if it depends on signals.
    pub fn resolve_with(
        &mut self,
        scope: ScopeId,
        ty: TyId,
        groups: &[Option<MapOperands>],
    ) -> Result<TyId> {
        let mut groups = groups.iter();
        self.substitute(scope, ty, &mut |this, map| match groups.next() {
            None => Ok(Arg::Unknown),
            Some(Some(operands)) => this.apply_map(map, operands).map(Arg::Int),
            Some(None) => Err(this
                .error(Kind::Unsized, "an array size or a template argument depends on a signal")),
        })
    }

    pub fn apply_map(&self, map: &AffineMap, operands: &[i64]) -> Result<i64> {
        map.apply(operands).ok_or_else(|| self.error(Kind::Trap, UNDEFINED_MAP))
    }

    fn substitute(
        &mut self,
        scope: ScopeId,
        ty: TyId,
        apply: &mut impl FnMut(&mut Self, &AffineMap) -> Result<Arg>,
    ) -> Result<TyId> {
        if self.types.is_resolved(ty) {
            return Ok(ty);
        }
        self.budget.spend(20);
        self.budget.check_steps(self.span)?;
        let mut substituted = self.types[ty].clone();
        match &mut substituted {
            Ty::Var(slot) => {
                return Ok(if let Arg::Type(bound) = self.slot(scope, *slot)? {
                    bound
                } else {
                    TyId::UNKNOWN
                });
            }
            Ty::Array(len, element) => {
                *len = self.substitute_arg(scope, len, apply)?;
                // Map operands serve an array's dimensions, and not its element type.
                *element = match self.types[*element] {
                    Ty::Array(..) => self.substitute(scope, *element, apply)?,
                    _ => self.resolve(scope, *element)?,
                };
            }
            Ty::Pod(records) => {
                for (_, record) in records {
                    *record = self.substitute(scope, *record, apply)?;
                }
            }
            Ty::Struct(_, args) => {
                for arg in args {
                    *arg = self.substitute_arg(scope, arg, apply)?;
                }
            }
            Ty::Scalar(_) | Ty::Unknown | Ty::Inert => {}
        }
        let known = self.types.len();
        let id = self.types.intern(substituted);
        self.budget.hold((self.types.len() - known) as u64 * ENTRY_WEIGHT);
        if self.types.depth(id) > crate::Limits::COMPONENT_DEPTH {
            return Err(self.error(Kind::Limit, "a type is nested more than 1000 deep"));
        }
        Ok(id)
    }

    pub fn substitute_arg(
        &mut self,
        scope: ScopeId,
        arg: &Arg,
        apply: &mut impl FnMut(&mut Self, &AffineMap) -> Result<Arg>,
    ) -> Result<Arg> {
        match arg {
            Arg::Slot(slot) => self.slot(scope, *slot),
            Arg::Type(ty) => self.resolve(scope, *ty).map(Arg::Type),
            Arg::Map(map) => apply(self, map),
            _ => Ok(arg.clone()),
        }
    }

    pub fn unify(&self, declared: TyId, actual: TyId, bound: &mut [Arg]) -> Result<()> {
        if self.types.is_resolved(declared) {
            return Ok(());
        }
        let (pattern, found) = (&self.types[declared], &self.types[actual]);
        if let Ty::Var(slot) = pattern {
            return self.unify_slot(*slot, &Arg::Type(actual), bound);
        }
        if std::mem::discriminant(pattern) != std::mem::discriminant(found) {
            return Ok(());
        }
        for (declared, actual) in pattern.args().iter().zip(found.args()) {
            match (declared, actual) {
                (Arg::Slot(slot), _) => self.unify_slot(*slot, actual, bound)?,
                (Arg::Type(declared), Arg::Type(actual)) => {
                    self.unify(*declared, *actual, bound)?
                }
                _ => {}
            }
        }
        pattern
            .items()
            .zip(found.items())
            .try_for_each(|(declared, actual)| self.unify(declared, actual, bound))
    }

    fn unify_slot(&self, slot: Slot, actual: &Arg, bound: &mut [Arg]) -> Result<()> {
        let Some(current) = bound.get_mut(slot.index()) else { return Ok(()) };
        match (&*current, actual) {
            (Arg::Unknown, _) => *current = actual.clone(),
            (Arg::Type(ty), Arg::Type(better))
                if !self.types.is_complete(*ty) && *better != TyId::UNKNOWN =>
            {
                *current = actual.clone();
            }
            (Arg::Int(first), Arg::Int(second)) if first != second => {
                return Err(self.refuse(format!(
                    "this call gives one template parameter both {first} and {second}"
                )));
            }
            _ => {}
        }
        Ok(())
    }
}
