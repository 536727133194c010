//! `pcl-trim-expression-size`.

use llzk_dialects::func::Func;
use llzk_dialects::pcl::{Assert, Role, Var};
use llzk_ir::{Builder, Ir, OpView, Trait, TypeKind, UniqueNames, Value};
use rustc_hash::FxHashMap;

use crate::pass;

pass! {
    /// Gives each large PCL expression a variable.
    ///
    /// Lisp repeats an expression at each use, so without this its size can grow exponentially.
    TrimExpressionSize = "pcl-trim-expression-size" {
        /// The most operators and leaves that an operand may have.
        max_size "max-size": u32 = 10,
    }
    local: |options, context| {
        let mut functions = Vec::new();
        context.ir.walk(context.target, &mut |op| functions.extend(context.ir.cast::<Func>(op)));
        functions.into_iter().for_each(|function| trim(context.ir, function, options.max_size));
        Ok(())
    }
}

fn trim(ir: &mut Ir, function: Func, max_size: u32) {
    let (ops, mut names) = (Vec::from_iter(ir.children(function.id())), UniqueNames::default());
    for variable in ops.iter().filter_map(|&op| ir.cast::<Var>(op)) {
        names.fresh(&ir[variable.name(ir)]);
    }
    let mut sizes = FxHashMap::<Value, u32>::default();
    let mut variables = FxHashMap::<Value, Value>::default();
    for op in ops {
        let mut total = 1u32;
        for position in 0..ir.operands(op).len() {
            let operand = ir.operands(op)[position];
            let mut size = sizes.get(&operand).copied().unwrap_or(1);
            if size > max_size.max(1) && ir[ir.type_of(operand)] == TypeKind::PclFelt {
                let number = variables.len();
                let variable = *variables.entry(operand).or_insert_with(|| {
                    let name = ir.name(&names.fresh(&format!("t{number}")));
                    let at = &mut Builder::before(ir, op);
                    let variable = Var::build(at, name, Role::Internal).result(at.ir);
                    Assert::equal(at, variable, operand);
                    variable
                });
                (ir.operands_mut(op)[position], size) = (variable, 1);
            }
            total = total.saturating_add(size);
        }
        if ir.def(op).has(Trait::Pure) {
            sizes.extend(ir.results(op).iter().map(|&result| (result, total)));
        }
    }
}
