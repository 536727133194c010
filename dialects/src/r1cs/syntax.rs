use llzk_ir::syntax::Directive;
use llzk_ir::{OpView, Property, Signedness};

use super::{Circuit, Coefficient, Def};
use crate::function::syntax::read_arguments;

/// `inputs (%signal: type {pub = #r1cs.pub}, ...)`, if there are any.
pub const INPUTS: Directive = Directive {
    name: "inputs",
    covers: &["arg_attrs"],
    read: |r, draft| {
        let inputs = if r.eat("inputs") { read_arguments(r, draft)? } else { Vec::new() };
        let ir = r.ir();
        let public = inputs.iter().enumerate().filter_map(|(position, input)| {
            let marker = ir.lookup(input.attributes?, "pub")?;
            Some((ir.name(&position.to_string()), marker))
        });
        let public: Vec<_> = public.collect();
        draft.properties[1] = (!public.is_empty()).then(|| ir.dictionary(public));
        Ok(())
    },
    write: |w, ir, op| {
        let circuit = Circuit::assume(op);
        let inputs = ir.arguments(ir.blocks(circuit.body(ir))[0]);
        if !inputs.is_empty() {
            let public = circuit.public_inputs(ir);
            w.text(" inputs (");
            w.list(inputs.iter().enumerate(), |w, (position, &input)| {
                w.argument(input);
                w.text(": ");
                w.ty(ir.type_of(input));
                if public[position] {
                    w.text(" {pub = #r1cs.pub}");
                }
            });
            w.text(")");
        }
    },
};

pub const LABEL: Directive = Directive {
    name: "label",
    covers: &["label"],
    read: |r, draft| {
        let ty = r.ir().integer_type(32, Signedness::Unsigned);
        r.attribute(Some(ty)).map(|label| draft.properties[0] = Some(label))
    },
    write: |w, ir, op| w.text(&format!(" {}", Def::assume(op).label(ir).0)),
};

pub const COEFFICIENT: Directive = Directive {
    name: "coefficient",
    covers: &["value", "constValue"],
    read: |r, draft| {
        let attr = r.attribute(None)?;
        let coefficient = Coefficient::read(r.ir(), Some(attr)).unwrap_or(Coefficient(attr));
        draft.properties[0] = coefficient.write(r.ir());
        Ok(())
    },
    write: |w, ir, op| {
        if let Some(Coefficient(integer)) = Coefficient::read(ir, ir.property(op, 0)) {
            w.text("  ");
            w.attribute(integer);
        }
    },
};
