//! MLIR's `func` dialect, for the functions of Picus, SMT-LIB and Lean.

use llzk_ir::{Attr, Ir, Name, OpView, Path, Scope, Symbols, Type, Verdict, op};

use crate::builtin::Module;
use crate::checks;
use crate::function::{self, syntax};
use crate::type_rules::ANY;

op! {
    /// A module of Picus, or a function of SMT-LIB or Lean. Without a body it is only declared.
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

    /// Gives the results. Directly inside a `func.func` it is written `return`.
    Return = "func.return" {
        operands: [values: [ANY]],
        traits: [Pure, Terminator],
        parents: [Func],
        syntax: " attr-dict(? $values : type($values)?)",
        verify: returned,
    }

    /// Calls a function of the same module. Directly inside a `func.func` it is written `call`.
    Call = "func.call" {
        operands: [args: [ANY]],
        properties: [callee "callee": Path],
        results: [results: [ANY]],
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
    function::verify::signature_of(scope, op.ty(ir), op.arg_attrs(ir), op.res_attrs(ir), ANY)?;
    checks::arguments_are(scope, op.body(ir), ir.signature(op.ty(ir)).0.iter().copied())?;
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
