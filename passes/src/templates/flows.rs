//! Where an op moves values: the pairs of places whose types have to unify.

use llzk_dialects::verif::Contract;
use llzk_dialects::{arith, array, constrain, function, pod, poly, scf, structs};
use llzk_ir::{Ir, Name, OpId, OpView, RegionId, Type, TypeKind, Value, match_op};

use super::calls::{Site, signature_of};
use super::definitions::{Found, Index};
use super::types::add_prefix;

#[derive(Clone)]
pub enum Place {
    Value(Value),
    /// The element or sub-array that so many indices select.
    Part(Value, usize),
    /// The record at this position in a pod.
    Record(Value, usize),
    Member(Found),
    /// An entry in the inputs and then the results of a function's signature.
    Signature(Found, usize),
}

impl Place {
    /// The type as the op that the place came from would write it.
    pub fn ty(&self, ir: &mut Ir) -> Option<Type> {
        let (found, ty) = match self {
            &Self::Value(value) => return Some(ir.type_of(value)),
            &Self::Part(array, depth) => return array::selected_type(ir, ir.type_of(array), depth),
            &Self::Record(pod, at) => return Some(records(ir, pod).get(at)?.ty),
            Self::Member(found) => (found, ir.cast::<structs::Member>(found.symbol)?.ty(ir)),
            Self::Signature(found, at) => {
                let (inputs, results) = ir.signature(signature_of(ir, found.symbol)?);
                (found, *inputs.iter().chain(results).nth(*at)?)
            }
        };
        Some(add_prefix(ir, ty, &found.prefix))
    }
}

fn records(ir: &Ir, pod: Value) -> &[llzk_ir::Record] {
    if let TypeKind::Pod { records } = &ir[ir.type_of(pod)] { records } else { &[] }
}

/// From the first place to the second.
pub type Flow = [Place; 2];

/// `None` if nothing is known of what the op does with its operands and results.
pub fn flows(ir: &Ir, index: &Index, op: OpId) -> Option<Vec<Flow>> {
    use Place::{Member, Part, Signature, Value as At};
    let record = |pod, name: Name| {
        Some(Place::Record(pod, records(ir, pod).iter().position(|it| it.name == name)?))
    };
    let member = |component, path| {
        let found = index.find_struct(ir, op, ir.type_of(component))?;
        Some(Member(Found { symbol: index.child(found.symbol, ir.leaf(path))?, ..found }))
    };
    let (operands, results) = (ir.operands(op), ir.results(op));
    let arguments = |region: RegionId| ir.entry(region).map_or(&[][..], |it| ir.arguments(it));
    let both = |a, b| [a, b].into_iter().flatten().collect();
    if let Some(site) = Site::new(ir, op) {
        let (callee, args) = (index.find(ir, op, site.callee(ir))?, site.args(ir));
        let slot = |at| Signature(callee.clone(), at);
        let passed = args.iter().enumerate().map(|(at, &arg)| [At(arg), slot(at)]);
        let received = (args.len()..).zip(results).map(|(at, &result)| [slot(at), At(result)]);
        return Some(passed.chain(received).collect());
    }
    Some(if ir.is::<array::Read>(op) || ir.is::<array::Extract>(op) {
        vec![[Part(operands[0], operands.len() - 1), At(results[0])]]
    } else if ir.is::<array::Write>(op) || ir.is::<array::Insert>(op) {
        vec![[At(*operands.last()?), Part(operands[0], operands.len() - 2)]]
    } else {
        match_op!(ir, op, {
            array::New(new) => {
                let rank = llzk_dialects::type_rules::parameters(ir, ir.type_of(results[0])).len();
                new.elements(ir).iter().map(|&it| [At(it), Part(results[0], rank)]).collect()
            },
            array::Len(_) => Vec::new(),
            pod::New(new) => {
                let values = new.records(ir).into_iter().zip(new.values(ir));
                let stores = values.map(|(name, &it)| Some([At(it), record(results[0], name)?]));
                stores.collect::<Option<_>>()?
            },
            pod::Read(it) => vec![[record(it.pod(ir), it.record(ir))?, At(it.result(ir))]],
            pod::Write(it) => vec![[At(it.value(ir)), record(it.pod(ir), it.record(ir))?]],
            structs::Read(it) => vec![[member(it.component(ir), it.member(ir))?, At(results[0])]],
            structs::Write(it) => vec![[At(it.value(ir)), member(it.component(ir), it.member(ir))?]],
            function::Return(_) => {
                let function = ir.cast::<function::FuncDef>(ir.parent(op)?)?;
                let found = Found { symbol: function.id(), prefix: Vec::new() };
                let slots = ir.signature(function.ty(ir)).0.len()..;
                slots.zip(operands).map(|(at, &it)| [At(it), Signature(found.clone(), at)]).collect()
            },
            poly::UnifiableCast(_) => pairs(operands, results),
            constrain::EmitEq(_) => pairs(&operands[..1], &operands[1..]),
            arith::Select(_) => both(pairs(&operands[1..], results), pairs(&operands[2..], results)),
            scf::If(_) => Vec::new(),
            scf::For(it) => {
                both(pairs(it.inits(ir), results), pairs(results, arguments(it.body(ir)).get(1..)?))
            },
            scf::While(it) => {
                both(pairs(operands, arguments(it.before(ir))), pairs(results, arguments(it.after(ir))))
            },
            scf::Condition(it) => pairs(it.values(ir), ir.results(ir.parent(op)?)),
            scf::Yield(_) => match ir.cast::<scf::While>(ir.parent(op)?) {
                Some(parent) => pairs(operands, arguments(parent.before(ir))),
                None => pairs(operands, ir.results(ir.parent(op)?)),
            },
            _ => return None,
        })
    })
}

/// What ties a contract's arguments to those of its target.
pub fn contract_flows(ir: &Ir, index: &Index, contract: Contract) -> Option<Vec<Flow>> {
    let mut target = index.find(ir, contract.id(), contract.target(ir))?;
    let mut args = ir.arguments(ir.entry(contract.body(ir))?);
    if let Some(definition) = ir.cast::<structs::StructDef>(target.symbol) {
        let maker = [function::COMPUTE, function::PRODUCT].map(|it| definition.function(ir, it));
        (target.symbol, args) = (maker[0].or(maker[1])?.id(), args.get(1..)?);
    }
    let args = args.iter().enumerate();
    Some(args.map(|(at, &arg)| [Place::Signature(target.clone(), at), Place::Value(arg)]).collect())
}

fn pairs(from: &[Value], to: &[Value]) -> Vec<Flow> {
    from.iter().zip(to).map(|(&from, &to)| [Place::Value(from), Place::Value(to)]).collect()
}
