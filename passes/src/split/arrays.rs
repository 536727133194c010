//! `llzk-array-to-scalar`: each array of a known size becomes its elements.
//!
//! Members and signatures are split wherever all their users can follow. Inside a function an array
//! dissolves if all its indices are constant; any other is rebuilt from the elements, and stays.

use std::rc::Rc;

use llzk_dialects::array;
use llzk_dialects::type_rules::parameters;
use llzk_ir::{Ir, Type, TypeKind};
use rustc_hash::FxHashSet;

use super::survey::{Layouts, Survey, carry_out, types_in};
use super::{Layout, Leaf};
use crate::cleanup;
use crate::support::fold::{self, Folder};
use crate::{Context, Outcome, pass};

/// Larger arrays stay whole.
const MOST_ELEMENTS: usize = 1 << 20;

pass! {
    /// Replaces arrays of known sizes, of up to 2^20 elements, by their elements.
    ///
    /// A member `@a` becomes `@a_0`, `@a_1` and so on in row-major order, and an argument named `a`
    /// becomes `a[0][0]`, `a[0][1]` and so on. Inside a function, an array with an index that is no
    /// constant stays an array. Arrays inside pods stay too, so run `llzk-pod-to-scalar` first.
    ArrayToScalar = "llzk-array-to-scalar" {}
    run: run
}

fn run(_: &ArrayToScalar, context: &mut Context<'_>) -> Outcome {
    let (folder, symbols) = (Folder::new(context.ir, context.module), context.symbols());
    let (ir, root) = (&mut *context.ir, context.target);
    let layouts =
        types_in(ir, root).into_iter().filter_map(|ty| Some((ty, Rc::new(layout(ir, ty)?))));
    let layouts: Layouts = layouts.collect();
    if layouts.is_empty() {
        return Ok(());
    }
    cleanup::tidy(ir, root, &folder, &symbols);
    let Survey { objects, mut plan, members, stuck, .. } = Survey::new(ir, &symbols, root, layouts);
    let stuck: FxHashSet<_> = stuck.into_iter().map(|value| objects.class(value)).collect();
    plan.values.retain(|&value| !stuck.contains(&objects.class(value)));
    carry_out(ir, &symbols, root, (plan, members), |_, _| String::new());
    let symbols = context.symbols();
    cleanup::tidy(context.ir, root, &folder, &symbols);
    Ok(())
}

fn layout(ir: &Ir, ty: Type) -> Option<Layout> {
    let count = array::element_count(ir, ty).filter(|count| (1..=MOST_ELEMENTS).contains(count))?;
    let element = Some(array::element_type(ir, ty)).filter(|&it| ir[it] != TypeKind::None)?;
    let sizes = parameters(ir, ty).iter().filter_map(|&dim| ir.integer(dim));
    let leaf = |position| {
        let indices = fold::coordinates(position, sizes.clone());
        Leaf::new(element, indices.iter().map(|index| format!("[{index}]")).collect())
    };
    Some(Layout { leaves: (0..count).map(leaf).collect(), ..Layout::default() })
}
