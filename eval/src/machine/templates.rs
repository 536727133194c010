//! Template arguments: binding them at calls, and substituting them into types.

use std::rc::Rc;

use cranelift_entity::{EntityRef, entity_impl};
use llzk_dialects::scalar::Sort;
use llzk_ir::{AffineMap, Interner};
use rustc_hash::FxHashMap;

use super::{Frame, Machine, Trace, Unit};
use crate::code::{Call, Regs, Slot, StructId, TemplateId};
use crate::error::{Kind, Result};
use crate::types::{Arg, Ty, TyId};
use crate::value::{Value, Values};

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
    pub scopes: Interner<ScopeId, Scope>,
    exprs: FxHashMap<(ScopeId, Slot), Arg>,
    resolved: FxHashMap<(ScopeId, TyId), TyId>,
    entries: FxHashMap<TyId, Rc<[TyId]>>,
    sizes: FxHashMap<TyId, u64>,
}

/// What a cache entry weighs, in nodes.
const ENTRY_WEIGHT: u64 = 16;

impl Machine<'_> {
    pub(super) fn scope(&mut self, template: Option<TemplateId>, args: Box<[Arg]>) -> ScopeId {
        let scopes = &mut self.templates.scopes;
        let known = scopes.items().len();
        let id = scopes.intern(Scope { template, args });
        self.budget.nodes += if id.index() == known { ENTRY_WEIGHT } else { 0 };
        id
    }

    /// The scope of a struct type's definition.
    pub(super) fn struct_scope(&mut self, ty: TyId) -> Result<(StructId, ScopeId)> {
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
        // The value is cached, so it must not depend on which function asks first.
        let apart = Trace::new(self.field, Unit::Computation);
        let outer = (std::mem::replace(&mut self.trace, apart), self.span);
        let values = self.invoke(&self.code.functions[expr], scope, Values::new());
        (self.trace, self.span) = outer;
        let arg = match values?.first() {
            Some(Value::Small(Sort::INDEX, bits)) => Arg::Int(*bits as i64),
            other => other.and_then(Value::as_known).map_or(Arg::Unknown, Arg::felt),
        };
        self.templates.exprs.insert((scope, slot), arg.clone());
        Ok(arg)
    }

    pub(super) fn read_param(&mut self, scope: ScopeId, slot: Slot, ty: TyId) -> Result<Value> {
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
    pub(super) fn resolve(&mut self, scope: ScopeId, ty: TyId) -> Result<TyId> {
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
    pub(super) fn instantiate(&mut self, frame: &Frame, ty: TyId, maps: &[Regs]) -> Result<TyId> {
        if maps.is_empty() {
            return self.resolve(frame.scope, ty);
        }
        let mut groups = maps.iter();
        self.substitute(frame.scope, ty, &mut |this, map| match groups.next() {
            None => Ok(Arg::Unknown),
            Some(operands) => {
                this.apply_map(frame, map, operands)?.map(Arg::Int).ok_or_else(|| {
                    this.error(
                        Kind::Unsized,
                        "an array size or a template argument depends on a signal",
                    )
                })
            }
        })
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
        self.charge(20)?;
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
        self.budget.nodes += (self.types.len() - known) as u64 * ENTRY_WEIGHT;
        if self.types.depth(id) > crate::Limits::COMPONENT_DEPTH {
            return Err(self.error(Kind::Limit, "a type is nested more than 1000 deep"));
        }
        Ok(id)
    }

    fn substitute_arg(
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

    /// The callee's scope, from the call's template arguments and the types on both sides.
    pub(super) fn bind(&mut self, frame: &Frame, call: &Call, args: &[Value]) -> Result<ScopeId> {
        let callee = &self.code.functions[call.callee];
        let count =
            callee.template.map_or(0, |template| self.code.templates[template].params.len());
        let mut bound = vec![Arg::Unknown; count];
        if count > 0 {
            for (slot, arg) in bound.iter_mut().zip(&call.template_args) {
                *slot = self.substitute_arg(frame.scope, arg, &mut |_, _| Ok(Arg::Unknown))?;
            }
            for (&declared, arg) in callee.params.iter().zip(args) {
                let actual = self.type_of(arg);
                self.unify(declared, actual, &mut bound)?;
            }
            for (&declared, &(_, spelled)) in callee.results.iter().zip(&call.results) {
                let actual = self.instantiate(frame, spelled, &call.maps)?;
                self.unify(declared, actual, &mut bound)?;
            }
        }
        Ok(self.scope(callee.template, bound.into()))
    }

    fn unify(&self, declared: TyId, actual: TyId, bound: &mut [Arg]) -> Result<()> {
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

    /// Whether two resolved types agree wherever both are known.
    pub(super) fn fits(&self, a: TyId, b: TyId) -> bool {
        let (first, second) = (&self.types[a], &self.types[b]);
        let same_kind = match (first, second) {
            _ if a == b || a == TyId::UNKNOWN || b == TyId::UNKNOWN => return true,
            (Ty::Array(..), Ty::Array(..)) => true,
            (Ty::Pod(a), Ty::Pod(b)) => a.len() == b.len(),
            (Ty::Struct(a, _), Ty::Struct(b, _)) => a == b,
            _ => false,
        };
        let args_fit = first.args().iter().zip(second.args()).all(|pair| match pair {
            (Arg::Type(a), Arg::Type(b)) => self.fits(*a, *b),
            (a, b) => a == b || *a == Arg::Unknown || *b == Arg::Unknown,
        });
        same_kind && args_fit && first.items().zip(second.items()).all(|(a, b)| self.fits(a, b))
    }

    /// The types of a pod's records or a struct's members.
    pub(super) fn entry_types(&mut self, ty: TyId) -> Result<Rc<[TyId]>> {
        if let Some(known) = self.templates.entries.get(&ty) {
            return Ok(Rc::clone(known));
        }
        let entries: Rc<[TyId]> = if let Ty::Pod(_) = self.types[ty] {
            self.types[ty].items().collect()
        } else {
            let (def, scope) = self.struct_scope(ty)?;
            self.code.structs[def]
                .members
                .iter()
                .map(|member| self.resolve(scope, member.ty))
                .collect::<Result<_>>()?
        };
        self.templates.entries.insert(ty, Rc::clone(&entries));
        Ok(entries)
    }

    /// The number of scalars in a type, as far as it is known. Refuses one past the limit.
    pub(super) fn checked_size(&mut self, ty: TyId) -> Result<u64> {
        let (size, limit) = (self.size(ty, &mut Vec::new())?, self.budget.limits.size());
        if size > limit {
            return Err(self
                .past_limit(format_args!("this holds {size} values, which is more than {limit}")));
        }
        Ok(size)
    }

    /// A struct inside itself counts as 1, since only its functions know where recursion ends.
    fn size(&mut self, ty: TyId, enclosing: &mut Vec<StructId>) -> Result<u64> {
        if let Some(&known) = self.templates.sizes.get(&ty) {
            return Ok(known);
        }
        let outer = enclosing.len();
        let size = match self.types[ty] {
            Ty::Array(Arg::Int(len @ 0..), element) => {
                self.size(element, enclosing)?.max(1).saturating_mul(len as u64)
            }
            Ty::Array(Arg::Int(_) | Arg::Felt(_), _) => {
                return self.length(ty).map(|len| len as u64);
            }
            Ty::Struct(def, _) if enclosing.contains(&def) => return Ok(1),
            Ty::Pod(_) | Ty::Struct(..) => {
                if let Ty::Struct(def, _) = self.types[ty] {
                    enclosing.push(def);
                }
                // A member whose type is invalid matters only if something uses it.
                let entries = self.entry_types(ty).unwrap_or_default();
                let mut total = 0u64;
                for &entry in entries.iter() {
                    total =
                        total.saturating_add(match self.nest(|this| this.size(entry, enclosing)) {
                            Err(error) if error.kind() != Kind::Limit => 1,
                            size => size?,
                        });
                }
                total
            }
            _ => 1,
        };
        enclosing.truncate(outer);
        self.templates.sizes.insert(ty, size);
        Ok(size)
    }
}
