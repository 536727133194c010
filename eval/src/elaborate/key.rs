//! What identifies an instance, and what its declaration alone tells.

use llzk_dialects::scalar::Sort;
use smallvec::SmallVec;

use crate::circuit::Input;
use crate::code::{FunctionId, Main, StructId};
use crate::env::{Env, ScopeId};
use crate::error::{Error, Kind, Result};
use crate::limits::Limits;
use crate::shape::{Entry, Run, Shape};
use crate::types::{Ty, TyId};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub def: StructId,
    pub scope: ScopeId,
    pub inputs: SmallVec<[TyId; 4]>,
}

pub fn enter_main(env: &mut Env, main: &Main) -> Result<(Key, Vec<Input>)> {
    env.span = main.span;
    let ty = {
        let outside = env.scope(None, Box::default());
        env.resolve(outside, main.ty)?
    };
    let (def, scope) = env.struct_scope(ty)?;
    let compute = &env.code.functions[functions_of(env, def)?.0];
    env.span = compute.span;
    let mut key = Key { def, scope, inputs: Default::default() };
    let mut inputs = Vec::new();
    for (&ty, input) in compute.params.iter().zip(&main.inputs) {
        let ty = env.resolve(scope, ty)?;
        env.checked_size(ty)?;
        let shape = input_shape(env, ty).ok_or_else(|| {
            env.refuse(format!(
                "main's input `{}` must be field elements, in a known number",
                input.name
            ))
        })?;
        key.inputs.push(ty);
        inputs.push(Input { name: input.name.clone(), public: input.public, shape });
    }
    Ok((key, inputs))
}

pub fn functions_of(env: &Env, def: StructId) -> Result<(FunctionId, FunctionId)> {
    let def = &env.code.structs[def];
    def.functions.ok_or_else(|| {
        env.refuse(format!("`@{}` needs a `@compute` and a `@constrain` function", def.name))
    })
}

/// `None` unless the type is field elements in a known number.
pub fn input_shape(env: &Env, ty: TyId) -> Option<Shape> {
    Some(match &env.types[ty] {
        Ty::Scalar(Sort::Felt) => Shape::Signal,
        Ty::Array(_, element) => Shape::Array(vec![Run {
            count: env.length(ty).ok()? as u32,
            shape: input_shape(env, *element)?,
        }]),
        Ty::Pod(records) => {
            let entry = |(name, ty): &(_, _)| {
                Some(Entry {
                    name: Clone::clone(name),
                    public: true,
                    shape: input_shape(env, *ty)?,
                })
            };
            Shape::Pod(records.iter().map(entry).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

#[cold]
pub fn components_too_deep(env: &Env) -> Error {
    env.error(Kind::Limit, format!("subcomponents nest more than {} deep", Limits::COMPONENT_DEPTH))
}

/// Raises the limits to suit the size that an instance declares.
pub fn make_room_for(env: &mut Env, key: &Key) -> Result<()> {
    let own_type = env.struct_type(key.def, key.scope);
    let mut declared = env.checked_size(own_type)?;
    for &ty in &key.inputs {
        declared += env.checked_size(ty)?;
    }
    env.budget.make_room_for(declared);
    Ok(())
}
