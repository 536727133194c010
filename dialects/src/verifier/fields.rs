//! The field that a `!felt.type` names must be built in or declared, and mean one prime.

use llzk_ir::field::Field;
use llzk_ir::{BigInt, Ir, Name, OpId, Type, TypeKind};
use rustc_hash::FxHashMap;

use crate::builtin::Module;
use crate::llzk;

/// The prime of each name in any `llzk.fields`, or `None` where declarations disagree.
pub struct Fields<'a>(FxHashMap<Name, Option<&'a BigInt>>);

impl<'a> Fields<'a> {
    pub fn declared(ir: &'a Ir, modules: &[OpId]) -> Self {
        let (mut primes, mut pending) = (FxHashMap::default(), modules.to_vec());
        while let Some(module) = pending.pop() {
            pending.extend(ir.children(module).filter(|&op| ir.is::<Module>(op)));
            for (name, prime) in llzk::declared_fields(ir, module) {
                let known = primes.entry(name).or_insert_with(|| {
                    let built_in =
                        Field::built_in(&ir[name]).map(|field| BigInt::from(field.prime()));
                    built_in.is_none_or(|built_in| built_in == *prime).then_some(prime)
                });
                *known = known.filter(|&known| known == prime);
            }
        }
        Self(primes)
    }

    pub fn flaw(&self, ir: &Ir, ty: Type) -> Option<String> {
        let TypeKind::Felt { field: Some(name) } = ir[ty] else { return None };
        let fault = match self.0.get(&name) {
            Some(Some(_)) => return None,
            Some(None) => "is given two different primes",
            None if Field::built_in_names().any(|built_in| built_in == &ir[name]) => return None,
            None => "is neither built in nor declared in `llzk.fields`",
        };
        Some(format!("the field of `{}` {fault}", ir.show(ty)))
    }
}
