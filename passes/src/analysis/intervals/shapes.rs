//! Types, with as much as is known of the template arguments in them.

use cranelift_entity::entity_impl;
use llzk_dialects::global::GlobalDef;
use llzk_dialects::poly::Template;
use llzk_dialects::scalar::{Sort, width_of};
use llzk_dialects::structs::StructDef;
use llzk_ir::field::{Felt, Field};
use llzk_ir::{Attr, AttrKind, Interner, Ir, Name, OpId, OpView, Symbols, Type, TypeKind};
use rustc_hash::FxHashMap;

use crate::analysis::references::Selector;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ShapeId(u32);
entity_impl!(ShapeId, "shape");

impl ShapeId {
    pub const OPAQUE: Self = Self(0);
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Shape {
    /// A string, or a type variable that is not bound.
    Opaque,
    Scalar(Sort),
    /// One dimension.
    Array {
        length: Option<u64>,
        element: ShapeId,
    },
    Pod(Box<[(Selector, ShapeId)]>),
    Struct {
        def: StructDef,
        scope: ScopeId,
    },
}

/// What a template's parameter or expression stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Binding {
    Integer(i64),
    Felt(Felt),
    Type(ShapeId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ScopeId(u32);
entity_impl!(ScopeId, "scope");

#[derive(PartialEq, Eq, Hash)]
struct Scope {
    /// A template, or else a root module.
    home: OpId,
    arguments: Vec<(Name, Binding)>,
}

pub struct Shapes<'a> {
    ir: &'a Ir,
    symbols: &'a Symbols,
    field: Field,
    shapes: Interner<ShapeId, Shape>,
    scopes: Interner<ScopeId, Scope>,
    bindings: FxHashMap<(ScopeId, Name), Binding>,
    resolved: FxHashMap<(ScopeId, Type), ShapeId>,
}

impl<'a> Shapes<'a> {
    pub fn new(ir: &'a Ir, symbols: &'a Symbols, field: Field) -> Self {
        let (mut shapes, scopes, bindings, resolved): (Interner<_, _>, _, _, _) =
            Default::default();
        shapes.intern(Shape::Opaque);
        Self { ir, symbols, field, shapes, scopes, bindings, resolved }
    }

    /// The scope of `op` when nothing is known of its template's arguments.
    pub fn generic_scope(&mut self, op: OpId) -> ScopeId {
        self.scope_with(op, Vec::new())
    }

    /// The scope of `op` with template arguments that are written in `outer`.
    pub fn scope(&mut self, op: OpId, arguments: &[Attr], outer: ScopeId) -> ScopeId {
        let ir = self.ir;
        let params = Template::enclosing(ir, op).into_iter().flat_map(|it| it.params(ir));
        let known = params.zip(arguments).filter_map(|(param, &argument)| {
            Some((param.name(ir), self.argument(argument, outer)?))
        });
        let known = known.collect();
        self.scope_with(op, known)
    }

    fn scope_with(&mut self, op: OpId, arguments: Vec<(Name, Binding)>) -> ScopeId {
        let template = Template::enclosing(self.ir, op).map(OpView::id);
        let home = template.or(self.ir.root_of(op)).unwrap_or(op);
        let scope = self.scopes.intern(Scope { home, arguments });
        self.bindings
            .extend(self.scopes[scope].arguments.iter().map(|&(name, it)| ((scope, name), it)));
        scope
    }

    pub fn template(&self, scope: ScopeId) -> Option<Template> {
        self.ir.cast(self.scopes[scope].home)
    }

    pub fn bind(&mut self, scope: ScopeId, name: Name, binding: Binding) {
        self.bindings.insert((scope, name), binding);
    }

    /// A number as a scalar of some sort.
    pub fn constant(&self, scope: ScopeId, name: Name, sort: Sort) -> Option<Felt> {
        match (*self.bindings.get(&(scope, name))?, sort) {
            (Binding::Integer(value), Sort::Felt) => Some(self.field.small_element(value)),
            (Binding::Felt(value), Sort::Felt) => Some(value),
            // Which integer a negative or a large element stands for is the back end's to say.
            (number, Sort::Int(width)) => {
                natural(number).filter(|&it| width.truncate(it) == it).map(Felt::from)
            }
            (Binding::Type(_), _) => None,
        }
    }

    fn argument(&mut self, attr: Attr, scope: ScopeId) -> Option<Binding> {
        let ir = self.ir;
        match &ir[attr] {
            _ if attr == Attr::WILDCARD => None,
            AttrKind::Integer { .. } => ir.integer(attr).map(Binding::Integer),
            AttrKind::Felt { value, .. } => Some(Binding::Felt(self.field.element(value))),
            AttrKind::Type(ty) => Some(Binding::Type(self.of(*ty, scope))),
            AttrKind::Symbol(path) => {
                let home = self.scopes[scope].home;
                if let (&[name], true) = (&ir[*path], ir.is::<Template>(home))
                    && self.symbols.child(home, name).is_some()
                {
                    return self.bindings.get(&(scope, name)).copied();
                }
                let global = ir.cast::<GlobalDef>(self.symbols.resolve(ir, home, *path)?)?;
                let is_number = |&it: &Attr| crate::support::fold::number(ir, it).is_some();
                self.argument(global.initial_value(ir).filter(is_number)?, scope)
            }
            _ => None,
        }
    }

    pub fn of(&mut self, ty: Type, scope: ScopeId) -> ShapeId {
        if let Some(&shape) = self.resolved.get(&(scope, ty)) {
            return shape;
        }
        let shape = self.resolve(ty, scope).unwrap_or(ShapeId::OPAQUE);
        self.resolved.insert((scope, ty), shape);
        shape
    }

    fn resolve(&mut self, ty: Type, scope: ScopeId) -> Option<ShapeId> {
        let ir = self.ir;
        let shape = match &ir[ty] {
            TypeKind::Felt { .. } => Shape::Scalar(Sort::Felt),
            TypeKind::Array { dims, element } => {
                let mut element = self.of(*element, scope);
                for &dim in dims.iter().rev() {
                    let length = self.argument(dim, scope).and_then(natural);
                    element = self.shapes.intern(Shape::Array { length, element });
                }
                return Some(element);
            }
            TypeKind::Pod { records } => Shape::Pod(
                records
                    .iter()
                    .map(|it| (Selector::Record(it.name), self.of(it.ty, scope)))
                    .collect(),
            ),
            TypeKind::Struct { name, params } => {
                let def = self.symbols.resolve(ir, self.scopes[scope].home, *name)?;
                let scope = self.scope(def, params.as_deref().unwrap_or_default(), scope);
                Shape::Struct { def: ir.cast(def)?, scope }
            }
            TypeKind::Var(name) => {
                let &Binding::Type(shape) = self.bindings.get(&(scope, *name))? else {
                    return None;
                };
                return Some(shape);
            }
            _ => Shape::Scalar(Sort::Int(width_of(ir, ty)?)),
        };
        Some(self.shapes.intern(shape))
    }

    /// The elements of an array or the records of a pod, unless there are more than `most`.
    pub fn parts(&self, shape: ShapeId, most: u64) -> Option<Vec<(Selector, ShapeId)>> {
        match self[shape] {
            Shape::Array { length: Some(length), element } if length <= most => {
                Some((0..length).map(|index| (Selector::Index(index), element)).collect())
            }
            Shape::Pod(ref records) => Some(records.to_vec()),
            _ => None,
        }
    }

    pub fn element(&self, array: ShapeId) -> ShapeId {
        if let Shape::Array { element, .. } = self[array] { element } else { ShapeId::OPAQUE }
    }
}

fn natural(binding: Binding) -> Option<u64> {
    match binding {
        Binding::Integer(value) => value.try_into().ok(),
        Binding::Felt(value) => value.to_u64().filter(|&it| i64::try_from(it).is_ok()),
        Binding::Type(_) => None,
    }
}

impl std::ops::Index<ShapeId> for Shapes<'_> {
    type Output = Shape;

    fn index(&self, shape: ShapeId) -> &Shape {
        &self.shapes[shape]
    }
}
