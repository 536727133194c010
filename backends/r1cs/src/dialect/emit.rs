//! A system as an `r1cs.circuit`.

use std::convert::Infallible;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use llzk_dialects::r1cs::{self, Coefficient, Label, Public};
use llzk_eval::Circuit;
use llzk_ir::field::{Felt, Field};
use llzk_ir::{AttrKind, BigInt, Builder, Property, Signedness, Type, TypeKind, Value};
use rustc_hash::FxHashMap;

use crate::Wire;
use crate::lower::System;
use crate::stamp::WireTerm;

struct Emitter<'a> {
    builder: Builder<'a>,
    field: Field,
    linear: Type,
    /// The entry for the constant wire is not used.
    signals: PrimaryMap<Wire, Value>,
    wires: SecondaryMap<Wire, PackedOption<Value>>,
    terms: FxHashMap<WireTerm, Value>,
    /// Whether a coefficient is too large to mean the same in other fields.
    depends_on_field: bool,
}

/// Builds the circuit op, whose export has the system's wires in the same order. Returns whether
/// any coefficient is particular to the system's field.
pub fn emit(builder: &mut Builder<'_>, circuit: &Circuit, system: &System) -> bool {
    let (ir, counts) = (&mut *builder.ir, system.counts);
    let (signal, linear) = (ir.ty(TypeKind::R1csSignal), ir.ty(TypeKind::R1csLinear));
    let inputs = circuit.inputs_in_wire_order();
    let public =
        inputs.iter().filter(|(input, _)| input.public).flat_map(|(_, scalars)| scalars.clone());
    let marks: Vec<_> = public
        .filter_map(|position| Some((ir.name(&position.to_string()), Public.write(ir)?)))
        .collect();
    let (name, marks) = (
        ir.name(&circuit.instances[circuit.main].name),
        (!marks.is_empty()).then(|| ir.dictionary(marks)),
    );
    let op = r1cs::Circuit::build(builder, name, marks);
    let block = builder.ir.add_block(
        op.body(builder.ir),
        &vec![signal; (counts.public_inputs + counts.private_inputs) as usize],
    );

    let mut builder = builder.at_end(block);
    let mut labels = (1..).map(Label);
    let mut define = |builder: &mut Builder<'_>, public| {
        let label = labels.next().unwrap_or(Label(0));
        r1cs::Def::build(builder, label, public, signal).result(builder.ir)
    };
    let mut signals: PrimaryMap<Wire, Value> = [Value::new(0)].into_iter().collect();
    (0..counts.public_outputs).for_each(|_| _ = signals.push(define(&mut builder, Some(Public))));
    inputs
        .into_iter()
        .flat_map(|(_, scalars)| scalars)
        .for_each(|position| _ = signals.push(builder.ir.arguments(block)[position]));
    (signals.len()..counts.wires as usize)
        .for_each(|_| _ = signals.push(define(&mut builder, None)));

    let (wires, terms) = Default::default();
    let mut emitter = Emitter {
        builder,
        field: system.field(),
        linear,
        signals,
        wires,
        terms,
        depends_on_field: false,
    };
    let Ok(()) = system.try_for_each_row(|row| {
        let [a, b, c] = row.map(|side| emitter.combination(side));
        r1cs::Constrain::build(&mut emitter.builder, a, b, c);
        Ok::<_, Infallible>(())
    });
    emitter.depends_on_field
}

impl Emitter<'_> {
    fn combination(&mut self, terms: &[WireTerm]) -> Value {
        let (&first, rest) =
            terms.split_first().unwrap_or((&(const { Wire::ONE }, Felt::ZERO), &[]));
        rest.iter().fold(self.term(first), |sum, &term| {
            let term = self.term(term);
            r1cs::Add::build(&mut self.builder, sum, term, self.linear).result(self.builder.ir)
        })
    }

    fn term(&mut self, term @ (wire, coeff): WireTerm) -> Value {
        if coeff == Felt::ONE && wire != Wire::ONE {
            return self.wire(wire);
        }
        if let Some(&known) = self.terms.get(&term) {
            return known;
        }
        let factor = self.coefficient(coeff);
        let value = match wire {
            Wire::ONE => {
                r1cs::Const::build(&mut self.builder, factor, self.linear).result(self.builder.ir)
            }
            _ => {
                let input = self.wire(wire);
                r1cs::MulConst::build(&mut self.builder, input, factor, self.linear)
                    .result(self.builder.ir)
            }
        };
        self.terms.insert(term, value);
        value
    }

    fn wire(&mut self, wire: Wire) -> Value {
        let value = self.wires[wire].expand().unwrap_or_else(|| {
            r1cs::ToLinear::build(&mut self.builder, self.signals[wire], self.linear)
                .result(self.builder.ir)
        });
        self.wires[wire] = value.into();
        value
    }

    /// The signed integer nearest to 0, in a type that holds it.
    fn coefficient(&mut self, coeff: Felt) -> Coefficient {
        let small = self.field.as_small(coeff, i64::MAX);
        self.depends_on_field |= small.is_none();
        let (value, width) =
            small.map_or_else(|| (BigInt::from(coeff), 257), |small| (small.into(), 64));
        let ty = self.builder.ir.integer_type(width, Signedness::Signless);
        Coefficient(self.builder.ir.attr(AttrKind::Integer { value, ty }))
    }
}
