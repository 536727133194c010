//! Decoding the ops of one function into instructions.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use llzk_dialects::scalar::{IntOp, Operand, Operation, ScalarOp, Sort, width_of};
use llzk_dialects::{
    arith, array, boolean, cf, constrain, felt, function, global, llzk, map_operands, pod, poly,
    ram, scf, string, structs,
};
use llzk_ir::{
    AttrKind, BlockId, Ir, Name, OpId, OpView, RegionId, Sizes, Span, Trait, TypeKind, Value,
    match_op,
};

use super::decode::{Context, Decoder, Result};
use super::{
    Block, Call, Control, ControlKind, Edge, End, Function, Instantiation, Instr, Outputs, Reg,
    Region, Regs,
};
use crate::types::TyId;

/// The register of each value in its own function.
pub(super) type Registers = SecondaryMap<Value, PackedOption<Reg>>;

struct BodyDecoder<'a, 'ir> {
    ir: &'ir Ir,
    decoder: &'a mut Decoder<'ir>,
    context: Context,
    registers: &'a mut Registers,
    register_count: usize,
    /// The instructions of the block being decoded.
    instrs: Vec<(Instr, Span)>,
}

/// Decodes all of a function or a template's expression but its signature.
pub(super) fn decode_body(
    decoder: &mut Decoder<'_>,
    registers: &mut Registers,
    op: OpId,
    body: RegionId,
) -> Result<Function> {
    let (ir, context) = (decoder.ir, decoder.context_of(op));
    let template = context.template.map(|template| decoder.template_id(template));
    let mut this =
        BodyDecoder { ir, decoder, context, registers, register_count: 0, instrs: Vec::new() };
    let body = this.region(body)?;
    let path: Vec<_> =
        ir.qualified_name(op).into_iter().map(|name| format!("@{}", &ir[name])).collect();
    Ok(Function {
        name: path.join("::").into(),
        span: ir.span(op),
        template,
        registers: this.register_count as u32,
        body,
        ..Function::default()
    })
}

impl BodyDecoder<'_, '_> {
    fn fresh(&mut self) -> Reg {
        self.register_count += 1;
        Reg::new(self.register_count - 1)
    }

    fn reg(&mut self, value: Value) -> Reg {
        self.registers[value].expand().unwrap_or_else(|| {
            let reg = self.fresh();
            self.registers[value] = reg.into();
            reg
        })
    }

    fn regs(&mut self, values: &[Value]) -> Regs {
        values.iter().map(|&value| self.reg(value)).collect()
    }

    fn type_of(&mut self, value: Value) -> Result<TyId> {
        self.decoder.ty(self.context, self.ir.type_of(value))
    }

    fn outputs(&mut self, op: OpId) -> Result<Outputs> {
        self.ir
            .results(op)
            .iter()
            .map(|&result| Ok((self.reg(result), self.type_of(result)?)))
            .collect()
    }

    fn emit(&mut self, instr: Instr) {
        self.instrs.push((instr, self.decoder.span));
    }

    fn region(&mut self, region: RegionId) -> Result<Region> {
        let (outer, span) = (std::mem::take(&mut self.instrs), self.decoder.span);
        let blocks = self.ir.blocks(region).iter().map(|&block| self.block(block)).collect();
        (self.instrs, self.decoder.span) = (outer, span);
        blocks
    }

    fn block(&mut self, block: BlockId) -> Result<Block> {
        let ir = self.ir;
        let args = self.regs(ir.arguments(block));
        let mut end = End::Yield(Regs::new());
        for op in ir.ops(block) {
            self.decoder.span = ir.span(op);
            if ir.def(op).has(Trait::Terminator) {
                end = self.terminator(op);
            } else if let Some(instr) = self.instr(op)? {
                self.emit(instr);
            }
        }
        Ok(Block { args, instrs: std::mem::take(&mut self.instrs), end })
    }

    fn terminator(&mut self, op: OpId) -> End {
        let ir = self.ir;
        let mut edge = |successor: usize, args| {
            let target = ir.successors(op)[successor];
            let block = ir
                .blocks(ir.region_of(target))
                .iter()
                .take_while(|&&block| block != target)
                .count();
            Edge { block: block as u32, args: self.regs(args) }
        };
        match_op!(ir, op, {
            cf::Br(jump) => End::Jump(edge(0, jump.args(ir))),
            cf::CondBr(branch) => End::Branch {
                edges: Box::new([edge(0, branch.true_args(ir)), edge(1, branch.false_args(ir))]),
                condition: self.reg(branch.condition(ir)),
                span: ir.span(op),
            },
            _ => End::Yield(self.regs(ir.operands(op))),
        })
    }

    /// The last instruction for `op`; any that precede it are already emitted.
    fn instr(&mut self, op: OpId) -> Result<Option<Instr>> {
        let ir = self.ir;
        let dst = ir.results(op).first().map(|&result| self.reg(result)).unwrap_or(Reg::new(0));
        Ok(Some(match_op!(ir, op, {
            array::Read(read) => {
                let (array, indices) = (self.reg(read.array(ir)), self.regs(read.indices(ir)));
                match ir[ir.type_of(read.result(ir))] {
                    TypeKind::Pod { .. } | TypeKind::Var(_) => Instr::Borrow { dst, array, indices },
                    _ => Instr::Index { dst, array, indices },
                }
            },
            array::Write(write) => self.set_index(write.array(ir), write.indices(ir), write.value(ir)),
            constrain::EmitEq(eq) => Instr::Equal([eq.lhs(ir), eq.rhs(ir)].map(|side| self.reg(side))),
            felt::Const(_) => self.constant(op, dst)?,
            arith::Constant(_) => self.constant(op, dst)?,
            _ => match Operation::of(ir, op) {
                Some(Operation { op, operands, result }) => {
                    Instr::Scalar { dst, sort: result, op, operands: operands.map(|operand| self.operand(operand)) }
                }
                None => return self.rarer_instr(op, dst),
            },
        })))
    }

    fn rarer_instr(&mut self, op: OpId, dst: Reg) -> Result<Option<Instr>> {
        let ir = self.ir;
        Ok(Some(match_op!(ir, op, {
            structs::Read(read) => {
                if read.table_offset(ir).is_some_and(|offset| ir.integer(offset) != Some(0)) {
                    return Ok(Some(refuse("a table offset has no meaning outside a table of rows")));
                }
                let component = read.component(ir);
                let position = self.decoder.member_position(self.context, ir.type_of(component), read.member(ir))?;
                Instr::Field { dst, record: self.reg(component), position }
            },
            structs::Write(write) => {
                let component = write.component(ir);
                let position = self.decoder.member_position(self.context, ir.type_of(component), write.member(ir))?;
                Instr::SetField { record: self.reg(component), position, value: self.reg(write.value(ir)) }
            },
            pod::Read(read) => {
                let position = self.record_position(read.pod(ir), read.record(ir))?;
                Instr::Field { dst, record: self.reg(read.pod(ir)), position }
            },
            pod::Write(write) => self.set_record(write.pod(ir), write.record(ir), write.value(ir))?,
            pod::New(new) => {
                let blank = self.blank(new.result(ir), new.map_operands(ir), new.map_group_sizes(ir))?;
                self.emit(blank);
                for (record, &value) in new.records(ir).into_iter().zip(new.values(ir)) {
                    let write = self.set_record(new.result(ir), record, value)?;
                    self.emit(write);
                }
                return Ok(None);
            },
            function::Call(call) => self.call(call)?,
            array::New(new) => {
                let instr = match new.elements(ir) {
                    [] => self.blank(new.result(ir), new.map_operands(ir), new.map_group_sizes(ir))?,
                    elements => Instr::NewArray { dst, ty: self.type_of(new.result(ir))?, elements: self.regs(elements) },
                };
                let Some(format) = ir.discardable_attr(op, llzk::LOG) else { return Ok(Some(instr)) };
                self.emit(instr);
                let text = |&item: &_| match ir[item] {
                    AttrKind::String { text, .. } => Some(ir[text].into()),
                    _ => None,
                };
                Instr::Log { values: dst, format: ir.elements(format).iter().map(text).collect() }
            },
            array::Extract(extract) => {
                Instr::Index { dst, array: self.reg(extract.array(ir)), indices: self.regs(extract.indices(ir)) }
            },
            array::Insert(insert) => self.set_index(insert.array(ir), insert.indices(ir), insert.value(ir)),
            array::Len(len) => Instr::Len { dst, array: self.reg(len.array(ir)), dim: self.reg(len.dim(ir)) },
            structs::New(new) => self.blank(new.result(ir), &[], Sizes::new())?,
            llzk::NonDet(nondet) => self.blank(nondet.result(ir), &[], Sizes::new())?,
            string::New(new) => self.blank(new.result(ir), &[], Sizes::new())?,
            arith::Select(select) => {
                let values = [select.if_true(ir), select.if_false(ir)].map(|value| self.reg(value));
                Instr::Select { dst, condition: self.reg(select.condition(ir)), values }
            },
            poly::UnifiableCast(cast) => match ir.discardable_attr(op, llzk::HELD) {
                Some(_) => Instr::Hold { dst, src: self.reg(cast.input(ir)) },
                None => Instr::Alias { dst, src: self.reg(cast.input(ir)) },
            },
            poly::ReadConst(read) => match self.decoder.slot(self.context, ir.leaf(read.name(ir))) {
                Some(slot) => Instr::Param { dst, slot, ty: self.type_of(read.result(ir))? },
                None => refuse("this is not a parameter of the enclosing template"),
            },
            poly::ApplyMap(apply) => match &ir[apply.map(ir)] {
                AttrKind::AffineMap(map) => {
                    Instr::ApplyMap { dst, map: map.clone().into(), operands: self.regs(apply.map_operands(ir)) }
                }
                _ => refuse("expected an affine map"),
            },
            boolean::Assert(assert) => self.assert(assert.condition(ir), assert.message(ir)),
            cf::Assert(assert) => self.assert(assert.condition(ir), Some(assert.message(ir))),
            constrain::EmitIn(contains) => {
                Instr::Contains { array: self.reg(contains.lhs(ir)), item: self.reg(contains.rhs(ir)) }
            },
            global::Read(read) => {
                let def = self.decoder.resolve(self.context, read.global(ir))?;
                Instr::ReadGlobal { dst, global: self.decoder.global_id(def)? }
            },
            global::Write(write) => {
                let def = self.decoder.resolve(self.context, write.global(ir))?;
                let global = self.decoder.global_id(def)?;
                self.decoder.code.globals[global].written = true;
                Instr::WriteGlobal { global, value: self.reg(write.value(ir)) }
            },
            ram::Load(load) => Instr::Load { dst, address: self.reg(load.address(ir)) },
            ram::Store(store) => Instr::Store { address: self.reg(store.address(ir)), value: self.reg(store.value(ir)) },
            _ => match self.control(op)? {
                Some(kind) => Instr::Control(Box::new(Control { kind, results: self.outputs(op)? })),
                // Specifications are for verifiers, and change neither constraints nor witnesses.
                None if ir.def(op).name.starts_with("verif.") && ir.results(op).is_empty() => return Ok(None),
                None => refuse(format!("`{}` cannot be evaluated", ir.def(op).name)),
            },
        })))
    }

    fn control(&mut self, op: OpId) -> Result<Option<ControlKind>> {
        let ir = self.ir;
        Ok(Some(match_op!(ir, op, {
            scf::If(branch) => ControlKind::If {
                condition: self.reg(branch.condition(ir)),
                arms: [self.region(branch.then_region(ir))?, self.region(branch.else_region(ir))?],
            },
            scf::For(counted) => self.counted(counted)?,
            scf::While(repeated) => ControlKind::While {
                inits: self.regs(repeated.inits(ir)),
                before: self.region(repeated.before(ir))?,
                after: self.region(repeated.after(ir))?,
            },
            scf::ExecuteRegion(once) => ControlKind::Once(self.region(once.body(ir))?),
            boolean::ForAll(all) => self.quantify(all.array(ir), ScalarOp::AND, all.body(ir))?,
            boolean::Exists(any) => self.quantify(any.array(ir), ScalarOp::OR, any.body(ir))?,
            _ => return Ok(None),
        })))
    }

    fn counted(&mut self, counted: scf::For) -> Result<ControlKind> {
        let ir = self.ir;
        let mut bounds =
            [counted.lower(ir), counted.upper(ir), counted.step(ir)].map(|bound| self.reg(bound));
        let (inits, mut body) = (self.regs(counted.inits(ir)), self.region(counted.body(ir))?);
        let width = width_of(ir, ir.type_of(counted.lower(ir))).filter(|_| counted.is_unsigned(ir));
        if let (Some(width), Some(entry)) = (width, body.first_mut()) {
            // Flipping the top bit turns the unsigned order into the signed one, and back.
            let top = self.operand(Operand::Word(1 << (u32::from(width) - 1)));
            let (sort, op) = (Sort::Int(width), ScalarOp::Int(IntOp::Xor, width));
            let flip = |dst, src| Instr::Scalar { dst, sort, op, operands: [src, top] };
            for bound in &mut bounds[..2] {
                let given = std::mem::replace(bound, self.fresh());
                self.emit(flip(*bound, given));
            }
            let counter = std::mem::replace(&mut entry.args[0], self.fresh());
            entry.instrs.insert(0, (flip(counter, entry.args[0]), self.decoder.span));
        }
        Ok(ControlKind::For { bounds, inits, body })
    }

    fn quantify(&mut self, array: Value, op: ScalarOp, body: RegionId) -> Result<ControlKind> {
        Ok(ControlKind::Quantify {
            array: self.reg(array),
            op,
            unit: op == ScalarOp::AND,
            body: self.region(body)?,
        })
    }

    fn constant(&mut self, op: OpId, dst: Reg) -> Result<Instr> {
        // Decoding the type refuses a constant from another field.
        self.type_of(self.ir.results(op)[0])?;
        Ok(match self.ir.property(op, 0).and_then(|attr| self.decoder.constant(attr)) {
            Some((sort, value)) => match value.to_u64() {
                Some(value) => Instr::Word { dst, sort, value },
                None => Instr::Felt { dst, value: value.into() },
            },
            None => refuse("only integers of up to 64 bits can be evaluated"),
        })
    }

    fn operand(&mut self, operand: Operand) -> Reg {
        match operand {
            Operand::Value(value) => self.reg(value),
            Operand::Word(value) => {
                let dst = self.fresh();
                self.emit(Instr::Word { dst, sort: Sort::Felt, value });
                dst
            }
        }
    }

    fn assert(&mut self, condition: Value, message: Option<Name>) -> Instr {
        let message = match message.map(|text| &self.ir[text]) {
            None => "assertion failed".into(),
            Some(text) if text.contains("assertion") => text.into(),
            Some(text) => format!("assertion failed: {text}").into(),
        };
        Instr::Assert { condition: self.reg(condition), message }
    }

    fn maps(&mut self, operands: &[Value], group_sizes: Sizes) -> Box<[Regs]> {
        map_operands::split(operands, group_sizes).map(|group| self.regs(group)).collect()
    }

    fn blank(
        &mut self,
        result: Value,
        map_operands: &[Value],
        group_sizes: Sizes,
    ) -> Result<Instr> {
        let ty =
            Instantiation { ty: self.type_of(result)?, maps: self.maps(map_operands, group_sizes) };
        Ok(Instr::Blank { dst: self.reg(result), ty })
    }

    fn set_index(&mut self, array: Value, indices: &[Value], value: Value) -> Instr {
        Instr::SetIndex {
            array: self.reg(array),
            indices: self.regs(indices),
            value: self.reg(value),
        }
    }

    fn record_position(&self, pod: Value, name: Name) -> Result<u32> {
        let position = match &self.ir[self.ir.type_of(pod)] {
            TypeKind::Pod { records } => records.iter().position(|record| record.name == name),
            _ => None,
        };
        position.map(|position| position as u32).ok_or_else(|| self.decoder.error("unknown record"))
    }

    fn set_record(&mut self, pod: Value, record: Name, value: Value) -> Result<Instr> {
        let position = self.record_position(pod, record)?;
        Ok(Instr::SetField { record: self.reg(pod), position, value: self.reg(value) })
    }

    fn call(&mut self, call: function::Call) -> Result<Instr> {
        let ir = self.ir;
        let callee = self.decoder.resolve(self.context, call.callee(ir))?;
        let template_args = call.template_args(ir).map_or(&[][..], |list| ir.elements(list));
        Ok(Instr::Call(Box::new(Call {
            callee: self.decoder.function_id(callee),
            args: self.regs(call.args(ir)),
            template_args: self.decoder.args(self.context, template_args)?,
            maps: self.maps(call.map_operands(ir), call.map_group_sizes(ir)),
            results: self.outputs(call.id())?,
        })))
    }
}

fn refuse(reason: impl Into<Box<str>>) -> Instr {
    Instr::Refuse { reason: reason.into() }
}
