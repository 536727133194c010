//! Type unification: whether two types can be the same once templates are instantiated.
//!
//! A type variable unifies with any type, and a symbol with any size or template argument. An affine
//! map unifies with a known number, and the size `?` with any size. Each occurrence is judged alone:
//! [`Unifier::has_conflict`] tells whether one name had to stand for two things.

use llzk_ir::{Attr, AttrKind, Ir, Name, Type, TypeKind};
use rustc_hash::FxHashMap;

use crate::type_rules::parameters;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Left,
    Right,
}

/// What a type variable or a symbol on one side has met on the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Type(Type),
    /// A number, an affine map or the path of a global.
    Value(Attr),
    /// Another type variable or symbol.
    Name(Name),
    /// More than one thing.
    Conflict,
}

pub fn types_unify(ir: &Ir, left: Type, right: Type) -> bool {
    left == right || Unifier::new(ir).types(left, right)
}

pub struct Unifier<'a> {
    ir: &'a Ir,
    prefix: &'a [Name],
    bindings: Option<FxHashMap<(Side, Name), Binding>>,
}

impl<'a> Unifier<'a> {
    pub fn new(ir: &'a Ir) -> Self {
        Self { ir, prefix: &[], bindings: None }
    }

    /// For types on the right that are written under another root, which `prefix` leads to.
    #[must_use]
    pub fn with_prefix(self, prefix: &'a [Name]) -> Self {
        Self { prefix, ..self }
    }

    /// Keeps the bindings, for [`Self::binding`] and [`Self::has_conflict`].
    #[must_use]
    pub fn recording(self) -> Self {
        Self { bindings: Some(FxHashMap::default()), ..self }
    }

    pub fn binding(&self, side: Side, name: Name) -> Option<Binding> {
        self.bindings.as_ref()?.get(&(side, name)).copied()
    }

    pub fn has_conflict(&self) -> bool {
        self.bindings.iter().flatten().any(|(_, &binding)| binding == Binding::Conflict)
    }

    pub fn types(&mut self, left: Type, right: Type) -> bool {
        use TypeKind::{Array, Function, Pod, Struct, Var};
        let ir = self.ir;
        match (&ir[left], &ir[right]) {
            _ if left == right => true,
            (&Var(name), _) => self.bind(Side::Left, name, self.type_binding(right)),
            (_, &Var(name)) => self.bind(Side::Right, name, self.type_binding(left)),
            (Array { dims: a, element: x }, Array { dims: b, element: y }) => {
                let is_open = |a, b| a == Attr::WILDCARD || b == Attr::WILDCARD;
                self.types(*x, *y) && pairwise(a, b, |&a, &b| self.parameter(a, b) || is_open(a, b))
            }
            (&Struct { name: a, .. }, &Struct { name: b, .. }) => {
                ir[a].strip_prefix(self.prefix) == Some(&ir[b])
                    && self.parameters(parameters(ir, left), parameters(ir, right))
            }
            (Pod { records: a }, Pod { records: b }) => {
                pairwise(a, b, |a, b| a.name == b.name && self.types(a.ty, b.ty))
            }
            (Function { inputs: a, results: x }, Function { inputs: b, results: y }) => {
                self.type_lists(a, b) && self.type_lists(x, y)
            }
            _ => false,
        }
    }

    pub fn type_lists(&mut self, left: &[Type], right: &[Type]) -> bool {
        pairwise(left, right, |&left, &right| self.types(left, right))
    }

    /// Unifies template arguments or sizes. Here `?` is no wildcard.
    pub fn parameters(&mut self, left: &[Attr], right: &[Attr]) -> bool {
        pairwise(left, right, |&left, &right| self.parameter(left, right))
    }

    /// Whether an explicit template argument agrees with what its parameter was bound to.
    pub fn agrees(&self, argument: Attr, binding: Binding) -> bool {
        match (binding, &self.ir[argument]) {
            (Binding::Name(_), _) | (_, AttrKind::Symbol(_)) => true,
            (Binding::Type(bound), &AttrKind::Type(ty)) => types_unify(self.ir, ty, bound),
            (Binding::Value(bound), _) => Self::new(self.ir).parameter(argument, bound),
            _ => false,
        }
    }

    fn parameter(&mut self, left: Attr, right: Attr) -> bool {
        use AttrKind::{AffineMap, Integer, Symbol, Type};
        let ir = self.ir;
        match (&ir[left], &ir[right]) {
            _ if left == right => true,
            (Symbol(_), _) | (_, Symbol(_)) => {
                let [a, b] = [left, right].map(|attr| self.attr_binding(attr));
                for (side, own, other) in [(Side::Left, a, b), (Side::Right, b, a)] {
                    if let Binding::Name(name) = own {
                        self.bind(side, name, other);
                    }
                }
                true
            }
            (AffineMap(_), Integer { .. }) => right != Attr::WILDCARD,
            (Integer { .. }, AffineMap(_)) => left != Attr::WILDCARD,
            (&Type(left), &Type(right)) => self.types(left, right),
            _ => false,
        }
    }

    fn type_binding(&self, ty: Type) -> Binding {
        if let TypeKind::Var(name) = self.ir[ty] { Binding::Name(name) } else { Binding::Type(ty) }
    }

    fn attr_binding(&self, attr: Attr) -> Binding {
        match self.ir[attr] {
            AttrKind::Type(ty) => self.type_binding(ty),
            AttrKind::Symbol(path) if self.ir[path].len() == 1 => Binding::Name(self.ir.leaf(path)),
            _ => Binding::Value(attr),
        }
    }

    /// Always succeeds.
    fn bind(&mut self, side: Side, name: Name, binding: Binding) -> bool {
        let known = self.bindings.as_mut().map(|all| all.entry((side, name)).or_insert(binding));
        if let Some(known) = known.filter(|known| **known != binding) {
            *known = Binding::Conflict;
        }
        true
    }
}

fn pairwise<T>(left: &[T], right: &[T], mut test: impl FnMut(&T, &T) -> bool) -> bool {
    left.len() == right.len() && left.iter().zip(right).all(|(left, right)| test(left, right))
}
