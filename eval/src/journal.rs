//! Writing to objects, such that the writes in an arm of a branch on a signal can be undone.

use std::cell::RefCell;
use std::rc::Rc;

use indexmap::IndexMap;
use llzk_dialects::scalar::ScalarOp;
use rustc_hash::FxBuildHasher;

use crate::builder::{Builder, Phase, Trace};
use crate::error::Result;
use crate::graph::NodeId;
use crate::types::TyId;
use crate::value::{
    Alternative, ArmId, Object, Owner, Path, Storage, Subscript, Value, new_object,
};

#[derive(Default)]
pub struct Journal {
    /// What objects held before the arms in progress first wrote them.
    saved: Vec<Saved>,
    arms_begun: u64,
}

struct Saved {
    object: Rc<Object>,
    content: Value,
    saved_in: ArmId,
}

/// What an arm has left in an object.
pub struct Written {
    pub object: Rc<Object>,
    pub content: Value,
}

/// What to go back to when an arm ends.
pub struct Outside {
    guard: NodeId,
    arm: ArmId,
    saved: usize,
}

impl Journal {
    /// Begins an arm that runs if `assumption` holds.
    pub fn begin_arm(&mut self, trace: &mut Trace, assumption: NodeId) -> Outside {
        let outside = Outside { guard: trace.guard, arm: trace.arm, saved: self.saved.len() };
        trace.guard = trace.graph.op(ScalarOp::AND, outside.guard, assumption);
        trace.assumptions.push(assumption);
        self.arms_begun += 1;
        trace.arm = ArmId(self.arms_begun);
        outside
    }

    /// Undoes the arm's writes, and gives them.
    pub fn end_arm(&mut self, trace: &mut Trace, outside: Outside) -> Vec<Written> {
        (trace.guard, trace.arm) = (outside.guard, outside.arm);
        trace.assumptions.pop();
        self.saved.drain(outside.saved..).filter_map(undo).collect()
    }

    /// With `replaces`, pods that were read from the overwritten place stop being its elements.
    pub fn store(
        &mut self,
        builder: &mut Builder,
        object: &Rc<Object>,
        path: &[Subscript],
        value: &Value,
        condition: NodeId,
        replaces: bool,
    ) -> Result<()> {
        match &mut *object.borrow_mut() {
            Storage::Own(owner) => {
                if owner.saved_in != builder.trace.arm && builder.trace.arm != ArmId::default() {
                    let saved_in = std::mem::replace(&mut owner.saved_in, builder.trace.arm);
                    self.saved.push(Saved {
                        object: Rc::clone(object),
                        content: owner.content.clone(),
                        saved_in,
                    });
                }
                if replaces && owner.elements.is_some() {
                    release_elements(builder, owner, path, condition)?;
                }
                return builder.update(&mut owner.content, path, value, condition);
            }
            Storage::Element { array, path: prefix } => {
                let path: Path = prefix.iter().chain(path).copied().collect();
                return self.store(builder, array, &path, value, condition, false);
            }
            Storage::Lost(hint) => return Err(builder.lost(*hint)),
            Storage::Either(_) => {}
        }
        builder.compact(object)?.iter().try_for_each(|Alternative { meant, object }| {
            let condition = builder.trace.graph.op(ScalarOp::AND, condition, *meant);
            self.store(builder, object, path, value, condition, replaces)
        })
    }

    /// Stores what witness code has made of an object, if `condition` holds.
    pub fn overwrite(
        &mut self,
        builder: &mut Builder,
        object: &Rc<Object>,
        content: &Value,
        condition: NodeId,
    ) -> Result<()> {
        self.store(builder, object, &[], content, condition, false)?;
        builder
            .alternatives(NodeId::ONE, object)
            .iter()
            .for_each(|it| lose_elements(builder, &it.object));
        Ok(())
    }
}

/// Gives each pod that was read from under `path` its own copy, when it is overwritten.
fn release_elements(
    builder: &mut Builder,
    owner: &mut Owner,
    path: &[Subscript],
    condition: NodeId,
) -> Result<()> {
    let Some(elements) = &mut owner.elements else { return Ok(()) };
    let is_exact = !elements.any_depend_on_signals
        && path.iter().all(|step| matches!(step, Subscript::At(_)))
        && elements.by_path.keys().next().is_none_or(|any| any.len() == path.len());
    let affected: Vec<_> = if is_exact {
        elements.by_path.remove_entry(path).into_iter().collect()
    } else {
        builder.charge(elements.by_path.len() as u64)?;
        elements.by_path.drain().collect()
    };
    let happens = builder.trace.graph.op(ScalarOp::AND, builder.trace.guard, condition);
    // A copy that two pods share must not hold the side conditions of either's index. So in
    // `@constrain` each copy is of one known element, and an index only chooses among copies.
    let is_by_element = builder.trace.phase == Phase::Constrain;
    let copies_may_coincide = elements.any_depend_on_signals && !is_by_element;
    let mut copies = IndexMap::<Path, Rc<Object>, FxBuildHasher>::default();
    for (own_path, weak) in affected {
        let Some(element) = weak.upgrade() else { continue };
        let released = builder.same_place(path, &own_path, happens);
        if builder.trace.graph.bare(released) == NodeId::ZERO {
            elements.by_path.insert(own_path, weak);
            continue;
        }
        let attached = Rc::new(RefCell::new(element.replace(Storage::Either(Vec::new()))));
        let stays = builder.trace.graph.not(released);
        let mut choices = vec![Alternative { meant: stays, object: Rc::clone(&attached) }];
        let sources = match is_by_element {
            true => common_elements(builder, &owner.content, &own_path, path)?,
            false => vec![own_path.clone()],
        };
        for source in sources {
            let mut is_first = builder.same_place(&source, &own_path, released);
            for (other_path, copy) in copies.iter().filter(|_| copies_may_coincide) {
                builder.charge(8)?;
                let is_same = builder.same_place(other_path, &source, is_first);
                let differs = builder.trace.graph.not(is_same);
                is_first = builder.trace.graph.op(ScalarOp::AND, is_first, differs);
                choices.push(Alternative { meant: is_same, object: Rc::clone(copy) });
            }
            let content = builder.load(&owner.content, &source)?;
            let copy = copies.entry(source).or_insert_with(|| new_object(content));
            choices.push(Alternative { meant: is_first, object: Rc::clone(copy) });
        }
        choices.retain(|choice| choice.meant != NodeId::ZERO);
        element.replace(Storage::Either(choices));
        elements.by_path.insert(own_path, Rc::downgrade(&attached));
    }
    Ok(())
}

/// The known paths in `array` that `read` may stand for and that may lie under `written`.
fn common_elements(
    builder: &mut Builder,
    array: &Value,
    read: &[Subscript],
    written: &[Subscript],
) -> Result<Vec<Path>> {
    let (mut ty, mut paths) = (builder.env.type_of(array), vec![Path::new()]);
    for (level, step) in read.iter().enumerate() {
        let positions = match (*step, written.get(level)) {
            (Subscript::At(at), _) | (_, Some(&Subscript::At(at))) => at..at.saturating_add(1),
            _ => 0..builder.env.length(ty)? as u64,
        };
        builder.charge((positions.end - positions.start).saturating_mul(8 * paths.len() as u64))?;
        let longer = |path: &Path, at| path.iter().copied().chain([Subscript::At(at)]).collect();
        paths = positions.flat_map(|at| paths.iter().map(move |it| longer(it, at))).collect();
        ty = builder.env.types[ty].items().next().unwrap_or(TyId::UNKNOWN);
    }
    Ok(paths)
}

/// Gives up on the pods read from an array that witness code may have overwritten.
fn lose_elements(builder: &mut Builder, object: &Object) {
    if let Storage::Own(owner) = &mut *object.borrow_mut() {
        let elements =
            owner.elements.take().into_iter().flat_map(|elements| elements.by_path.into_values());
        for element in elements.filter_map(|element| element.upgrade()) {
            element.replace(Storage::Lost(builder.env.span));
        }
    }
}

/// Restores an object, and gives what the arm left in it, unless nothing else names it.
fn undo(Saved { object, content, saved_in }: Saved) -> Option<Written> {
    let written = match &mut *object.borrow_mut() {
        Storage::Own(owner) => {
            owner.saved_in = saved_in;
            std::mem::replace(&mut owner.content, content)
        }
        _ => return None,
    };
    (Rc::strong_count(&object) > 1).then_some(Written { object, content: written })
}
