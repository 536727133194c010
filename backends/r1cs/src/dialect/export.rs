//! An `r1cs.circuit` as an `.r1cs` file.

use cranelift_entity::{EntityRef, SecondaryMap};
use llzk_dialects::r1cs::{self, Coefficient};
use llzk_ir::field::Field;
use llzk_ir::{Diagnostic, Ir, OpId, OpView, Value, ValueOrigin, match_op};
use llzk_rows::linear::{Coeff, Coeffs, Sum, Term, Var};
use rustc_hash::FxHashMap;

use crate::iden3::{R1csWriter, encode_row};
use crate::stamp::WireTerm;
use crate::{Counts, Wire};

struct Exporter<'a> {
    ir: &'a Ir,
    coeffs: Coeffs,
    /// Variables are wires here.
    wires: SecondaryMap<Value, Option<Var>>,
    uses: SecondaryMap<Value, u32>,
    /// The sums with several uses. Any other is taken apart by its one user.
    shared: FxHashMap<Value, Vec<Term>>,
    sum: Sum,
}

/// Wires are 1, the public signals that are defined, the public arguments, the other arguments, and
/// the other signals. Arguments get the labels after the largest defined one.
pub fn export(ir: &Ir, circuit: r1cs::Circuit, field: Field) -> Result<Vec<u8>, Diagnostic> {
    let block = ir.blocks(circuit.body(ir))[0];
    let defs: Vec<r1cs::Def> = ir.ops(block).filter_map(|op| ir.cast(op)).collect();
    if let Some(def) = defs.iter().find(|def| def.label(ir).0 == 0) {
        return Err(Diagnostic::error(
            ir.span(def.id()),
            "label 0 belongs to the constant wire of an `.r1cs` file",
        ));
    }
    let signals = |public| {
        defs.iter()
            .filter(move |def| def.public(ir).is_some() == public)
            .map(|def| (def.result(ir), def.label(ir).0.into()))
    };
    let public_inputs = circuit.public_inputs(ir);
    let inputs = |public| {
        ir.arguments(block)
            .iter()
            .zip(&public_inputs)
            .filter(move |input| *input.1 == public)
            .map(|input| *input.0)
    };
    let first_free = defs.iter().map(|def| u64::from(def.label(ir).0)).max().unwrap_or(0) + 1;
    let labelled_inputs = inputs(true).chain(inputs(false)).zip(first_free..);
    let wires: Vec<(Value, u64)> =
        signals(true).chain(labelled_inputs).chain(signals(false)).collect();

    let mut exporter = Exporter {
        ir,
        coeffs: Coeffs::new(field),
        wires: wires
            .iter()
            .zip(1..)
            .map(|(wire, number)| (wire.0, Some(Var::new(number))))
            .collect(),
        uses: SecondaryMap::new(),
        shared: FxHashMap::default(),
        sum: Sum::default(),
    };
    let rows = exporter.rows(ir.ops(block).collect())?;
    let counts = Counts {
        constraints: ir.ops(block).filter(|&op| ir.is::<r1cs::Constrain>(op)).count() as u32,
        wires: wires.len() as u32 + 1,
        public_outputs: signals(true).count() as u32,
        public_inputs: inputs(true).count() as u32,
        private_inputs: inputs(false).count() as u32,
    };
    let (mut file, labels): (_, Vec<u64>) =
        (Vec::new(), [0].into_iter().chain(wires.iter().map(|wire| wire.1)).collect());
    let label_count = first_free + public_inputs.len() as u64;
    R1csWriter::start(&mut file, &field, counts, label_count, rows.len() as u64)
        .and_then(|mut writer| {
            writer.write_rows(&rows).and_then(|()| writer.finish(labels.into_iter()))
        })
        .expect("writing to memory does not fail");
    Ok(file)
}

impl Exporter<'_> {
    fn rows(&mut self, ops: Vec<OpId>) -> Result<Vec<u8>, Diagnostic> {
        let (ir, mut bytes) = (self.ir, Vec::new());
        ops.iter().flat_map(|&op| ir.operands(op)).for_each(|&operand| self.uses[operand] += 1);
        for op in ops {
            if let Some(sum) =
                ir.cast::<r1cs::Add>(op).map(|add| add.result(ir)).filter(|&sum| self.uses[sum] > 1)
            {
                let terms = self.expand(sum, op)?.to_vec();
                self.shared.insert(sum, terms);
            } else if let Some(row) = ir.cast::<r1cs::Constrain>(op) {
                let mut sides: [Vec<WireTerm>; 3] = Default::default();
                for (side, value) in sides.iter_mut().zip([row.a(ir), row.b(ir), row.c(ir)]) {
                    let terms = self.expand(value, op)?.to_vec();
                    side.extend(
                        terms
                            .iter()
                            .map(|term| (Wire::new(term.var.index()), self.coeffs[term.coeff])),
                    );
                }
                encode_row(&self.coeffs.field, sides.each_ref().map(Vec::as_slice), &mut bytes);
            }
        }
        Ok(bytes)
    }

    fn scaled(&mut self, factor: Coefficient, scale: Coeff) -> Coeff {
        let factor =
            factor.value(self.ir).map(|value| self.coeffs.field.element(value)).unwrap_or_default();
        let factor = self.coeffs.intern(factor);
        self.coeffs.mul(factor, scale)
    }

    fn expand(&mut self, root: Value, user: OpId) -> Result<&[Term], Diagnostic> {
        let (ir, mut pending) = (self.ir, vec![(root, Coeff::ONE)]);
        let refuse = |op| {
            Diagnostic::error(
                ir.span(op),
                "only sums and multiples of this circuit's signals can be exported",
            )
        };
        while let Some((value, scale)) = pending.pop() {
            if let Some(terms) = self.shared.get(&value) {
                self.sum.add_scaled(&mut self.coeffs, terms, scale);
                continue;
            }
            let ValueOrigin::Result(op) = ir.origin(value) else { return Err(refuse(user)) };
            match_op!(ir, op, {
                r1cs::Add(add) => pending.extend([(add.lhs(ir), scale), (add.rhs(ir), scale)]),
                r1cs::Neg(neg) => pending.push((neg.input(ir), self.coeffs.neg(scale))),
                r1cs::MulConst(mul) => pending.push((mul.input(ir), self.scaled(mul.factor(ir), scale))),
                r1cs::Const(constant) => {
                    let coeff = self.scaled(constant.value(ir), scale);
                    self.sum.add(&mut self.coeffs, Term { var: Var::ONE, coeff });
                },
                r1cs::ToLinear(cast) => {
                    let var = self.wires[cast.input(ir)].ok_or_else(|| refuse(op))?;
                    self.sum.add(&mut self.coeffs, Term { var, coeff: scale });
                },
                _ => return Err(refuse(op)),
            });
        }
        Ok(self.sum.finish())
    }
}
