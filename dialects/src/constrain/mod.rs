//! The `constrain` dialect: the statements that a proof establishes.

use llzk_ir::syntax::Directive;
use llzk_ir::{Scope, Verdict, op};

use crate::type_rules::{ARRAY, COMPARABLE};
use crate::{array, checks, directives};

op! {
    /// Constrains both sides to be equal, element by element for aggregates.
    ///
    /// ```mlir
    /// function.def @f(%a: !felt.type, %b: !felt.type) attributes {function.allow_constraint} {
    ///   constrain.eq %a, %b : !felt.type
    ///   function.return
    /// }
    /// ```
    EmitEq = "constrain.eq" {
        operands: [lhs: COMPARABLE, rhs: COMPARABLE],
        traits: [ConstraintGen, Commutative, ResolvesTypes],
        syntax: " $lhs, $rhs custom(types) attr-dict" using [SIDE_TYPES],
        verify: checks::operands_unify,
    }

    /// Constrains `rhs` to be one of the elements, or one of the sub-arrays, of `lhs`.
    EmitIn = "constrain.in" {
        operands: [lhs: ARRAY, rhs: COMPARABLE],
        traits: [ConstraintGen, ResolvesTypes],
        syntax: " $lhs, $rhs : type($lhs), type($rhs) attr-dict",
        verify: membership,
    }
}

/// `: lhs, rhs`, or one type for both.
const SIDE_TYPES: Directive = Directive {
    name: "types",
    covers: &[],
    read: |r, draft| {
        r.expect(":")?;
        let lhs = r.ty(None)?;
        draft.operands[0].ty = Some(lhs);
        draft.operands[1].ty = Some(directives::type_after(r, ",", lhs)?);
        Ok(())
    },
    write: directives::write_types,
};

fn membership(scope: &Scope<'_>, op: EmitIn) -> Verdict {
    let [set, member] = [op.lhs(scope.ir), op.rhs(scope.ir)].map(|side| scope.ir.type_of(side));
    checks::obeys(scope, "`lhs`", set, COMPARABLE)?;
    array::verify::is_part(scope, set, member)
}
