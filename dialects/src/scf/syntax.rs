use llzk_ir::syntax::{Argument, Directive, Draft, Parsed, Reader, ValueName, Writer};
use llzk_ir::{Ir, OpId, OpView, Type, Value};

use super::{For, While};
use crate::directives;

/// `-> (types)`, if there are results.
pub const RESULTS: Directive =
    Directive { name: "results", covers: &[], read: read_results, write: write_results };

/// The same, but a single type is printed without parentheses.
pub const BARE_RESULTS: Directive = Directive {
    write: |w, ir, op| {
        if !ir.results(op).is_empty() {
            w.text(" -> ");
            w.result_types(ir, ir.results(op));
        }
    },
    ..RESULTS
};

/// `%i = %lower to %upper step %step iter_args(%carried = %init, ...) -> (types) : type`.
pub const RANGE: Directive = Directive {
    name: "range",
    covers: &[],
    read: |r, draft| {
        let counter = r.value_name()?;
        for (group, keyword) in ["=", "to", "step"].into_iter().enumerate() {
            r.expect(keyword)?;
            r.operand(draft, group, None)?;
        }
        let at = r.here();
        let carried = if r.eat("iter_args") { read_carried(r, draft, 3)? } else { Vec::new() };
        read_results(r, draft)?;
        draft.set_types(3, &draft.results.clone(), at)?;
        let ty = directives::type_after(r, ":", Type::INDEX)?;
        draft.operands[..3].iter_mut().for_each(|bound| bound.ty = Some(ty));
        // The step has the counter's type, and each initial value that of its argument.
        declare(draft, [counter].into_iter().chain(carried), 2);
        Ok(())
    },
    write: |w, ir, op| {
        let op = For::assume(op);
        let arguments = ir.arguments(ir.blocks(op.body(ir))[0]);
        w.text(" ");
        w.argument(arguments[0]);
        for (keyword, &bound) in [" = ", " to ", " step "].into_iter().zip(ir.operands(op.id())) {
            w.text(keyword);
            w.value(bound);
        }
        write_carried(w, " iter_args(", &arguments[1..], op.inits(ir));
        write_results(w, ir, op.id());
        if ir.type_of(arguments[0]) != Type::INDEX {
            w.text("  : ");
            w.ty(ir.type_of(arguments[0]));
        }
    },
};

/// `(%carried = %init, ...) : (types) -> (types)`.
pub const CARRIED: Directive = Directive {
    name: "carried",
    covers: &[],
    read: |r, draft| {
        let carried = if r.at("(") { read_carried(r, draft, 0)? } else { Vec::new() };
        r.expect(":")?;
        r.functional_type(draft, 0)?;
        declare(draft, carried.into_iter(), 0);
        Ok(())
    },
    write: |w, ir, op| {
        let op = While::assume(op);
        write_carried(w, " (", ir.arguments(ir.blocks(op.before(ir))[0]), op.inits(ir));
        w.text(" : ");
        w.functional_type(ir, op.inits(ir), op.results(ir));
    },
};

fn read_results(r: &mut dyn Reader, draft: &mut Draft) -> Parsed {
    if r.eat("->") {
        draft.results = r.result_types()?.into();
    }
    Ok(())
}

fn write_results(w: &mut dyn Writer, ir: &Ir, op: OpId) {
    if !ir.results(op).is_empty() {
        w.text(" -> (");
        w.types(ir, ir.results(op));
        w.text(")");
    }
}

fn read_carried(r: &mut dyn Reader, draft: &mut Draft, group: usize) -> Parsed<Vec<ValueName>> {
    r.list(["(", ")"], |r| {
        let name = r.value_name()?;
        r.expect("=")?;
        r.operand(draft, group, None).map(|()| name)
    })
}

fn write_carried(w: &mut dyn Writer, open: &str, arguments: &[Value], inits: &[Value]) {
    if !inits.is_empty() {
        w.text(open);
        w.list(arguments.iter().zip(inits), |w, (&argument, &init)| {
            w.argument(argument);
            w.text(" = ");
            w.value(init);
        });
        w.text(")");
    }
}

/// Declares the arguments of the next region, with the types of the operands from `first` on.
fn declare(draft: &mut Draft, names: impl Iterator<Item = ValueName>, first: usize) {
    let types = draft.operands[first..].iter().filter_map(|operand| operand.ty);
    draft.arguments = names.zip(types).map(|(name, ty)| Argument { name, ty }).collect();
}
