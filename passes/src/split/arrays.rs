//! `llzk-array-to-scalar`: each array of a known size becomes its elements.
//!
//! Members and signatures are split wherever all their users can follow. Inside a function an array
//! dissolves if all its indices are constant; any other is rebuilt from the elements, and stays.

use std::rc::Rc;

use llzk_dialects::array;
use llzk_dialects::type_rules::parameters;
use llzk_ir::{Diagnostic, Ir, OpId, Type, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::survey::{Declarations, Layouts, Survey, carry_out, types_in};
use super::{Layout, Leaf};
use crate::cleanup;
use crate::support::fold::{self, Folder};
use crate::support::objects::written_by;
use crate::{Context, Outcome, pass};

/// How many elements the ops on whole arrays of one type may handle together, besides a few for
/// each op in the module.
const MOST_WORK: usize = 1 << 20;

pass! {
    /// Replaces arrays of known sizes by their elements.
    ///
    /// A member `@a` becomes `@a_0`, `@a_1` and so on in row-major order, skipping any name that is
    /// taken, and the struct's next array counts on from there. An argument named `a` becomes `a[0][0]`, `a[0][1]` and so on. Inside a function, an
    /// array with an index that is no constant stays an array. Arrays inside pods stay too, so run
    /// `llzk-pod-to-scalar` first.
    ///
    /// All arrays of one type stay, with a warning, if the ops that make, copy and pass them handle
    /// more elements than 2^20 plus 4 for each op in the module.
    ArrayToScalar = "llzk-array-to-scalar" {}
    run: |_, context| split(context, Declarations::Split)
}

pass! {
    /// Replaces the arrays inside functions by their elements, where all indices are constant.
    ///
    /// It is `llzk-array-to-scalar` with members and signatures left whole.
    Sroa = "sroa" {}
    local: |_, context| split(context, Declarations::Keep)
}

fn split(context: &mut Context<'_>, declarations: Declarations) -> Outcome {
    let (folder, symbols) = (Folder::new(context.ir, context.module), context.symbols());
    let (ir, root) = (&mut *context.ir, context.target);
    if !types_in(ir, root).into_iter().any(|ty| array::element_count(ir, ty).is_some()) {
        return Ok(());
    }
    cleanup::tidy(ir, root, &folder, &symbols);
    let layouts = affordable_layouts(ir, root, &mut context.warnings);
    let Survey { objects, mut plan, members, stuck, .. } =
        Survey::new(ir, &symbols, root, layouts, declarations);
    let stuck: FxHashSet<_> = stuck.into_iter().map(|value| objects.class(value)).collect();
    plan.values.retain(|&value| !stuck.contains(&objects.class(value)));
    carry_out(ir, &symbols, root, (plan, members), |_, _| String::new());
    let symbols = context.symbols();
    cleanup::tidy(context.ir, root, &folder, &symbols);
    Ok(())
}

/// An unrolled loop may copy a long array on each turn, which would be quadratic in elements.
fn affordable_layouts(ir: &Ir, root: OpId, warnings: &mut Vec<Diagnostic>) -> Layouts {
    // For each type, the first op that handles a whole array, and how often one does.
    let (mut handled, mut budget) = (FxHashMap::<Type, (OpId, usize)>::default(), MOST_WORK);
    ir.walk(root, &mut |op| {
        let is_indexed =
            ir.is::<array::Read>(op) || ir.is::<array::Extract>(op) || written_by(ir, op).is_some();
        let wholes = ir.operands(op).iter().skip(is_indexed.into()).chain(ir.results(op));
        let types = wholes.map(|&value| ir.type_of(value));
        for ty in types.filter(|&ty| matches!(ir[ty], TypeKind::Array { .. })) {
            handled.entry(ty).or_insert((op, 0)).1 += 1;
        }
        budget += 4;
    });
    let is_affordable = |&ty: &Type| {
        let Some(count) = array::element_count(ir, ty) else { return false };
        let (first, times) = handled.get(&ty).copied().unwrap_or((root, 1));
        let fits = count <= budget / times;
        if !fits {
            let (ty, total) = (ir.show(ty), count.saturating_mul(times));
            let message = format!("`{ty}` is not split, because that would copy {total} elements");
            warnings.push(Diagnostic::warning(ir.span(first), message));
        }
        fits
    };
    let types = types_in(ir, root).into_iter().filter(is_affordable);
    types.filter_map(|ty| Some((ty, Rc::new(layout(ir, ty)?)))).collect()
}

fn layout(ir: &Ir, ty: Type) -> Option<Layout> {
    let count = array::element_count(ir, ty).filter(|&count| count > 0)?;
    let element = Some(array::element_type(ir, ty)).filter(|&it| ir[it] != TypeKind::None)?;
    let sizes = parameters(ir, ty).iter().filter_map(|&dim| ir.integer(dim));
    let leaf = |position| {
        let indices = fold::coordinates(position, sizes.clone());
        Leaf::new(element, indices.iter().map(|index| format!("[{index}]")).collect())
    };
    Some(Layout { leaves: (0..count).map(leaf).collect(), ..Layout::default() })
}
