//! MLIR's `func` dialect, as far as [`pcl`](crate::pcl) uses it for the modules of Picus.

use llzk_ir::{Attr, Ir, Name, OpView, Path, Scope, Symbols, Type, Verdict, op};

use crate::builtin::Module;
use crate::checks;
use crate::function::{self, syntax};
use crate::type_rules::{PCL_FELT, PCL_VALUE};

op! {
    /// A module of Picus, from inputs to outputs. Without a body it is only declared.
    Func = "func.func" {
        properties: [
            name "sym_name": Name,
            ty "function_type": Type,
            arg_attrs "arg_attrs": Option<Attr>,
            res_attrs "res_attrs": Option<Attr>,
        ],
        regions: [body],
        traits: [Symbol, Isolated],
        parents: [Module],
        syntax: " custom(visibility) @$name custom(signature) attr-dict-with-keyword(? $body?)" using [syntax::VISIBILITY, syntax::SIGNATURE],
        verify: definition,
    }

    /// Names the outputs.
    Return = "func.return" {
        operands: [values: [PCL_VALUE]],
        traits: [Pure, Terminator],
        parents: [Func],
        syntax: " attr-dict(? $values : type($values)?)",
        verify: returned,
    }

    /// An instance of another function of the same module.
    Call = "func.call" {
        operands: [args: [PCL_FELT]],
        properties: [callee "callee": Path],
        results: [results: [PCL_VALUE]],
        parents: [Func],
        syntax: " $callee($args) attr-dict : functional-type($args, $results)",
        verify: call,
    }
}

impl Call {
    pub fn target(self, ir: &Ir, symbols: &Symbols) -> Option<Func> {
        let &[name] = &ir[self.callee(ir)] else { return None };
        ir.cast(symbols.child(ir.enclosing::<Module>(self.id())?.id(), name)?)
    }
}

fn definition(scope: &Scope<'_>, op: Func) -> Verdict {
    let ir = scope.ir;
    function::verify::signature_of(
        scope,
        op.ty(ir),
        op.arg_attrs(ir),
        op.res_attrs(ir),
        PCL_VALUE,
    )?;
    ir.entry(op.body(ir)).map_or(Ok(()), |body| checks::ends_with::<Return>(scope, body).map(drop))
}

fn returned(scope: &Scope<'_>, op: Return) -> Verdict {
    let (ir, function) = (scope.ir, checks::inside::<Func>(scope)?);
    let results = ir.signature(function.ty(ir)).1;
    checks::have_types(scope, "values", op.values(ir), results.iter().copied())
}

fn call(scope: &Scope<'_>, op: Call) -> Verdict {
    let ir = scope.ir;
    let callee = op.target(ir, scope.symbols);
    let callee = callee.ok_or_else(|| scope.error("must call a `func.func` of the same module"))?;
    let (inputs, results) = ir.signature(callee.ty(ir));
    checks::have_types(scope, "arguments", op.args(ir), inputs.iter().copied())?;
    checks::have_types(scope, "results", op.results(ir), results.iter().copied())
}
