//! The kinds and sizes of resolved types.

use std::rc::Rc;

use llzk_dialects::scalar::Sort;
use rustc_hash::FxHashMap;

use super::{Env, Nest};
use crate::budget::past_limit;
use crate::code::StructId;
use crate::error::{Kind, Result};
use crate::types::{Arg, Ty, TyId};
use crate::value::Value;

#[derive(Default)]
pub struct Layouts {
    entries: FxHashMap<TyId, Rc<[TyId]>>,
    sizes: FxHashMap<TyId, u64>,
}

impl Env<'_> {
    /// The type of a value that is not an object.
    pub fn type_of(&mut self, value: &Value) -> TyId {
        match (value, value.sort()) {
            (Value::Aggregate(aggregate), _) => aggregate.ty,
            (Value::Blank(ty, _) | Value::Kept(ty, _), _) => *ty,
            (_, Some(Sort::Felt)) => TyId::FELT,
            (_, Some(sort)) => self.types.intern(Ty::Scalar(sort)),
            (_, None) => TyId::UNKNOWN,
        }
    }

    #[inline]
    pub fn is_aggregate(&self, ty: TyId) -> bool {
        matches!(self.types[ty], Ty::Array(..) | Ty::Pod(_) | Ty::Struct(..))
    }

    pub fn length(&self, array: TyId) -> Result<usize> {
        match self.types[array] {
            Ty::Array(Arg::Int(len @ 0..), _) if len as u64 <= self.budget.limits.size() => {
                Ok(len as usize)
            }
            Ty::Array(Arg::Int(len), _) => {
                Err(self.refuse(format!("an array cannot have {len} elements")))
            }
            _ => Err(self.refuse("the size of this array is not known")),
        }
    }

    pub fn cells(&self, ty: TyId) -> Result<u32> {
        self.types.cells(ty).ok_or_else(|| {
            self.error(
                Kind::Unsized,
                "this depends on signals, and the size of a value is not known",
            )
        })
    }

    pub fn is_flag(&self, ty: TyId) -> bool {
        self.types[ty] == Ty::Scalar(Sort::BOOL)
    }

    /// Whether two resolved types agree wherever both are known.
    pub fn fits(&self, a: TyId, b: TyId) -> bool {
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
    pub fn entry_types(&mut self, ty: TyId) -> Result<Rc<[TyId]>> {
        if let Some(known) = self.layouts.entries.get(&ty) {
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
        self.layouts.entries.insert(ty, Rc::clone(&entries));
        Ok(entries)
    }

    /// The number of scalars in a type, as far as it is known. Refuses one past the limit.
    pub fn checked_size(&mut self, ty: TyId) -> Result<u64> {
        let (size, limit) = (self.size(ty, &mut Vec::new())?, self.budget.limits.size());
        if size > limit {
            return Err(past_limit(
                self.span,
                format_args!("this holds {size} values, which is more than {limit}"),
            ));
        }
        Ok(size)
    }

    /// A struct inside itself counts as 1, since only its functions know where recursion ends.
    fn size(&mut self, ty: TyId, enclosing: &mut Vec<StructId>) -> Result<u64> {
        if let Some(&known) = self.layouts.sizes.get(&ty) {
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
        self.layouts.sizes.insert(ty, size);
        Ok(size)
    }
}
