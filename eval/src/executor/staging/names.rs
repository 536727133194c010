//! Names for objects, as plain values that can go round a loop.
//!
//! Which names stand for one object can change on every turn. So a name is spelt as a flag for each
//! earlier name, which is set for the first that is the same object, and then as its content. Nearly
//! always the flags are known, and cost nothing.

use std::rc::Rc;

use llzk_dialects::scalar::{ScalarOp, Sort};

use super::loops::Need;
use crate::builder::Builder;
use crate::circuit::RequiredBy;
use crate::error::{Kind, Result};
use crate::graph::NodeId;
use crate::value::{Alternative, Object, Storage, Value, Values, new_object};

/// What stays the same about a name from turn to turn.
#[derive(Clone, Copy)]
pub struct Name {
    /// Whether it may be an object.
    pub is_object: bool,
    /// Whether the loop may write through it.
    pub is_shared: bool,
}

/// Each name's flags and content among the `spelt` values.
pub fn spellings<'a, T>(names: &[Name], mut spelt: &'a [T]) -> Vec<(&'a [T], &'a T)> {
    let mut objects = 0;
    let spelling = |name: &Name| {
        let (flags, rest) = spelt.split_at(if name.is_object { objects } else { 0 });
        (spelt, objects) = (&rest[1..], objects + usize::from(name.is_object));
        (flags, &rest[0])
    };
    names.iter().map(spelling).collect()
}

pub fn spell(
    builder: &mut Builder,
    names: &[Name],
    values: &[Value],
    need: Need,
) -> Result<Values> {
    let (mut spelt, mut objects) = (Values::new(), Vec::<(Name, Vec<Alternative>)>::new());
    for (&name, value) in names.iter().zip(values) {
        let mut is_first = NodeId::ONE;
        if name.is_object {
            let own = match value {
                Value::Object(object) => builder.alternatives(NodeId::ONE, object),
                _ => Vec::new(),
            };
            builder.charge(objects.len() as u64)?;
            for (other, theirs) in &objects {
                let is_same = builder.any_pair(&own, theirs, Rc::ptr_eq);
                let flag = builder.trace.graph.op(ScalarOp::AND, is_first, is_same);
                let differs = builder.trace.graph.not(is_same);
                is_first = builder.trace.graph.op(ScalarOp::AND, is_first, differs);
                spelt.push(builder.value(Sort::BOOL, flag));
                if name.is_shared || other.is_shared {
                    require_apart(builder, &own, theirs, need)?;
                }
            }
            objects.push((name, own));
        }
        spelt.push(if is_first == NodeId::ZERO {
            Value::EMPTY
        } else {
            builder.load(value, &[])?
        });
    }
    Ok(spelt)
}

/// A pod and its array are spelt apart, so a write to one would not reach the other.
fn require_apart(
    builder: &mut Builder,
    ours: &[Alternative],
    theirs: &[Alternative],
    need: Need,
) -> Result<()> {
    const WHY: &str = "a loop that depends on signals cannot keep a pod that it read from an array";
    let owner = |object: &Rc<Object>| match &*object.borrow() {
        Storage::Element { array, .. } => Rc::as_ptr(array),
        _ => Rc::as_ptr(object),
    };
    let overlap = builder.any_pair(ours, theirs, |a, b| !Rc::ptr_eq(a, b) && owner(a) == owner(b));
    if need == Need::May && overlap != NodeId::ZERO {
        return Err(builder.env.error(Kind::Unsized, WHY));
    }
    let apart = builder.trace.graph.not(overlap);
    builder.require(apart, RequiredBy::Operation, WHY)
}

/// Whether no earlier name is the same object. One that never is has no content, even where its
/// flags are not known.
pub fn is_first_name(builder: &mut Builder, flags: &[Value], content: &Value) -> Result<NodeId> {
    if content.is_empty() {
        return Ok(NodeId::ZERO);
    }
    flags.iter().try_fold(NodeId::ONE, |is_first, flag| {
        let flag = builder.stored_node(flag)?;
        let differs = builder.trace.graph.not(flag);
        Ok(builder.trace.graph.op(ScalarOp::AND, is_first, differs))
    })
}

/// The inverse of [`spell`]. The first names keep the values that they have in `values`.
pub fn unspell(
    builder: &mut Builder,
    names: &[Name],
    spelt: &[Value],
    mut values: Values,
) -> Result<Values> {
    for (name, (flags, content)) in names.iter().zip(spellings(names, spelt)).skip(values.len()) {
        if !name.is_object {
            values.push(content.clone());
            continue;
        }
        let earlier = names.iter().zip(&values).filter(|(name, _)| name.is_object);
        let mut choices = Vec::new();
        for (flag, (_, other)) in flags.iter().zip(earlier) {
            if let Value::Object(other) = other {
                choices.push(Alternative {
                    meant: builder.stored_node(flag)?,
                    object: Rc::clone(other),
                });
            }
        }
        choices.retain(|choice| choice.meant != NodeId::ZERO);
        let (is_first, ty) =
            (is_first_name(builder, flags, content)?, builder.env.type_of(content));
        if choices.is_empty() && !builder.env.is_aggregate(ty) {
            values.push(content.clone());
            continue;
        }
        if is_first != NodeId::ZERO {
            choices.push(Alternative { meant: is_first, object: new_object(content.clone()) });
        }
        values.push(builder.one_of(choices));
    }
    Ok(values)
}
