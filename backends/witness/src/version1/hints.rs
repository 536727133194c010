//! From stored hints to the evaluator's code, and on to routines.

use cranelift_entity::EntityRef;
use llzk_eval::code::{
    Arg, Block, Call, Code, Control, ControlKind, Edge, End, Function, Global, Instantiation,
    Instr, Member, Outputs, Reg, Region, Regs, Role, Slot, Struct, Template, TemplateId, Ty, TyId,
};
use llzk_eval::detached::{Carried, Detached, Port, Returned, stage_detached};
use llzk_eval::{Hints, Limits};
use llzk_field::scalar::Sort;
use llzk_field::{Felt, Field};
use llzk_ir::{AffineExpr, AffineMap};
use rustc_hash::FxHashMap;

use super::procedures::Hint;
use super::stored::{self, Id, Op};

/// From this length on, an array of scalars travels as a handle.
const FEWEST_BY_HANDLE: i64 = 257;

pub fn stage(stored: &stored::Hints, field: Field) -> Option<(Hints, Vec<Hint>)> {
    let mut converter = Converter {
        stored: &stored.code,
        code: Code::new(field),
        types: Vec::new(),
        registers: FxHashMap::default(),
        count: 0,
    };
    converter.declarations()?;
    let outlined = stored.routines.iter().filter_map(|routine| match routine {
        stored::Routine::Outlined(outlined) => Some(converter.detached(outlined)),
        stored::Routine::Access { .. } => None,
    });
    let detached: Vec<Detached> = outlined.collect::<Option<_>>()?;
    // Both arms of a branch count as steps now, so the limit is four times what it was.
    let signals = stored.signals.saturating_mul(4).saturating_add(6_000_000);
    let (hints, routines) =
        stage_detached(&converter.code, Limits::scaled(stored.scale), signals, &detached);

    let (mut staged, cells) =
        (routines.into_iter().zip(&detached), |ty| converter.code.types.cells(ty));
    let hint = |routine: &stored::Routine| match *routine {
        stored::Routine::Access { kind, ty, span } => Some(Hint::Access {
            kind,
            len: cells(converter.ty(ty)?).unwrap_or(0),
            span: span.into(),
        }),
        stored::Routine::Outlined(_) => {
            let (id, Detached { ports, results, .. }) = staged.next()?;
            let returned = results.iter().filter_map(|it| match it {
                Returned::Nothing => None,
                Returned::Value(carried) | Returned::Object(carried) => Some(*carried),
            });
            let given = ports.iter().filter(|it| it.is_written).map(|it| it.value).chain(returned);
            let taken = ports.iter().map(|it| it.value);
            let lengths = taken.chain(given).filter(|it| it.is_packed).map(|it| cells(it.ty));
            Some(Hint::outlined(id, &hints.routines[id], lengths.collect::<Option<Vec<_>>>()?))
        }
    };
    let converted = stored.routines.iter().map(hint).collect::<Option<_>>()?;
    Some((hints, converted))
}

struct Converter<'a> {
    stored: &'a stored::Code,
    code: Code,
    /// Today's id for each stored type so far.
    types: Vec<TyId>,
    /// The registers of the current function are numbered anew, so that a file cannot ask for more.
    registers: FxHashMap<Id, Reg>,
    count: u32,
}

fn id<K: EntityRef, T>(id: Id, all: &[T]) -> Option<K> {
    all.get(id as usize).map(|_| K::new(id as usize))
}

fn slot(id: Id) -> Slot {
    Slot::from_u32(id.min(u32::MAX - 1))
}

fn sort(sort: stored::Sort) -> Option<Sort> {
    Some(if let stored::Sort::Int(width) = sort {
        Sort::Int(width.try_into().ok()?)
    } else {
        Sort::Felt
    })
}

fn affine_map(map: &stored::AffineMap) -> AffineMap {
    fn expr(stored: &stored::AffineExpr) -> AffineExpr {
        match *stored {
            stored::AffineExpr::Constant(value) => AffineExpr::Constant(value),
            stored::AffineExpr::Dim(at) => AffineExpr::Dim(at),
            stored::AffineExpr::Symbol(at) => AffineExpr::Symbol(at),
            stored::AffineExpr::Binary(op, ref sides) => {
                AffineExpr::Binary(op.into(), sides.each_ref().map(expr).into())
            }
        }
    }
    AffineMap {
        dims: map.dims,
        symbols: map.symbols,
        results: map.results.iter().map(expr).collect(),
    }
}

/// All of the items converted, or `None`.
fn each<'a, T, U, C: FromIterator<U>>(
    items: &'a [T],
    convert: impl FnMut(&'a T) -> Option<U>,
) -> Option<C> {
    items.iter().map(convert).collect()
}

impl Converter<'_> {
    fn declarations(&mut self) -> Option<()> {
        let stored = self.stored;
        for ty in &stored.types {
            let ty = self.new_type(ty)?;
            self.types.push(self.code.types.intern(ty));
        }
        self.types
            .iter()
            .all(|&ty| self.code.types.depth(ty) <= Limits::COMPONENT_DEPTH)
            .then_some(())?;
        self.code.functions = each(&stored.functions, |it| self.function(it))?;
        self.code.structs = each(&stored.structs, |it| self.definition(it))?;
        self.code.templates = each(&stored.templates, |it| {
            Some(Template {
                params: it.params[..].into(),
                exprs: each(&it.exprs, |&it| id(it, &stored.functions))?,
            })
        })?;
        self.code.globals = each(&stored.globals, |it| {
            let initial = it.initial.as_ref().map(|cells| each(cells, |&it| self.felt(it)));
            Some(Global {
                ty: self.ty(it.ty)?,
                initial: initial.map_or(Some(None), |it| it.map(Some))?,
                written: it.written,
            })
        })?;
        Some(())
    }

    fn ty(&self, ty: Id) -> Option<TyId> {
        self.types.get(ty as usize).copied()
    }

    fn felt(&self, limbs: stored::Felt) -> Option<Felt> {
        Some(limbs.into()).filter(|&it| self.code.field.is_scalar(it))
    }

    fn template(&self, template: Option<Id>) -> Option<Option<TemplateId>> {
        template.map_or(Some(None), |it| id(it, &self.stored.templates).map(Some))
    }

    fn new_type(&self, ty: &stored::Ty) -> Option<Ty> {
        Some(match ty {
            stored::Ty::Scalar(it) => Ty::Scalar(sort(*it)?),
            stored::Ty::Array(len, element) => Ty::Array(self.arg(len)?, self.ty(*element)?),
            stored::Ty::Pod(records) => {
                Ty::Pod(each(records, |(name, ty)| Some((name.as_str().into(), self.ty(*ty)?)))?)
            }
            stored::Ty::Struct(def, args) => {
                Ty::Struct(id(*def, &self.stored.structs)?, each(args, |it| self.arg(it))?)
            }
            stored::Ty::Var(it) => Ty::Var(slot(*it)),
            stored::Ty::Unknown => Ty::Unknown,
            stored::Ty::Inert => Ty::Inert,
        })
    }

    fn arg(&self, arg: &stored::Arg) -> Option<Arg> {
        Some(match arg {
            stored::Arg::Int(value) => Arg::Int(*value),
            stored::Arg::Felt(value) => Arg::Felt(self.felt(*value)?),
            stored::Arg::Type(ty) => Arg::Type(self.ty(*ty)?),
            stored::Arg::Slot(it) => Arg::Slot(slot(*it)),
            stored::Arg::Map(map) => Arg::Map(affine_map(map)),
            stored::Arg::Unknown => Arg::Unknown,
        })
    }

    fn definition(&self, stored: &stored::Struct) -> Option<Struct> {
        let function = |it| id(it, &self.stored.functions);
        let member = |&stored::Member { ref name, span, ty, public, signal }| {
            Some(Member {
                name: name.as_str().into(),
                span: span.into(),
                ty: self.ty(ty)?,
                public,
                signal,
            })
        };
        Some(Struct {
            remarks: Default::default(),
            name: stored.name.as_str().into(),
            span: stored.span.into(),
            template: self.template(stored.template)?,
            members: each(&stored.members, member)?,
            functions: stored
                .functions
                .map_or(Some(None), |(a, b)| function(a).zip(function(b)).map(Some))?,
        })
    }

    fn detached(&mut self, stored: &stored::Outlined) -> Option<Detached> {
        let function = self.function(&stored.function)?;
        let carried = |ty| {
            let (ty, types) = (self.ty(ty)?, &self.code.types);
            let is_long = matches!(types[ty], Ty::Array(Arg::Int(FEWEST_BY_HANDLE..), it) if matches!(types[it], Ty::Scalar(_)));
            Some(Carried { ty, is_packed: stored.by_handle && is_long })
        };
        Some(Detached {
            function,
            template: self.template(stored.template)?,
            template_args: each(&stored.template_args, |it| self.arg(it))?,
            ports: each(&stored.ports, |it| {
                Some(Port { value: carried(it.ty)?, is_written: it.written })
            })?,
            args: each(&stored.args, |&port| {
                Some(port as usize).filter(|&it| it < stored.ports.len())
            })?,
            results: each(&stored.results, |it| match *it {
                stored::Returned::Port(_) => Some(Returned::Nothing),
                stored::Returned::Value(ty) => carried(ty).map(Returned::Value),
                stored::Returned::Object(ty) => carried(ty).map(Returned::Object),
            })?,
        })
    }

    fn function(&mut self, stored: &stored::Function) -> Option<Function> {
        (self.registers, self.count) = Default::default();
        Some(Function {
            name: stored.name.as_str().into(),
            span: stored.span.into(),
            template: self.template(stored.template)?,
            role: match stored.role {
                stored::Role::Free => Role::Free,
                stored::Role::Compute(def) => Role::Compute(id(def, &self.stored.structs)?),
                stored::Role::Constrain(def) => Role::Constrain(id(def, &self.stored.structs)?),
            },
            params: each(&stored.params, |&it| self.ty(it))?,
            results: each(&stored.results, |&it| self.ty(it))?,
            body: self.region(&stored.body, 0)?,
            registers: self.count,
        })
    }

    fn fresh(&mut self) -> Reg {
        self.count += 1;
        Reg::from_u32(self.count - 1)
    }

    fn reg(&mut self, stored: Id) -> Reg {
        let reg = self.registers.get(&stored).copied().unwrap_or_else(|| self.fresh());
        *self.registers.entry(stored).or_insert(reg)
    }

    fn regs(&mut self, stored: &[Id]) -> Regs {
        stored.iter().map(|&it| self.reg(it)).collect()
    }

    fn maps(&mut self, stored: &[Vec<Id>]) -> Box<[Regs]> {
        stored.iter().map(|it| self.regs(it)).collect()
    }

    fn outputs(&mut self, stored: &[(Id, Id)]) -> Option<Outputs> {
        each(stored, |&(reg, ty)| Some((self.reg(reg), self.ty(ty)?)))
    }

    /// `offset` is where the blocks will start in their region.
    fn region(&mut self, blocks: &[stored::Block], offset: u32) -> Option<Region> {
        each(blocks, |block| {
            let args = self.regs(&block.args);
            let instrs = each(&block.instrs, |(op, span)| Some((self.instr(op)?, (*span).into())))?;
            let mut edge = |edge: &stored::Edge| {
                blocks
                    .get(edge.block as usize)
                    .map(|_| Edge { block: offset + edge.block, args: self.regs(&edge.args) })
            };
            let end = match &block.end {
                stored::End::Yield(values) => End::Yield(self.regs(values)),
                stored::End::Jump(it) => End::Jump(edge(it)?),
                stored::End::Branch { condition, edges, span } => {
                    let edges = [edge(&edges[0])?, edge(&edges[1])?].into();
                    End::Branch { condition: self.reg(*condition), edges, span: (*span).into() }
                }
            };
            Some(Block { args, instrs, end })
        })
    }

    fn instr(&mut self, op: &Op) -> Option<Instr> {
        let globals = &self.stored.globals;
        Some(match *op {
            Op::Word { dst, sort: it, value } => {
                Instr::Word { dst: self.reg(dst), sort: sort(it)?, value }
            }
            Op::Felt { dst, ref value } => {
                Instr::Felt { dst: self.reg(dst), value: self.felt(**value)?.into() }
            }
            Op::Scalar { dst, sort: it, op, operands } => Instr::Scalar {
                dst: self.reg(dst),
                sort: sort(it)?,
                op: op.convert()?,
                operands: operands.map(|it| self.reg(it)),
            },
            Op::Select { dst, condition, values } => Instr::Select {
                dst: self.reg(dst),
                condition: self.reg(condition),
                values: values.map(|it| self.reg(it)),
            },
            Op::Alias { dst, src } => Instr::Alias { dst: self.reg(dst), src: self.reg(src) },
            Op::Param { dst, slot: it, ty } => {
                Instr::Param { dst: self.reg(dst), slot: slot(it), ty: self.ty(ty)? }
            }
            Op::ApplyMap { dst, ref map, ref operands } => Instr::ApplyMap {
                dst: self.reg(dst),
                map: affine_map(map).into(),
                operands: self.regs(operands),
            },
            Op::Blank { dst, ty, ref maps } => Instr::Blank {
                dst: self.reg(dst),
                ty: Instantiation { ty: self.ty(ty)?, maps: self.maps(maps) },
            },
            Op::NewArray { dst, ty, ref elements } => Instr::NewArray {
                dst: self.reg(dst),
                ty: self.ty(ty)?,
                elements: self.regs(elements),
            },
            Op::Index { dst, array, ref indices } => Instr::Index {
                dst: self.reg(dst),
                array: self.reg(array),
                indices: self.regs(indices),
            },
            Op::Borrow { dst, array, ref indices } => Instr::Borrow {
                dst: self.reg(dst),
                array: self.reg(array),
                indices: self.regs(indices),
            },
            Op::SetIndex { array, ref indices, value } => Instr::SetIndex {
                array: self.reg(array),
                indices: self.regs(indices),
                value: self.reg(value),
            },
            Op::Field { dst, record, position } => {
                Instr::Field { dst: self.reg(dst), record: self.reg(record), position }
            }
            Op::SetField { record, position, value } => {
                Instr::SetField { record: self.reg(record), position, value: self.reg(value) }
            }
            Op::Len { dst, array, dim } => {
                Instr::Len { dst: self.reg(dst), array: self.reg(array), dim: self.reg(dim) }
            }
            Op::Call(ref call) => Instr::Call(Box::new(Call {
                callee: id(call.callee, &self.stored.functions)?,
                args: self.regs(&call.args),
                template_args: each(&call.template_args, |it| self.arg(it))?,
                maps: self.maps(&call.maps),
                results: self.outputs(&call.results)?,
            })),
            Op::Control(ref it) => Instr::Control(Box::new(Control {
                kind: self.control(&it.kind)?,
                results: self.outputs(&it.results)?,
            })),
            Op::ReadGlobal { dst, global } => {
                Instr::ReadGlobal { dst: self.reg(dst), global: id(global, globals)? }
            }
            Op::WriteGlobal { global, value } => {
                Instr::WriteGlobal { global: id(global, globals)?, value: self.reg(value) }
            }
            Op::Load { dst, address } => {
                Instr::Load { dst: self.reg(dst), address: self.reg(address) }
            }
            Op::Store { address, value } => {
                Instr::Store { address: self.reg(address), value: self.reg(value) }
            }
            Op::Assert { condition, ref message } => {
                Instr::Assert { condition: self.reg(condition), message: message.clone() }
            }
            Op::Log { values, ref format } => {
                Instr::Log { values: self.reg(values), format: format[..].into() }
            }
            Op::Equal(sides) => Instr::Equal(sides.map(|it| self.reg(it))),
            Op::Contains { array, item } => {
                Instr::Contains { array: self.reg(array), item: self.reg(item) }
            }
            Op::Refuse { ref reason } => Instr::Refuse { reason: reason.clone() },
        })
    }

    fn control(&mut self, stored: &stored::ControlKind) -> Option<ControlKind> {
        use stored::ControlKind::*;
        Some(match stored {
            Once(body) => ControlKind::Once(self.region(body, 0)?),
            If { condition, arms: [first, second] } => ControlKind::If {
                condition: self.reg(*condition),
                arms: [self.region(first, 0)?, self.region(second, 0)?],
            },
            For { bounds, inits, body } => ControlKind::For {
                bounds: bounds.map(|it| self.reg(it)),
                inits: self.regs(inits),
                body: self.region(body, 0)?,
            },
            While { inits, resumed: false, before, after } => ControlKind::While {
                inits: self.regs(inits),
                before: self.region(before, 0)?,
                after: self.region(after, 0)?,
            },
            // A loop that carries its flag, and whose turn is `after` and then `before`.
            While { inits, resumed: true, before, after } => {
                let (mut turn, block) = (self.region(after, 0)?.into_vec(), after.len() as u32);
                for Block { end, .. } in &mut turn {
                    if let End::Yield(args) = end {
                        *end = End::Jump(Edge { block, args: std::mem::take(args) });
                    }
                }
                turn.extend(self.region(before, block).filter(|it| !it.is_empty())?);
                let args: Regs = inits.iter().map(|_| self.fresh()).collect();
                let test = Block { args: args.clone(), instrs: Vec::new(), end: End::Yield(args) };
                ControlKind::While {
                    inits: self.regs(inits),
                    before: [test].into(),
                    after: turn.into(),
                }
            }
            Quantify { array, op, unit, body } => ControlKind::Quantify {
                array: self.reg(*array),
                op: op.convert()?,
                unit: *unit,
                body: self.region(body, 0)?,
            },
        })
    }
}
